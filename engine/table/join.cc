#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <utility>

#include "arrow/type.h"
#include "engine/executor/keyed_operators.h"
#include "engine/executor/parameters.h"
#include "engine/table/formula.h"
#include "engine/table/operators.h"
#include "engine/table/table_batch.h"
#include "engine/table/table_builder.h"
#include "engine/table/table_keys.h"
#include "serde/status.h"

namespace weir {
namespace {

using Side = JoinKernel::Side;

struct JoinSettings {
  JoinKind kind;
  int left_columns;
  std::array<Fields, 2> keys;
  std::array<Fields, 2> strict_keys;  // Those whose nulls match nothing.
  Fields columns;
  // The condition, if any, reads these columns of a pair.
  Fields tested;
  std::string tested_schema;
  std::string condition;
};

JoinRules RulesOf(const JoinSettings& settings) {
  using enum JoinRules::Alone;
  const JoinKind kind = settings.kind;
  JoinRules rules = {.pairs = kind != JoinKind::kSemi && kind != JoinKind::kAnti,
                     .conditional = !settings.condition.empty()};
  if (kind == JoinKind::kSemi) rules.alone[0] = kMatched;
  if (kind == JoinKind::kLeft || kind == JoinKind::kFull || kind == JoinKind::kAnti) {
    rules.alone[0] = kUnmatched;
  }
  if (kind == JoinKind::kRight || kind == JoinKind::kFull) rules.alone[1] = kUnmatched;
  return rules;
}

// Some columns of pairs of rows, an ordinary batch at a time.
class PairColumns {
 public:
  PairColumns(SchemaRef schema, const Fields& columns, int left_columns) : out_(std::move(schema)) {
    for (const int column : columns) {
      sources_.push_back(column < left_columns ? Source{0, column}
                                               : Source{1, column - left_columns});
    }
  }

  absl::Status Emit(const std::array<Side, 2>& sides, size_t pairs, BatchSink sink) {
    for (size_t begin = 0, count = 0; begin < pairs; begin += count) {
      const auto rows = [&](int side, size_t first) {
        return RowIndexes(sides[side].rows + begin, first);
      };
      const auto column = [&](const Source& source) -> const Column& {
        return TableBatch::From(*sides[source.side].batch).column(source.column);
      };
      count = RowsThatFit(pairs - begin, [&](size_t first) {
        size_t bytes = first * out_.row_size();
        for (const Source& source : sources_) {
          if (sides[source.side].batch == nullptr) continue;
          bytes += column(source).VariableBytes(rows(source.side, first));
        }
        return bytes;
      });
      // In a join on a foreign key, the probing rows usually pass through as they are.
      const auto is_unchanged = [&](int side) {
        return sides[side].batch != nullptr && rows(side, count) == FirstRows(count);
      };
      const std::array<bool, 2> unchanged = {is_unchanged(0), is_unchanged(1)};
      out_.Clear();
      for (size_t i = 0; i < sources_.size(); ++i) {
        const Source& source = sources_[i];
        if (sides[source.side].batch == nullptr) {
          out_.column(i).AppendNulls(count);
        } else if (unchanged[source.side]) {
          out_.column(i).View(column(source), 0, count);
        } else {
          out_.column(i).AppendRows(column(source), rows(source.side, count));
        }
      }
      out_.SetSize(count);
      WEIR_RETURN_IF_ERROR(sink(out_));
    }
    return absl::OkStatus();
  }

 private:
  struct Source {
    int side;
    int column;
  };

  std::vector<Source> sources_;
  TableBatch out_;
};

class TableJoin final : public JoinKernel {
 public:
  explicit TableJoin(const OperatorSpec& spec)
      : settings_(DecodeOrThrow<JoinSettings>(Argument(spec, 0))),
        keys_{TableKeys(settings_.keys[0]), TableKeys(settings_.keys[1])},
        out_(OutputSchema(spec), settings_.columns, settings_.left_columns) {
    if (settings_.condition.empty()) return;
    tested_.emplace(DecodeSchema(settings_.tested_schema), settings_.tested,
                    settings_.left_columns);
    condition_.emplace(DecodeExpressions(settings_.condition)[0], true);
  }

