#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/io/file_system.h"
#include "engine/io/staging.h"
#include "engine/plan/ids.h"

namespace weir {

// Refuses, before touching anything, a destination that is or holds one of the target's inputs, is
// of the wrong kind, or is a folder that holds anything that Weir did not write. Then makes missing
// parents and clears the staging folders of dead drivers.
absl::StatusOr<std::unique_ptr<Staging>> StageOutput(OutputTarget target);

// The usual output: a folder that is replaced by one part from each task.
class OutputFolder {
 public:
  // `inputs` are the job's patterns, as given to ListInput().
  static absl::StatusOr<OutputFolder> Stage(std::string_view destination,
                                            absl::Span<const std::string> inputs);

  const std::string& staging_path() const { return staging_->path(); }
  absl::Status Commit(absl::Span<const AttemptId> attempts, std::string_view extension);

 private:
  explicit OutputFolder(std::unique_ptr<Staging> staging) : staging_(std::move(staging)) {}

  std::unique_ptr<Staging> staging_;
};

// Writes one of an attempt's parts. Destroying it before Close() has succeeded removes the part.
// After an error it is only fit to be destroyed. Not thread-safe.
class PartWriter {
 public:
  // FailedPrecondition if this machine does not see the driver's staging folder.
  static absl::StatusOr<PartWriter> Create(std::string_view staging_path, AttemptId attempt,
                                           uint32_t number = 0);

  absl::Status Append(std::string_view data);

  // Appends `line` and a line feed.
  absl::Status AppendLine(std::string_view line) {
    if (ABSL_PREDICT_FALSE(line.size() >= kBufferBytes - used_)) return AppendLineSlowly(line);
    char* end = buffer_.get() + used_;
    used_ += line.size() + 1;
    if (!line.empty()) std::memcpy(end, line.data(), line.size());
    end[line.size()] = '\n';
    return absl::OkStatus();
  }

  absl::Status Close();

 private:
  static constexpr size_t kBufferBytes = size_t{256} << 10;

  explicit PartWriter(std::unique_ptr<WritableFile> file);
  absl::Status AppendLineSlowly(std::string_view line);

  std::unique_ptr<WritableFile> file_;
  std::unique_ptr<char[]> buffer_;
  size_t used_ = 0;
};

}  // namespace weir
