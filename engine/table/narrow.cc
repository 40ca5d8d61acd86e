// The operators that treat each row alone.

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/scalar.h"
#include "arrow/type.h"
#include "engine/executor/narrow_operators.h"
#include "engine/table/formula.h"
#include "engine/table/operators.h"
#include "engine/table/table_batch.h"
#include "engine/table/table_builder.h"
#include "serde/status.h"

namespace weir {
namespace {

// Turns each batch of its input into batches of its own schema.
class BatchOperator : public Operator {
 public:
  explicit BatchOperator(OperatorSetup& setup) : Operator(setup), out_(OutputSchema(spec_)) {
    inputs_[0]->PromiseReadOnly();
  }

 protected:
  virtual absl::Status Process(const TableBatch& batch, BatchSink emit) = 0;

  TableBatch out_;

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) final {
    return Pull(0, partition, [&](Batch& batch) { return Process(TableBatch::From(batch), emit); });
  }
};

// Computes formulas first, for fewer rows at a time while their results are very large.
class FormulaOperator : public BatchOperator {
 public:
  explicit FormulaOperator(OperatorSetup& setup) : BatchOperator(setup) {}

 protected:
  static constexpr size_t kMostResultBytes = size_t{2} << 20;

  // Returns false if the results would be too large.
  virtual absl::StatusOr<bool> Compute(const TableBatch& batch) = 0;
  virtual absl::Status Emit(const TableBatch& batch, BatchSink emit) = 0;

 private:
  absl::Status Process(const TableBatch& batch, BatchSink emit) final {
    for (size_t begin = 0; begin < batch.size();) {
      const size_t count = std::min(step_, batch.size() - begin);
      const TableBatch* rows = &batch;
      if (count < batch.size()) {
        if (part_ == nullptr) part_ = batch.NewEmpty();
        TableBatch::From(*part_).View(batch, begin, begin + count);
        rows = &TableBatch::From(*part_);
      }
      const absl::StatusOr<bool> computed = Compute(*rows);
      if (!computed.ok()) return Annotate(computed.status(), spec_.label);
      const bool fits = *computed;
      step_ = fits ? std::min(step_ + step_ / 8 + 1, kBatchRows) : count / 4 + 1;
      if (!fits) continue;
      WEIR_RETURN_IF_ERROR(Emit(*rows, emit));
      begin += count;
    }
    return absl::OkStatus();
  }

  size_t step_ = kBatchRows;
  std::unique_ptr<Batch> part_;
};

class FilterOperator final : public FormulaOperator {
 public:
  explicit FilterOperator(OperatorSetup& setup)
      : FormulaOperator(setup),
        condition_(DecodeExpressions(Argument(spec_, 0))[0], true),
        columns_(DecodeFields(Argument(spec_, 1))) {}

 private:
  absl::StatusOr<bool> Compute(const TableBatch& batch) override {
    return condition_.Compute(batch, kMostResultBytes, passes_);
  }

  absl::Status Emit(const TableBatch& batch, BatchSink emit) override {
    std::array<RowIndex, kBatchRows> kept;
    size_t count = 0;
    const char* passes = passes_.data();
    for (size_t row = 0, rows = batch.size(); row < rows; ++row) {
      kept[count] = row;
      count += passes[row];
    }
    out_.Clear();
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (count == batch.size()) {
        out_.column(i).View(batch.column(columns_[i]));
      } else {
        out_.column(i).AppendRows(batch.column(columns_[i]), {kept.data(), count});
      }
    }
    out_.SetSize(count);
    return emit(out_);
  }

  Formula condition_;
  const Fields columns_;
  Column passes_{*arrow::boolean()};
};

class ProjectOperator final : public FormulaOperator {
 public:
  explicit ProjectOperator(OperatorSetup& setup) : FormulaOperator(setup) {
    for (const ExpressionRef& column : DecodeExpressions(Argument(spec_, 0))) {
      formulas_.emplace_back(column, false);
    }
  }

 private:
  absl::StatusOr<bool> Compute(const TableBatch& batch) override {
    for (size_t i = 0; i < formulas_.size(); ++i) {
      const absl::StatusOr<bool> fits =
          formulas_[i].Compute(batch, kMostResultBytes, out_.column(i));
      if (!fits.ok()) return Place(fits.status(), i);
      if (!*fits) return false;
    }
    return true;
  }

  absl::Status Emit(const TableBatch& batch, BatchSink emit) override {
    out_.SetSize(batch.size());
    return out_.EmitInParts(emit);
  }

  // Says which of the expressions in the label failed. It lists no plain columns.
  absl::Status Place(const absl::Status& error, size_t column) const {
    const auto computed = [&](size_t count) {
      return std::ranges::count(formulas_.begin(), formulas_.begin() + count, false,
                                &Formula::is_column);
    };
    if (computed(formulas_.size()) == 1) return error;
    return Annotate(error, absl::StrCat("expression ", computed(column + 1)));
  }

  std::vector<Formula> formulas_;
};

class UnnestOperator final : public BatchOperator {
 public:
  explicit UnnestOperator(OperatorSetup& setup)
      : BatchOperator(setup),
        lists_(DecodeFields(Argument(spec_, 0))),
        rows_(out_.columns().size()) {}

 private:
  // A column of the null type stands for a null list.
  static size_t Length(const Column& list, size_t row) {
    return list.IsNull(row) ? 0 : list.offsets()[row + 1] - list.offsets()[row];
  }

