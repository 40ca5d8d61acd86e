#pragma once

// One attempt's output on disk. Frames lie in the order of writing; the index orders them by
// partition. The file lives no longer than its driver's session.
//
//   file   := frame*  entry*  footer
//   entry  := partition:u32le  size:u32le  offset:u64le
//   footer := entry_count:u64le  checksum(entries):u64le  "WEIROUT1"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/io/file.h"
#include "engine/plan/ids.h"
#include "serde/frame.h"

namespace weir {

std::string OutputPath(std::string_view folder, AttemptId output);

// The output whose finished file has this name, if it is such a name.
std::optional<AttemptId> OutputNamed(std::string_view file_name);

struct FrameEntry {
  uint32_t partition;
  uint32_t size;
  uint64_t offset;
};

struct PartitionFrame {
  uint32_t partition;
  serde::FrameEncoder::Frame frame;
};

// Readers see nothing until Commit(). Destruction before that removes the file. Not thread-safe.
class OutputFileWriter {
 public:
  static absl::StatusOr<OutputFileWriter> Create(std::string path);
  OutputFileWriter(OutputFileWriter&&) = default;
  ~OutputFileWriter();

  absl::Status Append(absl::Span<const PartitionFrame> frames);
  absl::Status Commit();

 private:
  OutputFileWriter(std::string path, File file);

  std::string path_;
  File file_;
  std::vector<FrameEntry> index_;
  uint64_t size_ = 0;
};

// Reads the frames of a range of partitions. Not thread-safe.
class OutputFileReader {
 public:
  // A reader of more files than this should not keep them open, to spare descriptors.
  static constexpr size_t kMostKeptOpen = 16;

  static absl::StatusOr<OutputFileReader> Open(std::string path, uint32_t begin, uint32_t end,
                                               bool keep_open);

  // Steps to the next frame of `partition`, or returns null. Partitions must not go backwards.
  const FrameEntry* Next(uint32_t partition);
  absl::Status ReadAt(uint64_t offset, absl::Span<char> out);

 private:
  OutputFileReader() = default;

  std::string path_;
  File file_;
  bool keep_open_ = false;
  std::vector<FrameEntry> entries_;
  size_t next_ = 0;
};

}  // namespace weir
