#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "engine/keyed/keys.h"
#include "engine/table/column.h"
#include "engine/table/operators.h"

namespace weir {

// Some columns of a TableBatch as canonical keys. -0.0 equals 0.0, NaN is one value above infinity,
// a null equals a null, and a month equals 30 days. Columns of equal types give equal keys.
class TableKeys final : public KeyReader {
 public:
  // Keys that order the rows.
  explicit TableKeys(std::vector<SortKey> keys) : keys_(std::move(keys)) {}
  // Keys that only tell the rows apart.
  explicit TableKeys(const std::vector<int>& columns);

  void Read(const Batch& batch, Keys& keys) override;
  void Read(absl::Span<const Column> columns, size_t rows, Keys& keys);
  void ReadToSort(const Batch& batch, Keys& keys) override;
  std::string Describe(const Batch& batch, size_t row) override;

 private:
  bool Pack(absl::Span<const Column> columns, size_t rows, bool by_range, Keys& keys);
  void Build(absl::Span<const Column> columns, size_t rows, Keys& keys);

  std::vector<SortKey> keys_;
  bool may_reorder_ = false;
  std::vector<uint64_t> words_;
};

}  // namespace weir
