#include "engine/ledger/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engine/ledger/readers.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

constexpr size_t kPageBytes = size_t{128} << 10;

// No program can set a file's ctime back.
absl::StatusOr<std::string> Stamp(const File& file) {
  struct stat info{};
  if (fstat(file.descriptor(), &info) != 0) return FileError(errno, "examine", file.path());
  return absl::StrCat(info.st_size, " ", info.st_ino, " ", info.st_mtim.tv_sec, ".",
                      info.st_mtim.tv_nsec, " ", info.st_ctim.tv_sec, ".", info.st_ctim.tv_nsec);
}

absl::StatusOr<std::string> Digest(const File& file) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::string chunk(kPageBytes, '\0');
  for (int64_t offset = 0;; offset += kPageBytes) {
    WEIR_ASSIGN_OR_RETURN(const size_t size, file.ReadUpTo(offset, absl::MakeSpan(chunk)));
    XXH3_128bits_update(state.get(), chunk.data(), size);
    if (size < kPageBytes) break;
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(state.get());
  return absl::StrCat(absl::Hex(hash.high64, absl::kZeroPad16),
                      absl::Hex(hash.low64, absl::kZeroPad16));
}

absl::Status CopyAsLines(const File& file, const InputSpec& spec, const Survey& survey,
                         File& copy) {
  if (spec.format == "jsonl") {
    return DecodeText(file, spec, [&](std::string_view chunk) { return copy.Write(chunk); });
  }
  std::string held;
  for (const InputPiece& piece : survey.pieces) {
    WEIR_RETURN_IF_ERROR(
        ReadTablePiece(file, spec, survey.schema, piece, [&](std::string_view line) {
          absl::StrAppend(&held, line, "\n");
          return held.size() < kPageBytes ? absl::OkStatus() : copy.Write(std::exchange(held, ""));
        }));
  }
  return copy.Write(held);
}

absl::StatusOr<Survey> SurveyFile(const File& file, const InputSpec& spec) {
  if (spec.format != "jsonl") return SurveyTable(file, spec);
  WEIR_ASSIGN_OR_RETURN(const bool is_plain, IsPlainText(spec));
  return is_plain ? SurveyLines(file, spec.path) : Survey{.can_resume = false};
}

}  // namespace

absl::StatusOr<std::vector<InputPiece>> SurveyInput(const Site& site, const InputSpec& spec,
                                                    Charter& charter) {
  WEIR_ASSIGN_OR_RETURN(charter.input_path, site.root.Relative(charter.owner, spec.path));
  WEIR_ASSIGN_OR_RETURN(const Root::Opened input,
                        site.root.OpenFile(charter.owner, charter.input_path, Root::Access::kRead));
  WEIR_ASSIGN_OR_RETURN(charter.input_stamp, Stamp(input.file));
  WEIR_ASSIGN_OR_RETURN(charter.input_digest, Digest(input.file));
  WEIR_ASSIGN_OR_RETURN(Survey survey, SurveyFile(input.file, spec));
  charter.input_schema = survey.schema;
  charter.warning = survey.warning;
  charter.is_spooled = !survey.can_resume;
  if (charter.is_spooled) {
    WEIR_ASSIGN_OR_RETURN(File spool, File::Create(site.SpoolPath(charter.id)));
    WEIR_RETURN_IF_ERROR(CopyAsLines(input.file, spec, survey, spool));
    WEIR_RETURN_IF_ERROR(Sync(spool));
    WEIR_RETURN_IF_ERROR(SyncFolder(site.folder));
    WEIR_ASSIGN_OR_RETURN(survey, SurveyLines(spool, spec.path));
  }
  if (Stamp(input.file).value_or("") != charter.input_stamp) {
    return absl::FailedPreconditionError(absl::StrCat(
        spec.path, " changed while it was read; start the job once the file is complete"));
  }
  charter.total = survey.total();
  return std::move(survey.pieces);
}

