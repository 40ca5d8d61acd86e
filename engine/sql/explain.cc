#include "engine/sql/explain.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/builder_base.h"
#include "arrow/record_batch.h"
#include "arrow/scalar.h"
#include "arrow/type.h"
#include "engine/dataset/context.h"
#include "engine/driver/driver.h"
#include "engine/formats/arrow_status.h"

namespace weir::sql {
namespace {

using Cell = std::shared_ptr<arrow::Scalar>;  // Null for a null.

Cell Text(std::string text) { return std::make_shared<arrow::StringScalar>(std::move(text)); }
Cell Number(int64_t number) { return std::make_shared<arrow::Int64Scalar>(number); }

Listing ListingOf(const arrow::FieldVector& fields, const std::vector<std::vector<Cell>>& rows) {
  arrow::ArrayVector columns;
  for (size_t i = 0; i < fields.size(); ++i) {
    WEIR_ASSIGN_OR_RETURN(const auto builder, FromArrow(arrow::MakeBuilder(fields[i]->type())));
    for (const std::vector<Cell>& row : rows) {
      WEIR_RETURN_IF_ERROR(
          FromArrow(row[i] ? builder->AppendScalar(*row[i]) : builder->AppendNull()));
    }
    WEIR_ASSIGN_OR_RETURN(columns.emplace_back(), FromArrow(builder->Finish()));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), rows.size(), std::move(columns));
}

std::string_view ShuffleName(Exchange exchange) {
  return exchange == Exchange::kByRange      ? "Shuffle by range"
         : exchange == Exchange::kRoundRobin ? "Gather"
                                             : "Shuffle by key";
}

// Cuts a plan as the planner will, but for the choices that it makes from real sizes.
class StageCutter {
 public:
  explicit StageCutter(const NodeRef& root) {
    const std::vector<Node*> nodes =
        InputsFirst({root}, [](const Node&, const NodeInput&) { return true; });
    for (const Node* node : nodes) {
      for (const NodeInput& input : node->inputs) ++readers_[input.node.get()];
    }
    for (const Node* node : nodes) Visit(*node);
  }

  std::vector<std::vector<Cell>> Finish(const Node& root, std::string_view sink) && {
    Close(Take(root), sink);
    return std::move(rows_);
  }

 private:
  using Labels = std::vector<std::string>;

  void Visit(const Node& node) {
    Labels labels;
    for (const NodeInput& input : node.inputs) {
      Labels before = Take(*input.node);
      if (input.exchange != Exchange::kNone) {
        // Some writers do more than shuffle.
        if (input.writer.label.starts_with("Partial")) before.push_back(input.writer.label);
        before = Close(std::move(before), ShuffleName(input.exchange));
      }
      labels.append_range(std::move(before));
    }
    labels.push_back(node.op.label);
    if (node.cache_level.has_value() || (readers_[&node] > 1 && !node.inputs.empty())) {
      labels = Close(std::move(labels), "Cache");
    }
    open_[&node] = std::move(labels);
  }

  Labels Take(const Node& node) {
    return --readers_[&node] > 0 ? open_[&node] : std::move(open_[&node]);
  }

  // Ends a stage, and returns the start of one that reads it.
  Labels Close(Labels labels, std::string_view sink) {
    labels.emplace_back(sink);
    ++stages_;
    for (std::string& label : labels) rows_.push_back({Number(stages_), Text(std::move(label))});
    return {absl::StrCat("Read stage ", stages_)};
  }

  absl::flat_hash_map<const Node*, int> readers_;
  absl::flat_hash_map<const Node*, Labels> open_;
  int stages_ = 0;
  std::vector<std::vector<Cell>> rows_;
};

}  // namespace

Listing Describe(const arrow::Schema& schema) {
  arrow::FieldVector fields;
  for (const char* name : {"column_name", "column_type", "null", "key", "default", "extra"}) {
    fields.push_back(arrow::field(name, arrow::utf8()));
  }
  std::vector<std::vector<Cell>> rows;
  for (const auto& field : schema.fields()) {
    rows.push_back({Text(field->name()), Text(TypeName(*field->type())), Text("YES"), {}, {}, {}});
  }
  return ListingOf(fields, rows);
}

Listing Explain(const TableNode& table, std::string_view sink) {
  return ListingOf({arrow::field("stage", arrow::int64()), arrow::field("operator", arrow::utf8())},
                   StageCutter(table.node).Finish(*table.node, sink));
}

Listing ExplainAnalyze(Context& context, absl::FunctionRef<absl::Status()> run) {
  Driver& driver = internal::DriverOf(context);
  uint32_t earlier = 0;
  for (const auto& stage : driver.MakeReport().stages) earlier = std::max(earlier, stage.stage);
  WEIR_RETURN_IF_ERROR(run());
  std::vector<Report::StageEntry> stages = driver.MakeReport().stages;
  std::ranges::stable_sort(stages, {}, &Report::StageEntry::stage);

  const TypeRef seconds = arrow::decimal128(12, 3);
  std::vector<std::vector<Cell>> rows;
  for (const Report::StageEntry& stage : stages) {
    if (stage.stage <= earlier) continue;
    for (const Report::OperatorEntry& entry : stage.by_operator) {
      const bool samples = stage.kind == "sample";
      const arrow::Decimal128 milliseconds = std::llround(entry.seconds * 1000);
      rows.push_back(
          {Number(stage.stage), Text(absl::StrCat(entry.label, samples ? " (sample)" : "")),
           Number(entry.rows), std::make_shared<arrow::Decimal128Scalar>(milliseconds, seconds)});
    }
  }
  return ListingOf({arrow::field("stage", arrow::int64()), arrow::field("operator", arrow::utf8()),
                    arrow::field("rows", arrow::int64()), arrow::field("seconds", seconds)},
                   rows);
}

}  // namespace weir::sql