  KeyReader& keys(int side) override { return keys_[side]; }

  void Exclude(int side, const Batch& batch, uint32_t* groups, uint32_t missing) override {
    for (const int key : settings_.strict_keys[side]) {
      const uint8_t* validity = TableBatch::From(batch).column(key).validity();
      for (size_t row = 0; validity != nullptr && row < batch.size(); ++row) {
        groups[row] = validity[row] != 0 ? groups[row] : missing;
      }
    }
  }

  absl::Status Test(Side left, Side right, size_t count, uint8_t* matches) override {
    return tested_->Emit({left, right}, count, [&](Batch& pairs) {
      WEIR_RETURN_IF_ERROR(
          condition_->Compute(TableBatch::From(pairs), SIZE_MAX, passes_).status());
      std::memcpy(matches, passes_.data(), pairs.size());
      matches += pairs.size();
      return absl::OkStatus();
    });
  }

  absl::Status Emit(Side left, Side right, size_t count, BatchSink emit) override {
    return out_.Emit({left, right}, count, emit);
  }

 private:
  const JoinSettings settings_;
  std::array<TableKeys, 2> keys_;
  PairColumns out_;
  std::optional<PairColumns> tested_;
  std::optional<Formula> condition_;
  Column passes_{*arrow::boolean()};
};

std::unique_ptr<Operator> NewTableJoin(OperatorSetup& setup) {
  return NewJoin(
      setup,
      [](OperatorSetup& of, RecordCursor&) -> std::unique_ptr<JoinKernel> {
        return std::make_unique<TableJoin>(of.spec);
      },
      RulesOf(DecodeOrThrow<JoinSettings>(Argument(setup.spec, 0))));
}

}  // namespace

TableNode Join(std::string label, const TableNode& left, const TableNode& right,
               const JoinSpec& spec) {
  arrow::FieldVector both = left.schema->fields();
  both.append_range(right.schema->fields());
  for (auto& field : both) field = field->WithNullable(true);
  const arrow::Schema pair(std::move(both));

  JoinSettings settings = {
      .kind = spec.kind, .left_columns = left.schema->num_fields(), .columns = spec.columns};
  for (const JoinKey& key : spec.keys) {
    for (const int side : {0, 1}) {
      settings.keys[side].push_back(side == 0 ? key.left : key.right);
      if (!key.nulls_match) settings.strict_keys[side].push_back(settings.keys[side].back());
    }
  }
  if (spec.condition != nullptr) {
    settings.condition = EncodeExpressions({OverUsedColumns(spec.condition, settings.tested)});
    settings.tested_schema = EncodeSchema(arrow::Schema(PickFields(pair, settings.tested)));
  }

  TableBuilder builder(std::move(label), kFactoryId<NewTableJoin>,
                       arrow::schema(PickFields(pair, spec.columns)));
  builder.AddArgument(serde::EncodeValue(settings));
  builder.node().op.takes_memory = true;
  const JoinRules rules = RulesOf(settings);
  for (const int side : {0, 1}) {
    // Where the other side's rows stand alone, this side's columns are null.
    Fields carried;
    if (rules.alone[1 - side] == JoinRules::Alone::kNone) {
      for (const int column : spec.columns) {
        const bool mine = (column < settings.left_columns) == (side == 0);
        carried.push_back(mine ? column - side * settings.left_columns : -1);
      }
    }
    builder.ShuffleByKey(side == 0 ? left : right, settings.keys[side], std::move(carried))
        .repeatable = rules.alone[side] == JoinRules::Alone::kNone;
  }
  return builder.Finish();
}

}  // namespace weir