absl::StatusOr<File> JobInput::OpenUnchanged() {
  const auto refuse = [&](std::string_view what) {
    return absl::FailedPreconditionError(
        absl::StrCat(what,
                     ". Put the original back to go on, or start again with clean_start=true and "
                     "overwrite in the metadata"));
  };
  absl::StatusOr<Root::Opened> input =
      site_.root.OpenFile(charter_.owner, charter_.input_path, Root::Access::kRead);
  if (!input.ok()) return refuse(absl::StrCat("the input is gone: ", input.status().message()));
  WEIR_ASSIGN_OR_RETURN(const std::string stamp, Stamp(input->file));
  if (stamp == charter_.input_stamp) return std::move(input->file);
  if (stamp != changed_stamp_) {
    WEIR_ASSIGN_OR_RETURN(const std::string digest, Digest(input->file));
    if (digest == charter_.input_digest) {
      charter_.input_stamp = stamp;
      Book book(*site_.database, charter_.id);
      book.Save(charter_);
      WEIR_RETURN_IF_ERROR(book.Commit());
      return std::move(input->file);
    }
    changed_stamp_ = stamp;
  }
  return refuse(
      absl::StrCat("the input ", charter_.input_path,
                   " has changed since the job began, so its ids would name other records"));
}

absl::StatusOr<JobInput::Decoded> JobInput::Decode(int64_t id) {
  InputPiece piece;
  {
    Book book(*site_.database, charter_.id);
    piece = book.PieceOf(id);
    WEIR_RETURN_IF_ERROR(book.Commit());
  }
  WEIR_ASSIGN_OR_RETURN(const File file, charter_.is_spooled
                                             ? File::OpenForRead(site_.SpoolPath(charter_.id))
                                             : OpenUnchanged());
  Decoded decoded = {piece, {}, {}};
  WEIR_ASSIGN_OR_RETURN(decoded.file, site_.Scratch());
  Page page = {{piece.first, piece.first}};
  std::string text;
  const auto end_page = [&] {
    page.bytes = std::ssize(text);
    decoded.pages.push_back(page);
    page = {{page.stop, page.stop}, page.offset + page.bytes};
    const absl::Status written = decoded.file.Write(text);
    text.clear();
    return written;
  };
  const auto take_line = [&](std::string_view line) {
    text.append(line) += '\n';
    ++page.stop;
    return text.size() < kPageBytes ? absl::OkStatus() : end_page();
  };
  const absl::Status read =
      charter_.is_spooled || spec_.format == "jsonl"
          ? ReadLines(file, piece, take_line)
          : ReadTablePiece(file, spec_, charter_.input_schema, piece, take_line);
  const std::string stamp = charter_.input_stamp;
  WEIR_RETURN_IF_ERROR(CheckUnchanged());
  if (stamp != charter_.input_stamp) {
    return absl::UnavailableError("the input was touched while it was read; ask again");
  }
  WEIR_RETURN_IF_ERROR(read);
  WEIR_RETURN_IF_ERROR(end_page());
  if (page.stop != piece.stop || id >= piece.stop) {
    return absl::DataLossError(
        absl::StrCat(charter_.input_path,
                     " now gives other records than when the job began; start again with "
                     "clean_start=true and overwrite in the metadata"));
  }
  return decoded;
}

absl::Status JobInput::LoadPage(int64_t id) {
  constexpr size_t kKeptPieces = 2;  // Fresh records come from one, and retries from another.
  lines_.clear();
  const auto found = std::ranges::find_if(
      decoded_, [id](const Decoded& piece) { return piece.first <= id && id < piece.stop; });
  if (found != decoded_.end()) {
    decoded_.splice(decoded_.begin(), decoded_, found);
  } else {
    if (decoded_.size() == kKeptPieces) decoded_.pop_back();
    WEIR_ASSIGN_OR_RETURN(Decoded piece, Decode(id));
    decoded_.push_front(std::move(piece));
  }
  const Page& page = *std::ranges::upper_bound(decoded_.front().pages, id, {}, &Page::stop);
  page_.resize(page.bytes - 1);
  WEIR_RETURN_IF_ERROR(decoded_.front().file.ReadAt(page.offset, absl::MakeSpan(page_)));
  first_line_ = page.first;
  for (const std::string_view line : absl::StrSplit(page_, '\n')) lines_.push_back(line);
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> JobInput::Line(int64_t id) {
  if (id < first_line_ || id >= first_line_ + std::ssize(lines_))
    WEIR_RETURN_IF_ERROR(LoadPage(id));
  return lines_[id - first_line_];
}

void JobInput::Rest() {
  decoded_.clear();
  lines_ = std::vector<std::string_view>();
  std::string().swap(page_);
}

}  // namespace weir::ledger
