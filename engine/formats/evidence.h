#pragma once

// What has been seen of a column of a text format, and the type that follows from it.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/formats/cells.h"

namespace weir {

struct Evidence {
  // Takes a value that is not null and can be read as `its_kinds`.
  void Add(std::string_view text, Kinds its_kinds);
  // The same for a cell, which could be anything.
  void AddCell(std::string_view text, const Spelling& spelling);
  // Fields match in any letter case if `folds_case`.
  void Merge(const Evidence& other, bool folds_case);
  // Adds the field if it is new. `hint` is where it probably is, and moves on.
  Evidence& Field(std::string_view field_name, bool folds_case, size_t& hint);

  // Its metadata tells KindOf() the reading. The null type stands for "no value so far" and, in a
  // sample, for whatever the rest could still decide.
  std::shared_ptr<arrow::Field> Conclude(bool is_sample) const;
  // What may surprise a user of this column, if it is text or DOUBLE. Usually nothing.
  std::string Doubt() const;

  std::string name;
  Kinds kinds = ~Kinds{0};  // That all values can be read as.
  int64_t values = 0;
  int64_t null_words = 0;
  int64_t bytes = 0;
  int64_t tested = 0;         // Of the values, those that were tried as every kind...
  int64_t lookalikes = 0;     // ... and those of them that were some kind.
  std::string example;        // The last value that ruled out a kind.
  std::string spaced;         // A value with spaces around it, and no quotes.
  std::string dotted;         // A value such as 1.234, where commas may be the decimal points...
  bool has_fraction = false;  // ... and whether another's dot cannot part thousands.
  bool is_padding = false;    // An unnamed last column, which only exists if it has a value.
  std::vector<Evidence> fields;
  std::vector<Evidence> elements;  // One at most.
};

// Beyond this many keys, objects are text.
inline constexpr size_t kMostStructFields = 1000;

// Of a field from Conclude(). Any other has a declared type.
Kind KindOf(const arrow::Field& field);

}  // namespace weir
