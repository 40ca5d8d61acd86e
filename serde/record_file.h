#pragma once

// A file of records that outlives a job. Every block carries its description.
//
//   file  := magic frame... index:frame index_offset:u64 magic
//   magic := "WEIRREC" version:u8
//
// The index holds the offset of each frame as a u64, which is what lets readers split the file.

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "serde/codec.h"
#include "serde/frame.h"

namespace weir::serde {

// Not thread-safe. After an error, every call returns that error.
class RecordFileWriter {
 public:
  // Takes the next bytes of the file.
  using Sink = absl::AnyInvocable<absl::Status(std::string_view bytes)>;

  struct Options {
    CodecOptions codec;
    std::optional<int> zstd_level;
    size_t frame_bytes = size_t{1} << 20;  // A frame ends with the first block that reaches this.
  };

  RecordFileWriter(Sink sink, Options options);

  template <class T>
  absl::Status Append(absl::Span<const T> records) {
    return Append(Describe<T>(), records.data(), records.size());
  }
  absl::Status Append(const TypeDescriptor& type, const void* records, size_t count);

  // Completes the file. Readers refuse one that was not finished.
  absl::Status Finish();

 private:
  void Write(std::string_view bytes);
  uint64_t WriteFrame(std::string_view payload);  // Returns its offset.
  void FlushBlocks();

  Sink sink_;
  Options options_;
  FrameEncoder frames_;
  ByteBuffer blocks_;
  std::vector<uint64_t> offsets_;
  uint64_t written_ = 0;
  absl::Status status_;
};

// Reads the frames that start in one byte range of a file, so that ranges that cover the file read
// each block once. Not thread-safe.
class RecordFileReader {
 public:
  // Fills all of `out` from `offset`, or fails.
  using ReadAt = absl::AnyInvocable<absl::Status(uint64_t offset, absl::Span<char> out)>;

  // Returns DataLoss if the file is cut short anywhere, or is not a record file.
  static absl::StatusOr<RecordFileReader> Open(ReadAt read_at, uint64_t file_size, uint64_t offset,
                                               uint64_t length);

  // Returns the next block for DecodeBlock(), or nothing at the end of the range. It has been
  // verified, is 8-aligned, and is valid until the next call.
  absl::StatusOr<std::optional<Block>> Next();

 private:
  explicit RecordFileReader(ReadAt read_at) : read_at_(std::move(read_at)) {}

  absl::StatusOr<std::vector<uint64_t>> ReadIndex(uint64_t file_size);
  absl::StatusOr<std::string_view> ReadFrame(uint64_t begin, uint64_t end);
  absl::StatusOr<std::string_view> Read(uint64_t offset, size_t size);

  ReadAt read_at_;
  std::vector<uint64_t> edges_;  // The start of each frame in the range, and the end of the last.
  size_t next_frame_ = 0;
  ByteBuffer buffer_;
  FrameDecoder frames_;
  std::string_view blocks_;
};

// Prints the records of a local file as JSON Lines.
absl::Status InspectRecordFile(const std::string& path, std::ostream& out);

}  // namespace weir::serde
