#pragma once

// What the files that implement operators.h share.

#include <memory>
#include <string>
#include <vector>

#include "arrow/type_fwd.h"
#include "engine/executor/keyed_operators.h"
#include "engine/plan/node.h"
#include "engine/table/operators.h"

namespace weir {

// A node under construction. Its operator finds `schema` with OutputSchema().
class TableBuilder {
 public:
  TableBuilder(std::string label, FactoryId factory, SchemaRef schema);

  Node& node() { return node_; }
  // For the operator, and the sinks of shuffles that are added after it. See Argument().
  void AddArgument(std::string bytes) { node_.op.arguments.push_back(std::move(bytes)); }

  // Each adds an input. `carried` is as in NodeInput.
  void Read(const TableNode& input, Fields carried);
  NodeInput& Shuffle(const TableNode& input, Exchange exchange, FactoryId writer);
  NodeInput& ShuffleByKey(const TableNode& input, const Fields& key, Fields carried);
  // Brings all rows to one partition, in order.
  NodeInput& Gather(const TableNode& input, FactoryId writer);
  NodeInput& Gather(const TableNode& input);

  TableNode Finish();

 private:
  Node node_;
  SchemaRef schema_;
};

SchemaRef OutputSchema(const OperatorSpec& spec);
inline const std::string& Argument(const OperatorSpec& spec, size_t index) {
  return spec.arguments[index + 1];
}

std::string EncodeFields(const Fields& fields);
Fields DecodeFields(std::string_view bytes);
// 0, 1, ... `count` - 1.
Fields FirstFields(size_t count);
Fields AllFields(const TableNode& table);
arrow::FieldVector PickFields(const arrow::Schema& schema, const Fields& fields);

// Yields `columns` of the input.
TableNode Select(std::string label, const TableNode& input, const Fields& columns);
// Yields the input's columns, and then column `value` with a null wherever `filter` is not true.
TableNode AddMasked(const TableNode& input, int value, int filter);
// Brings rows with equal values in `partition` together, and sorts them by `order`.
TableNode SortWithin(std::string label, const TableNode& input, const Fields& partition,
                     const std::vector<SortKey>& order);

// Fails any job that needs it.
TableNode Failed(absl::Status error, SchemaRef schema);

}  // namespace weir
