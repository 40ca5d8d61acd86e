#pragma once

// Adds table operators to a plan. Each `label` is what EXPLAIN and errors call the operator, and
// starts with one word: "Filter cents > 5". Rows have an order (partition by partition), which an
// operator keeps unless it shuffles.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "arrow/type_fwd.h"
#include "engine/table/expression/expression.h"
#include "engine/table/table_node.h"

namespace weir {

class Context;

absl::StatusOr<TableNode> Values(std::string label, Context& context, const arrow::Table& rows);

// Keeps the `columns` of the rows for which `condition` is true.
TableNode Filter(std::string label, const TableNode& input, const ExpressionRef& condition,
                 const std::vector<int>& columns);
TableNode Project(std::string label, const TableNode& input,
                  const std::vector<ExpressionRef>& columns, const std::vector<std::string>& names);
// REQUIRES: their columns have the same types.
TableNode UnionAll(std::string label, const std::vector<TableNode>& inputs);
// Repeats each row for each element of its `lists`, which take their place and advance together.
TableNode Unnest(std::string label, const TableNode& input, const std::vector<int>& lists);
TableNode Limit(std::string label, const TableNode& input, int64_t offset,
                std::optional<int64_t> count);

struct SortKey {
  int column;
  bool descending = false;
  bool nulls_first = false;
};
// Stable. With a `limit`, yields only so many first rows.
TableNode Sort(std::string label, const TableNode& input, const std::vector<SortKey>& keys,
               std::optional<int64_t> limit);

struct AggregateCall {
  std::string function;        // One of AggregateNames(). count(*) has no argument.
  std::vector<int> arguments;  // Columns.
  bool distinct = false;
  std::optional<int> filter;  // A boolean column: only rows where it is true count.
};
absl::Span<const std::string_view> AggregateNames();
// The error says what the function takes.
absl::StatusOr<TypeRef> AggregateType(std::string_view function, const std::vector<TypeRef>& types);
// Yields the `keys`, then a column for each call. With no key it yields one row, even from none.
TableNode Aggregate(std::string label, const TableNode& input, const std::vector<int>& keys,
                    const std::vector<AggregateCall>& calls);

enum class JoinKind : uint8_t { kInner, kLeft, kRight, kFull, kSemi, kAnti };
struct JoinKey {
  int left;  // Two columns of the same type.
  int right;
  bool nulls_match = false;
};
struct JoinSpec {
  JoinKind kind = JoinKind::kInner;
  std::vector<JoinKey> keys;  // None pairs every row with every other.
  // These two number the left columns, then the right ones. A semi or anti join yields only left
  // ones.
  ExpressionRef condition;  // Null, or a further test for a pair to match.
  std::vector<int> columns;
};
// Which side is built into a table, or broadcast, follows their real sizes.
TableNode Join(std::string label, const TableNode& left, const TableNode& right,
               const JoinSpec& spec);

struct WindowFrame {
  bool by_rows = false;  // Otherwise a row's peers in the order count as the row itself.
  // Relative to the row, or nothing for the partition's edge. Not zero only if `by_rows`.
  std::optional<int64_t> first;
  std::optional<int64_t> last = 0;
};
struct WindowCall {
  AggregateCall call;  // Its function may also be one of WindowNames().
  int64_t offset = 1;  // Of lag and lead, whose arguments are the value and perhaps a default.
  WindowFrame frame;
};
absl::Span<const std::string_view> WindowNames();
// The error says what the call takes, or that its frame is not supported.
absl::StatusOr<TypeRef> WindowType(const WindowCall& call, const arrow::Schema& input);
// Yields the input's columns, then one for each call.
TableNode Window(std::string label, const TableNode& input, const std::vector<int>& partition,
                 const std::vector<SortKey>& order, const std::vector<WindowCall>& calls);

// Runs a job, and brings its rows to the driver, within --max-result-size.
absl::StatusOr<std::shared_ptr<arrow::Table>> Collect(Context& context, const TableNode& input);

}  // namespace weir
