#include "engine/ledger/output.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <cerrno>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/ledger/journal.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

absl::Status CutTo(const File& file, int64_t size) {
  if (ftruncate(file.descriptor(), size) != 0) return FileError(errno, "shorten", file.path());
  return Sync(file);
}

absl::StatusOr<Mark> SyncedMark(const File& file) {
  WEIR_RETURN_IF_ERROR(Sync(file));
  WEIR_ASSIGN_OR_RETURN(const int64_t size, file.Size());
  return MarkOf(file, size);
}

absl::StatusOr<File> OpenJournal(const Site& site, int64_t job, int64_t size) {
  WEIR_ASSIGN_OR_RETURN(File journal,
                        File::Open(site.JournalPath(job), O_RDWR | O_CREAT | O_APPEND));
  if (size == 0) WEIR_RETURN_IF_ERROR(SyncFolder(site.folder));
  WEIR_ASSIGN_OR_RETURN(const int64_t found, journal.Size());
  if (found < size) {
    return absl::FailedPreconditionError(
        absl::StrCat(journal.path(),
                     " has lost results; restore it, or start again with clean_start=true and "
                     "overwrite in the metadata"));
  }
  if (found > size) WEIR_RETURN_IF_ERROR(CutTo(journal, size));
  return journal;
}

}  // namespace

absl::StatusOr<Mark> MarkOf(const File& file, int64_t size) {
  constexpr int64_t kSealedBytes = 1024;
  if (size == 0) return Mark();
  std::string tail(std::min(size, kSealedBytes), '\0');
  WEIR_RETURN_IF_ERROR(file.ReadAt(size - std::ssize(tail), absl::MakeSpan(tail)));
  return Mark{size, static_cast<int64_t>(XXH3_64bits(tail.data(), tail.size()))};
}

absl::StatusOr<File> JobOutput::Open() {
  const auto refuse = [&](std::string_view what) {
    return absl::FailedPreconditionError(
        absl::StrCat("the output ", charter_.output_path, " ", what,
                     ". Put it back as it was to go on, or start again with clean_start=true and "
                     "overwrite in the metadata"));
  };
  if (charter_.has_lost_output) {
    return absl::FailedPreconditionError(
        absl::StrCat("another job has taken over the output ", charter_.output_path,
                     "; start this one again with clean_start=true and another output"));
  }
  const Mark& mark = progress_.output;
  absl::StatusOr<Root::Opened> opened =
      site_.root.OpenFile(charter_.owner, charter_.output_path,
                          mark.size == 0 ? Root::Access::kCreate : Root::Access::kWrite);
  if (absl::IsNotFound(opened.status())) return refuse("is gone");
  WEIR_RETURN_IF_ERROR(opened.status());
  WEIR_ASSIGN_OR_RETURN(const int64_t size, opened->file.Size());
  if (size < mark.size || (size > mark.size && !may_have_tail_) ||
      MarkOf(opened->file, mark.size).value_or(Mark()) != mark) {
    return refuse(absl::StrCat("was changed by something else: the job left ", mark.size,
                               " bytes, and it has ", size));
  }
  if (size > mark.size) WEIR_RETURN_IF_ERROR(CutTo(opened->file, mark.size));
  if (size > mark.size && mark.size > 0) {
    std::cerr << absl::StrCat("warning: cut ", size - mark.size, " bytes off ",
                              charter_.output_path, ", which the job ", charter_.name,
                              " had not acknowledged\n");
  }
  may_have_tail_ = false;
  return std::move(opened->file);
}

absl::Status JobOutput::Check() { return Open().status(); }

absl::Status JobOutput::Commit(const std::string& columns, Entry entry, Durability durability) {
  Book book(*site_.database, charter_.id, durability);
  if (columns != charter_.columns) {
    Charter charter = charter_;
    charter.columns = columns;
    book.Save(charter);
  }
  WEIR_RETURN_IF_ERROR(book.Commit(progress_, entry));
  charter_.columns = columns;
  return absl::OkStatus();
}

// The file that a job was given may lack its last line feed.
absl::Status JobOutput::Append(File& file, std::string_view bytes) const {
  WEIR_ASSIGN_OR_RETURN(const int64_t size, file.Size());
  char last = '\n';
  if (size > 0 && size == charter_.base.size && spec_.options.at("compression") == "none") {
    WEIR_RETURN_IF_ERROR(file.ReadAt(size - 1, {&last, 1}));
  }
  return file.WriteV({last == '\n' ? "" : "\n", bytes});
}

