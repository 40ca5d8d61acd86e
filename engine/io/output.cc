#include "engine/io/output.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir {

absl::StatusOr<std::unique_ptr<Staging>> StageOutput(OutputTarget target) {
  if (target.mode == WriteMode::kAppend) target.inputs.clear();  // It replaces nothing.
  const ObjectStore* store = ObjectStoreFor(target.path);
  return store != nullptr ? StageInStore(*store, std::move(target))
                          : StageLocally(std::move(target));
}

absl::StatusOr<OutputFolder> OutputFolder::Stage(std::string_view destination,
                                                 absl::Span<const std::string> inputs) {
  WEIR_ASSIGN_OR_RETURN(
      std::unique_ptr<Staging> staging,
      StageOutput({.path = std::string(destination), .inputs = {inputs.begin(), inputs.end()}}));
  return OutputFolder(std::move(staging));
}

absl::Status OutputFolder::Commit(absl::Span<const AttemptId> attempts,
                                  std::string_view extension) {
  std::vector<StagedPart> parts;
  for (const AttemptId attempt : attempts) parts.push_back({.attempt = attempt});
  return staging_->CommitParts(parts, extension);
}

absl::StatusOr<PartWriter> PartWriter::Create(std::string_view staging_path, AttemptId attempt,
                                              uint32_t number) {
  WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(staging_path));
  // The folder's name is random, so seeing the mark in it proves that it is the driver's.
  const absl::Status seen =
      file_system->Stat(absl::StrCat(staging_path, "/", kDriverMark)).status();
  if (absl::IsNotFound(seen)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "this machine cannot see the driver's staging folder ", staging_path,
        ObjectStoreFor(staging_path) != nullptr
            ? "; a later run has taken over the output, or this worker has another endpoint"
            : "; workers need a shared file system, with the output at the same path as on the "
              "driver"));
  }
  WEIR_RETURN_IF_ERROR(seen);
  WEIR_ASSIGN_OR_RETURN(
      std::unique_ptr<WritableFile> file,
      file_system->Create(PartPath(staging_path, {.attempt = attempt, .number = number})));
  return PartWriter(std::move(file));
}

PartWriter::PartWriter(std::unique_ptr<WritableFile> file)
    : file_(std::move(file)), buffer_(std::make_unique_for_overwrite<char[]>(kBufferBytes)) {}

// Writes whole multiples of the buffer, which lets the page cache use large, aligned pages.
absl::Status PartWriter::Append(std::string_view data) {
  if (const size_t total = used_ + data.size(); total >= kBufferBytes) {
    const size_t taken = data.size() - (total % kBufferBytes);
    const std::string_view buffered(buffer_.get(), std::exchange(used_, 0));
    WEIR_RETURN_IF_ERROR(file_->Write({buffered, data.substr(0, taken)}));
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
  WEIR_RETURN_IF_ERROR(file_->Write({std::string_view(buffer_.get(), std::exchange(used_, 0))}));
  return file_->Close();
}

}  // namespace weir
