#include "engine/io/output.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <ranges>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/io/destination.h"
#include "engine/storage/scratch_folder.h"
#include "serde/status.h"

// A staging folder, .DESTINATION.weir-staging-RANDOM, holds:
//   driver           locked by the driver while it takes parts
//   attempt-N.open   a part that is being written
//   attempt-N        a closed part
//   result/          the winners and their manifest, during the commit
//   previous/        the old output, between the two renames of a swap that is not atomic
namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDriverMark = "driver";
constexpr std::string_view kResult = "result";
constexpr std::string_view kPrevious = "previous";
constexpr size_t kMaxNameInPrefix = 200;  // A name has at most 255 bytes.

std::string StagingPrefix(const fs::path& destination) {
  return absl::StrCat(".", destination.filename().native().substr(0, kMaxNameInPrefix),
                      ".weir-staging-");
}

fs::path ClosedPart(const fs::path& staging, AttemptId attempt) {
  return staging / absl::StrCat("attempt-", attempt);
}

// NFS shares locks between machines only for files, so the folder's own lock is not enough.
bool HasLiveDriver(const fs::path& staging) {
  const absl::StatusOr<File> mark = File::Open(staging / kDriverMark, O_RDWR);
  return mark.ok() && flock(mark->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void ClearDeadStaging(const fs::path& destination) {
  for (ScratchFolder& folder :
       ScratchFolder::ClaimAbandoned(destination.parent_path(), StagingPrefix(destination))) {
    const fs::path staging = folder.path();
    std::error_code ignored;
    if (HasLiveDriver(staging)) {
      folder.Abandon();
    } else if (fs::exists(staging / kResult, ignored)) {
      // Its driver may have died between two renames. This fails if there is newer output.
      fs::rename(staging / kPrevious, destination, ignored);
    }
  }
}

// Folders that are removed again on destruction if they are empty.
class MadeParents {
 public:
  MadeParents() = default;
  MadeParents(const MadeParents&) = delete;
  MadeParents& operator=(const MadeParents&) = delete;
  ~MadeParents() {
    for (const fs::path& folder : std::views::reverse(made_)) rmdir(folder.c_str());
  }

  absl::Status MakeFor(const fs::path& destination) {
    fs::path folder;
    for (const fs::path& name : destination.parent_path()) {
      folder /= name;
      if (mkdir(folder.c_str(), ACCESSPERMS) == 0) {
        made_.push_back(folder);
      } else if (const int error = errno; access(folder.c_str(), F_OK) != 0) {
        return FileError(error, "make the folder", folder.native());
      }
    }
    return absl::OkStatus();
  }

  void Keep() { made_.clear(); }

 private:
  std::vector<fs::path> made_;
};

absl::Status GatherParts(const fs::path& staging, absl::Span<const AttemptId> attempts,
                         std::string_view extension) {
  const fs::path result = staging / kResult;
  if (mkdir(result.c_str(), ACCESSPERMS) != 0) {
    return FileError(errno, "make the folder", result.native());
  }
  Manifest manifest;
  for (size_t part = 0; part < attempts.size(); ++part) {
    const std::string name = PartName(part, attempts.size(), extension);
    const fs::path from = ClosedPart(staging, attempts[part]);
    const fs::path to = result / name;
    struct stat info{};
    if (std::rename(from.c_str(), to.c_str()) != 0 || stat(to.c_str(), &info) != 0) {
      return FileError(errno, "commit the part", from.native());
    }
    manifest[name] = info.st_size;
  }
  return WriteManifest(result, manifest);
}

}  // namespace

// The last three are undone in reverse order.
struct OutputFolder::State {
  fs::path destination;
  std::vector<std::string> inputs;
  std::string staging_path;
  MadeParents parents;
  std::optional<ScratchFolder> staging;
  File driver_mark;
};

OutputFolder::OutputFolder(std::unique_ptr<State> state) : state_(std::move(state)) {}
OutputFolder::OutputFolder(OutputFolder&& other) noexcept = default;
OutputFolder& OutputFolder::operator=(OutputFolder&& other) noexcept = default;
OutputFolder::~OutputFolder() = default;

absl::StatusOr<OutputFolder> OutputFolder::Stage(std::string_view destination,
                                                 absl::Span<const std::string> inputs) {
  auto state = std::make_unique<State>();
  WEIR_ASSIGN_OR_RETURN(state->destination, ResolveDestination(destination));
  state->inputs.assign(inputs.begin(), inputs.end());
  WEIR_RETURN_IF_ERROR(CheckReplaceable(state->destination, inputs));

  WEIR_RETURN_IF_ERROR(state->parents.MakeFor(state->destination));
  ClearDeadStaging(state->destination);
  const std::string parent = state->destination.parent_path();
  absl::StatusOr<ScratchFolder> staging =
      ScratchFolder::CreateNamed(parent, StagingPrefix(state->destination), ACCESSPERMS);
  if (!staging.ok()) {
    return Annotate(staging.status(), absl::StrCat("cannot write to ", destination,
                                                   ": cannot make a staging folder in ", parent));
  }
  state->staging_path = staging->path();
  state->staging = *std::move(staging);
  WEIR_ASSIGN_OR_RETURN(state->driver_mark,
                        File::Create(fs::path(state->staging_path) / kDriverMark));
  // Where this is not supported, the folder's lock still guards against runs on this machine.
  flock(state->driver_mark.descriptor(), LOCK_EX);
  return OutputFolder(std::move(state));
}

const std::string& OutputFolder::staging_path() const { return state_->staging_path; }

absl::Status OutputFolder::Commit(absl::Span<const AttemptId> attempts,
                                  std::string_view extension) {
  const fs::path staging = state_->staging_path;
  WEIR_RETURN_IF_ERROR(GatherParts(staging, attempts, extension));
  WEIR_RETURN_IF_ERROR(CheckReplaceable(state_->destination, state_->inputs));
  WEIR_RETURN_IF_ERROR(SwapIn(staging / kResult, state_->destination, staging / kPrevious));
  state_->parents.Keep();
  state_->driver_mark = File();
  state_->staging.reset();
  return absl::OkStatus();
}

absl::StatusOr<PartWriter> PartWriter::Create(std::string_view staging_path, AttemptId attempt) {
  // The folder's name is random, so seeing the mark in it proves that it is the driver's.
  const fs::path mark = fs::path(staging_path) / kDriverMark;
  if (access(mark.c_str(), F_OK) != 0) {
    if (errno != ENOENT && errno != ENOTDIR) return FileError(errno, "write in", staging_path);
    return absl::FailedPreconditionError(absl::StrCat(
        "this machine cannot see the driver's staging folder ", staging_path,
        "; workers need a shared file system, with the output at the same path as on the driver"));
  }
  std::string closed_path = ClosedPart(staging_path, attempt);
  WEIR_ASSIGN_OR_RETURN(File file, File::Create(closed_path + ".open"));
  return PartWriter(std::move(file), std::move(closed_path));
}

PartWriter::PartWriter(File file, std::string closed_path)
    : file_(std::move(file)),
      closed_path_(std::move(closed_path)),
      buffer_(std::make_unique_for_overwrite<char[]>(kBufferBytes)) {}

PartWriter::~PartWriter() {
  if (buffer_ != nullptr) unlink(file_.path().c_str());
}

// Writes whole multiples of the buffer, which lets the page cache use large, aligned pages.
absl::Status PartWriter::Append(std::string_view data) {
  if (const size_t total = used_ + data.size(); total >= kBufferBytes) {
    const size_t taken = data.size() - (total % kBufferBytes);
    const std::string_view buffered(buffer_.get(), std::exchange(used_, 0));
    WEIR_RETURN_IF_ERROR(file_.WriteV({buffered, data.substr(0, taken)}));
    data.remove_prefix(taken);
  }
  std::ranges::copy(data, buffer_.get() + used_);
  used_ += data.size();
  return absl::OkStatus();
}

absl::Status PartWriter::AppendLineSlowly(std::string_view line) {
  WEIR_RETURN_IF_ERROR(Append(line));
  return Append("\n");
}

absl::Status PartWriter::Close() {
  WEIR_RETURN_IF_ERROR(file_.Write(std::string_view(buffer_.get(), std::exchange(used_, 0))));
  WEIR_RETURN_IF_ERROR(file_.Close());
  if (std::rename(file_.path().c_str(), closed_path_.c_str()) != 0) {
    return FileError(errno, "finish writing", file_.path());
  }
  buffer_.reset();
  return absl::OkStatus();
}

}  // namespace weir
