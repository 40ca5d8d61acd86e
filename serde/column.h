#pragma once

// Reads values by their stored description alone, with no C++ type.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "serde/descriptor.h"
#include "serde/reader.h"

namespace weir::serde::internal {

// The values that one type takes at one place in a group of records, in order.
struct Column {
  std::vector<uint64_t> numbers;  // Integers, the bits of floats, lengths or indexes.
  std::vector<std::string_view> strings;
  std::vector<Column> fields;  // One for each of the type's fields, once there is a value.
  size_t next = 0;

  uint64_t NextNumber() { return numbers[next++]; }
  std::string_view NextString() { return strings[next++]; }
};

// Appends a group of `rows` values to `out`. Throws DamagedBlock.
void ReadGroup(const TypeDescriptor& type, size_t rows, Reader& in, Column& out);

// Checks a group as ReadGroup() does, and keeps nothing.
void SkipGroup(const TypeDescriptor& type, size_t rows, Reader& in);

}  // namespace weir::serde::internal
