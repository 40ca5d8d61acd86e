#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "serde/block.h"
#include "serde/byte_buffer.h"

namespace weir::serde::test {

// Returns a block with a sound header around any description and any columns.
inline std::string ReflectiveBlock(size_t rows, std::string_view description,
                                   std::string_view columns) {
  ByteBuffer bytes;
  internal::BeginBlock({.rows = rows, .codec = Codec::kReflective, .description = description},
                       bytes);
  bytes.Append(columns);
  while (bytes.size() % 8 != 0) bytes.AppendByte(0);
  internal::EndBlock(bytes.data(), bytes.size());
  return std::string(bytes.view());
}

}  // namespace weir::serde::test