  absl::Status Process(const TableBatch& batch, BatchSink emit) override {
    for (size_t row = 0; row < batch.size(); ++row) {
      size_t longest = 0;
      for (const int list : lists_) longest = std::max(longest, Length(batch.column(list), row));
      for (size_t at = 0; at < longest; ++at) {
        for (std::vector<RowIndex>& rows : rows_) rows.push_back(row);
        for (const int index : lists_) {
          const Column& list = batch.column(index);
          rows_[index].back() = at < Length(list, row) ? list.offsets()[row] + at : Column::kNoRow;
        }
        if (rows_[0].size() == kBatchRows) WEIR_RETURN_IF_ERROR(Flush(batch, emit));
      }
    }
    return Flush(batch, emit);
  }

  absl::Status Flush(const TableBatch& batch, BatchSink emit) {
    const auto rows = [&](size_t column, size_t begin, size_t count) {
      return RowIndexes(rows_[column]).subspan(begin, count);
    };
    for (size_t begin = 0, count = 0; begin < rows_[0].size(); begin += count) {
      // Only the repeated columns can outgrow the input.
      count = RowsThatFit(rows_[0].size() - begin, [&](size_t first) {
        size_t bytes = 0;
        for (size_t i = 0; i < rows_.size(); ++i) {
          if (!std::ranges::contains(lists_, static_cast<int>(i))) {
            bytes += batch.column(i).VariableBytes(rows(i, begin, first));
          }
        }
        return bytes;
      });
      out_.Clear();
      for (size_t i = 0; i < rows_.size(); ++i) {
        const Column& from = batch.column(i);
        const bool is_list =
            std::ranges::contains(lists_, static_cast<int>(i)) && !from.children().empty();
        out_.column(i).AppendRowsOrNulls(is_list ? from.children()[0] : from,
                                         rows(i, begin, count));
      }
      out_.SetSize(count);
      WEIR_RETURN_IF_ERROR(out_.EmitInParts(emit));
    }
    for (std::vector<RowIndex>& column : rows_) column.clear();
    return absl::OkStatus();
  }

  const Fields lists_;
  std::vector<std::vector<RowIndex>> rows_;  // By column: where each pending row comes from.
};

ExpressionRef ColumnOf(const TableNode& table, int column) {
  return ColumnRef(column, table.schema->field(column)->type());
}

TableNode SelectAndAdd(std::string label, const TableNode& input, const Fields& columns,
                       const ExpressionRef& added) {
  std::vector<ExpressionRef> expressions;
  std::vector<std::string> names;
  for (const int column : columns) {
    expressions.push_back(ColumnOf(input, column));
    names.push_back(input.schema->field(column)->name());
  }
  if (added != nullptr) expressions.push_back(added);
  names.resize(expressions.size());
  return Project(std::move(label), input, expressions, names);
}

}  // namespace

TableNode Filter(std::string label, const TableNode& input, const ExpressionRef& condition,
                 const std::vector<int>& columns) {
  TableBuilder builder(std::move(label), kFactoryId<MakeOperator<FilterOperator>>,
                       arrow::schema(PickFields(*input.schema, columns)));
  builder.AddArgument(EncodeExpressions({condition}));
  builder.AddArgument(EncodeFields(columns));
  builder.Read(input, columns);
  builder.node().row_by_row = true;
  return builder.Finish();
}

TableNode Project(std::string label, const TableNode& input,
                  const std::vector<ExpressionRef>& columns,
                  const std::vector<std::string>& names) {
  arrow::FieldVector fields;
  Fields carried;
  for (size_t i = 0; i < columns.size(); ++i) {
    fields.push_back(arrow::field(names[i], columns[i]->type));
    carried.push_back(columns[i]->kind == Expression::Kind::kColumn ? columns[i]->column : -1);
  }
  TableBuilder builder(std::move(label), kFactoryId<MakeOperator<ProjectOperator>>,
                       arrow::schema(std::move(fields)));
  builder.AddArgument(EncodeExpressions(columns));
  builder.Read(input, std::move(carried));
  builder.node().row_by_row = true;
  return builder.Finish();
}

TableNode Select(std::string label, const TableNode& input, const Fields& columns) {
  if (columns == AllFields(input)) return input;
  return SelectAndAdd(std::move(label), input, columns, nullptr);
}

TableNode AddMasked(const TableNode& input, int value, int filter) {
  const ExpressionRef column = ColumnOf(input, value);
  const absl::StatusOr<ExpressionRef> masked =
      Call("case", {ColumnOf(input, filter), column, Literal(arrow::MakeNullScalar(column->type))});
  TableNode result =
      SelectAndAdd("Project the filtered values", input, AllFields(input), masked.value_or(column));
  return masked.ok() ? result : Failed(masked.status(), result.schema);
}

TableNode UnionAll(std::string label, const std::vector<TableNode>& inputs) {
  TableBuilder builder(std::move(label), kFactoryId<NewConcatenation>, inputs[0].schema);
  for (const TableNode& input : inputs) builder.Read(input, {});
  builder.node().concatenates = builder.node().row_by_row = true;
  return builder.Finish();
}

TableNode Unnest(std::string label, const TableNode& input, const std::vector<int>& lists) {
  arrow::FieldVector fields = input.schema->fields();
  Fields carried = AllFields(input);
  for (const int list : lists) {
    const TypeRef& type = input.schema->field(list)->type();
    if (type->num_fields() > 0)
      fields[list] = arrow::field(fields[list]->name(), type->field(0)->type());
    carried[list] = -1;
  }
  TableBuilder builder(std::move(label), kFactoryId<MakeOperator<UnnestOperator>>,
                       arrow::schema(std::move(fields)));
  builder.AddArgument(EncodeFields(lists));
  builder.Read(input, std::move(carried));
  builder.node().row_by_row = true;
  return builder.Finish();
}

}  // namespace weir
