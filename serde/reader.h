#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "absl/types/span.h"
#include "serde/rows.h"

namespace weir::serde::internal {

struct Page;

// Thrown inside a decoder, and turned into DataLoss before it reaches a caller.
class DamagedBlock : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Reads a block from front to back, and throws DamagedBlock rather than leave it.
class Reader {
 public:
  // Starts `offset` bytes into `block`.
  explicit Reader(std::string_view block, size_t offset = 0);

  size_t remaining() const { return static_cast<size_t>(end_ - next_); }

  std::string_view Take(size_t size) {
    if (size > remaining()) [[unlikely]]
      Fail("its data is cut short");
    next_ += size;
    return {next_ - size, size};
  }

  uint8_t TakeByte() { return static_cast<uint8_t>(Take(1)[0]); }
  uint64_t TakeVarint();
  Page TakePage(size_t count, size_t most_width);

  // Reads a page into the sizes of `runs`. None is above `most`.
  void TakeSizes(absl::Span<Run> runs, size_t most);

  // The same for the lengths of containers. Refuses more elements than the block could hold, before
  // anything is allocated for them. Returns their number.
  size_t TakeLengths(absl::Span<Run> runs, size_t element_size, size_t most = kMaxBlockBytes);

  // Skips the zeros up to a multiple of 8 bytes from the block's start.
  void Align();

  // Checks that only padding remains.
  void Finish();

  [[noreturn]] static void Fail(std::string_view cause);

 protected:
  const char* start_;
  const char* next_;
  const char* end_;

 private:
  size_t elements_left_;
  size_t element_bytes_ = 0;
};

}  // namespace weir::serde::internal
