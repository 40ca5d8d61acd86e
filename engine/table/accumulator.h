#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/formats/types.h"
#include "engine/table/column.h"
#include "engine/table/operators.h"

namespace weir {

// One aggregate function, for any number of groups. Each group has a state, which can travel as a
// row of a column, and is null until the group has had input. Not thread-safe.
class Accumulator {
 public:
  // `call.distinct` is for the caller to see to. The error says what the function takes.
  static absl::StatusOr<std::unique_ptr<Accumulator>> Make(const AggregateCall& call,
                                                           const arrow::Schema& input);
  virtual ~Accumulator() = default;

  const TypeRef& state_type() const { return state_type_; }
  const TypeRef& result_type() const { return result_type_; }
  // Beyond this, one group's state is an error.
  void LimitState(size_t bytes) { most_state_bytes_ = bytes; }

  // Starts over, with so many groups that have had no input.
  void Reset(size_t groups);
  // Row `begin + i` belongs to group `ids[i]`. Afterwards there are `groups`.
  // REQUIRES: each new group has a row, and there are at most kBatchRows.
  void Add(absl::Span<const Column> input, size_t begin, size_t end, const uint32_t* ids,
           size_t groups);
  // The same for the states of later rows.
  void Merge(const Column& states, size_t begin, size_t end, const uint32_t* ids, size_t groups);

  // A row for each group, valid until the next change.
  virtual const Column& States() = 0;
  // The memory in use, as a function of the input so far.
  virtual size_t bytes() const = 0;

  // Appends to `out`, for each i, the merger of the groups from `begins[i]` up to `ends[i]`.
  // REQUIRES: neither list descends.
  virtual void MergeRanges(RowIndexes begins, RowIndexes ends, Column& out) = 0;
  // Replaces `out`, which may then view `states`. Throws if a result is out of range.
  virtual void Finish(const Column& states, Column& out) = 0;

 protected:
  Accumulator(TypeRef state_type, TypeRef result_type, bool skips_nulls);

  virtual void Clear() = 0;
  // Adds `count` groups. If `certain`, each is about to get input.
  virtual void Grow(size_t count, bool certain) = 0;
  // These see no row that the function skips.
  virtual void AddRows(absl::Span<const Column> arguments, RowIndexes ids) = 0;
  virtual void MergeStates(const Column& states, RowIndexes ids) = 0;

  size_t groups_ = 0;
  size_t most_state_bytes_ = SIZE_MAX;

 private:
  // Points `to` at the rows that `selected_` marks, or at all if it is empty. Returns their ids.
  RowIndexes Narrow(absl::Span<const Column* const> from, size_t begin, size_t end,
                    const uint32_t* ids, size_t groups, absl::Span<Column> to);
  void Require(const uint8_t* flags, size_t count);

  const TypeRef state_type_;
  const TypeRef result_type_;
  const bool skips_nulls_;
  AggregateCall call_;
  std::vector<Column> arguments_;
  Column states_;
  std::vector<uint8_t> selected_;
  std::vector<RowIndex> rows_;
  std::vector<uint32_t> ids_;
};

// Each returns null unless it has `function` for these types.
std::unique_ptr<Accumulator> NewNumberAccumulator(std::string_view function,
                                                  const std::vector<TypeRef>& types);
std::unique_ptr<Accumulator> NewValueAccumulator(std::string_view function,
                                                 const std::vector<TypeRef>& types);

// Median and the quantiles have no Accumulator: they read their rows in order.
bool IsQuantile(std::string_view function);
// Whether the call has a DISTINCT that can change its result.
bool HasDistinct(const AggregateCall& call);
inline bool NeedsOwnOrder(const AggregateCall& call) {
  return IsQuantile(call.function) || HasDistinct(call);
}

// Whether Numbers() takes a column of this type.
bool IsNumber(const arrow::DataType& type);
// Ten to the power of a decimal's scale, and otherwise 1.
long double UnitsPerOne(const arrow::DataType& type);

// The values of a numeric column as T, at any alignment: its own, or a conversion in `scratch`.
// T is int64_t, Int128 or double.
template <typename T>
const char* Numbers(const Column& column, serde::ByteBuffer& scratch);

// Calls `put(i, total)` with `combine` folded over get(begins[i]) up to get(ends[i]), in order. It
// takes linear time and never subtracts, so a NaN or a huge value harms only the ranges it is in.
template <typename T, typename Get, typename Combine, typename Put>
void FoldRanges(RowIndexes begins, RowIndexes ends, T identity, Get get, Combine combine, Put put) {
  std::vector<T> up_to_middle(ends.empty() ? 0 : ends.back() + 1, identity);
  size_t middle = 0;
  size_t end = 0;
  T from_middle = identity;
  for (size_t i = 0; i < begins.size(); ++i) {
    if (begins[i] > middle) {
      middle = end = ends[i];
      from_middle = identity;
      for (size_t at = middle; at-- > begins[i];) {
        up_to_middle[at] = combine(get(at), up_to_middle[at + 1]);
      }
    }
    for (; end < ends[i]; ++end) from_middle = combine(from_middle, get(end));
    put(i, combine(up_to_middle[begins[i]], from_middle));
  }
}

}  // namespace weir