absl::Status JobOutput::Add(absl::Span<const Result> results, Entry entry) {
  if (results.empty()) return Commit(charter_.columns, entry);
  WEIR_ASSIGN_OR_RETURN(File file, Open());
  std::string columns = charter_.columns;
  WEIR_ASSIGN_OR_RETURN(const std::string bytes,
                        Encode(spec_, results, progress_.output.size == 0, columns));
  if (spec_.is_deferred()) {
    WEIR_ASSIGN_OR_RETURN(File journal, OpenJournal(site_, charter_.id, progress_.journal_size));
    const std::string lines = JournalLines(results);
    WEIR_RETURN_IF_ERROR(journal.Write(lines));
    WEIR_RETURN_IF_ERROR(Sync(journal));
    const auto with_length = [&](Book& book, Progress& progress) {
      progress.journal_size += std::ssize(lines);
      progress.is_assembled = false;
      entry(book, progress);
    };
    return Commit(columns, with_length, Durability::kWritten);
  }

  if (!progress_.is_writing) {
    WEIR_RETURN_IF_ERROR(
        Commit(charter_.columns, [](Book&, Progress& progress) { progress.is_writing = true; }));
  }
  may_have_tail_ = true;
  const absl::Cleanup undo = [this] {
    if (may_have_tail_) Check().IgnoreError();
  };
  WEIR_RETURN_IF_ERROR(Append(file, bytes));
  WEIR_ASSIGN_OR_RETURN(const Mark mark, SyncedMark(file));
  const auto with_mark = [&](Book& book, Progress& progress) {
    progress.output = mark;
    entry(book, progress);
  };
  WEIR_RETURN_IF_ERROR(Commit(columns, with_mark, Durability::kWritten));
  may_have_tail_ = false;
  return absl::OkStatus();
}

absl::Status JobOutput::WriteJournalTo(File& file) {
  WEIR_ASSIGN_OR_RETURN(const File journal,
                        OpenJournal(site_, charter_.id, progress_.journal_size));
  WEIR_ASSIGN_OR_RETURN(File lines, site_.Scratch());
  bool starts_file = charter_.base.size == 0;
  std::string columns = charter_.columns;
  WEIR_RETURN_IF_ERROR(
      ReadJournalInOrder(journal, progress_.journal_size, [&](absl::Span<const Result> results) {
        WEIR_ASSIGN_OR_RETURN(const std::string bytes,
                              Encode(spec_, results, std::exchange(starts_file, false), columns));
        return spec_.can_append() ? Append(file, bytes) : lines.Write(bytes);
      }));
  return spec_.can_append() ? absl::OkStatus() : WriteAsTable(spec_, lines, file);
}

absl::Status JobOutput::Assemble() {
  WEIR_ASSIGN_OR_RETURN(File file, Open());
  WEIR_RETURN_IF_ERROR(Commit(charter_.columns, [&](Book&, Progress& progress) {
    progress.output = charter_.base;
    progress.is_writing = true;
  }));
  may_have_tail_ = true;
  const absl::Cleanup undo = [this] {
    if (may_have_tail_) Check().IgnoreError();
  };
  WEIR_RETURN_IF_ERROR(CutTo(file, charter_.base.size));
  WEIR_RETURN_IF_ERROR(WriteJournalTo(file));
  WEIR_ASSIGN_OR_RETURN(const Mark mark, SyncedMark(file));
  WEIR_RETURN_IF_ERROR(Commit(charter_.columns, [&](Book&, Progress& progress) {
    progress.output = mark;
    progress.is_assembled = true;
    progress.is_writing = false;
  }));
  may_have_tail_ = false;
  return absl::OkStatus();
}

absl::Status JobOutput::Rest() {
  if (!progress_.is_writing) return absl::OkStatus();
  if (may_have_tail_) WEIR_RETURN_IF_ERROR(Check());
  return Commit(charter_.columns, [](Book&, Progress& progress) { progress.is_writing = false; });
}

bool JobOutput::HasEarlierRows() const {
  return charter_.base.size > 0 && !charter_.has_lost_output &&
         !absl::IsNotFound(
             site_.root.OpenFile(charter_.owner, charter_.output_path, Root::Access::kRead)
                 .status());
}

absl::Status JobOutput::CutBack(Entry entry) {
  const absl::StatusOr<File> file = Open();
  if (!file.ok() && !absl::IsFailedPrecondition(file.status())) return file.status();
  if (!file.ok() || MarkOf(*file, charter_.base.size).value_or(Mark()) != charter_.base) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the output ", charter_.output_path,
        " was changed by something else, so the rows of the job ", charter_.name,
        " cannot be told from the others; put it back as it was, or keep it and use /delete"));
  }
  WEIR_RETURN_IF_ERROR(Commit(charter_.columns, [&](Book& book, Progress& progress) {
    progress = {.output = charter_.base, .is_writing = true};
    entry(book, progress);
  }));
  unlink(site_.JournalPath(charter_.id).c_str());
  may_have_tail_ = true;
  WEIR_RETURN_IF_ERROR(CutTo(*file, charter_.base.size));
  may_have_tail_ = false;
  return Rest();
}

absl::Status JobOutput::Remove(Entry entry) {
  if (HasEarlierRows()) return CutBack(entry);
  const Mark base = std::exchange(charter_.base, Mark());
  absl::Status forgotten = Commit("", [&](Book& book, Progress& progress) {
    Charter charter = charter_;
    charter.columns.clear();
    book.Save(charter);
    progress = {.is_writing = true};
    entry(book, progress);
  });
  if (!forgotten.ok()) {
    charter_.base = base;
    return forgotten;
  }
  unlink(site_.JournalPath(charter_.id).c_str());
  may_have_tail_ = true;
  if (!charter_.has_lost_output) {
    WEIR_RETURN_IF_ERROR(site_.root.Remove(charter_.owner, charter_.output_path));
  }
  may_have_tail_ = false;
  return Rest();
}

}  // namespace weir::ledger
