#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/keyed/hashed_keys.h"
#include "engine/keyed/key_table.h"
#include "engine/storage/batch.h"

namespace weir {

// One input's rows in memory, found by the number that a KeyTable gave their key. Not thread-safe.
class GroupedRows {
 public:
  explicit GroupedRows(KeyReader& key_reader) : key_reader_(key_reader) {}

  // Takes the rows of `batch`, and adds their keys to `table`.
  void Add(Batch& batch, KeyTable& table);

  // Call between the last Add() and the first RowsOf(). `groups` is the table's size.
  void Index(size_t groups);
  // In the order of arrival.
  RowIndexes RowsOf(uint32_t group) const {
    const uint32_t begin = group == 0 ? 0 : ends_[group - 1];
    return {order_.data() + begin, ends_[group] - begin};
  }

  size_t size() const { return groups_.size(); }
  size_t bytes() const;
  // Null until the first Add().
  Batch* batch() { return rows_.get(); }
  KeyReader& key_reader() { return key_reader_; }
  // The key with the most rows, for an Overflow. REQUIRES: size() > 0.
  std::string CommonestKey(size_t groups);

  void Clear();

 private:
  KeyReader& key_reader_;
  HashedKeys keys_;
  std::unique_ptr<Batch> rows_;
  std::vector<uint32_t> groups_;  // By row.
  std::vector<RowIndex> order_;
  std::vector<uint32_t> ends_;
};

}  // namespace weir
