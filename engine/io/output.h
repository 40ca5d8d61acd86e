#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/io/file.h"
#include "engine/plan/ids.h"

namespace weir {

// The driver's side of writing a folder of parts, which appears whole or not at all. Attempts
// write into a hidden staging folder beside the destination, and Commit() swaps the winners in.
// Of two runs at once, the later commit replaces the earlier one whole.
//
// Nothing is fsynced: the promise holds when processes die, but not when the machine loses power.
class OutputFolder {
 public:
  // `inputs` are the job's patterns, as given to ListInput(). Refuses, before touching anything,
  // a `destination` that is or holds one of them, is not a folder, or holds anything that Weir
  // did not write. Then makes missing parents and clears the staging folders of dead drivers.
  static absl::StatusOr<OutputFolder> Stage(std::string_view destination,
                                            absl::Span<const std::string> inputs);

  OutputFolder(OutputFolder&& other) noexcept;
  OutputFolder& operator=(OutputFolder&& other) noexcept;
  // Removes the staging folder and, unless committed, the parents that Stage() made.
  ~OutputFolder();

  // Absolute. Tasks pass it to PartWriter::Create().
  const std::string& staging_path() const;

  // Replaces the destination with the closed parts of `attempts`, named part-00000 and so on plus
  // `extension` (".txt"), and a `_SUCCESS` manifest. All numbers have the same width, so names
  // sort in part order. On failure the destination is as it was. Call at most once.
  absl::Status Commit(absl::Span<const AttemptId> attempts, std::string_view extension);

 private:
  struct State;
  explicit OutputFolder(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// Writes one attempt's part. Destroying it before Close() has succeeded removes the part. After an
// error it is only fit to be destroyed. Not thread-safe.
class PartWriter {
 public:
  // FailedPrecondition if this machine does not see the driver's staging folder.
  static absl::StatusOr<PartWriter> Create(std::string_view staging_path, AttemptId attempt);

  PartWriter(PartWriter&&) = default;
  PartWriter& operator=(PartWriter&&) = delete;
  ~PartWriter();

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

  PartWriter(File file, std::string closed_path);
  absl::Status AppendLineSlowly(std::string_view line);

  File file_;
  std::string closed_path_;
  std::unique_ptr<char[]> buffer_;  // Null once closed or moved from.
  size_t used_ = 0;
};

}  // namespace weir
