#include "engine/keyed/grouped_rows.h"

#include "engine/keyed/overflow.h"
#include "engine/storage/counting_sort.h"

namespace weir {

void GroupedRows::Add(Batch& batch, KeyTable& table) {
  if (rows_ == nullptr) rows_ = batch.NewEmpty();
  keys_.Read(key_reader_, batch);
  groups_.resize(groups_.size() + batch.size());
  table.Insert(keys_, groups_.data() + rows_->size());
  rows_->Keep(batch);
}

void GroupedRows::Index(size_t groups) { CountingSort(groups_, groups, order_, ends_); }

size_t GroupedRows::bytes() const {
  return rows_ == nullptr ? 0 : rows_->kept_bytes() + size() * 3 * sizeof(uint32_t);
}

std::string GroupedRows::CommonestKey(size_t groups) {
  Index(groups);
  RowIndexes most;
  for (uint32_t group = 0; group < groups; ++group) {
    if (RowsOf(group).size() > most.size()) most = RowsOf(group);
  }
  return Overflow::KeyOf(key_reader_, *rows_, most.front());
}

void GroupedRows::Clear() {
  if (rows_ != nullptr) rows_->Clear();
  groups_.clear();
}

}  // namespace weir
