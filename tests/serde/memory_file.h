#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/log/check.h"
#include "serde/record_file.h"
#include "serde/status.h"

namespace weir::serde::test {

// Calls `fn` on each block in a range of a record file that is held in memory.
inline absl::Status ForEachBlock(std::string_view file, uint64_t offset, uint64_t length,
                                 absl::FunctionRef<absl::Status(const Block&)> fn) {
  const auto read_at = [file](uint64_t at, absl::Span<char> out) {
    CHECK(at <= file.size() && out.size() <= file.size() - at);
    std::memcpy(out.data(), &file[at], out.size());
    return absl::OkStatus();
  };
  WEIR_ASSIGN_OR_RETURN(auto reader, RecordFileReader::Open(read_at, file.size(), offset, length));
  while (true) {
    WEIR_ASSIGN_OR_RETURN(const std::optional<Block> block, reader.Next());
    if (!block.has_value()) return absl::OkStatus();
    WEIR_RETURN_IF_ERROR(fn(*block));
  }
}

}  // namespace weir::serde::test
