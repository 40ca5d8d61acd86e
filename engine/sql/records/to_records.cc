#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/sql/records/record_types.h"
#include "engine/sql/records/records.h"
#include "engine/sql/syntax/error.h"
#include "engine/table/operators.h"
#include "engine/table/table_batch.h"
#include "serde/description.h"
#include "serde/encoder.h"

namespace weir::sql {
namespace {

using serde::Kind;
using serde::TypeDescriptor;
using serde::internal::AddressOf;
using serde::internal::Encoder;
using serde::internal::PerRow;

bool IsWrapper(Kind kind) {
  return kind == Kind::kOptional || kind == Kind::kCustom || kind == Kind::kLabelled;
}

std::string PlaceOf(const std::string& owner, const serde::FieldDescriptor& field, size_t index) {
  return field.name.empty() ? absl::StrCat(owner, "[", index, "]")
                            : absl::StrCat(owner, ".", field.name);
}

// Which of `columns` holds each field of a struct or a tuple. Throws a QueryError.
std::vector<int> MatchFields(const TypeDescriptor& type, const arrow::FieldVector& columns,
                             const std::string& place) {
  std::vector<int> matches;
  if (type.kind == Kind::kTuple) {
    if (columns.size() != type.fields.size()) {
      Fail({}, absl::StrCat(place, " has ", type.fields.size(), " elements, and there are ",
                            columns.size(), " columns"));
    }
    matches.resize(columns.size());
    std::ranges::iota(matches, 0);
    return matches;
  }
  std::vector<std::string_view> names;
  for (const auto& column : columns) names.push_back(column->name());
  for (const serde::FieldDescriptor& field : type.fields) {
    const bool exact = std::ranges::contains(names, field.name);
    const auto fits = [&](std::string_view name) {
      return exact ? name == field.name : absl::EqualsIgnoreCase(name, field.name);
    };
    const auto count = std::ranges::count_if(names, fits);
    if (count != 1) {
      Fail({}, absl::StrCat(place, ".", field.name,
                            count > 1 ? " has several columns" : " has no column", " of its name",
                            count > 1 ? "" : DidYouMean(field.name, names)));
    }
    matches.push_back(std::ranges::find_if(names, fits) - names.begin());
  }
  return matches;
}

// Whether a cast keeps what a value means. It still checks each value's range.
bool Converts(const arrow::DataType& from, const arrow::DataType& to) {
  const bool decimal = from.id() == arrow::Type::DECIMAL128;
  if (arrow::is_integer(to.id())) {
    return arrow::is_integer(from.id()) ||
           (decimal && static_cast<const arrow::DecimalType&>(from).scale() == 0);
  }
  if (arrow::is_floating(to.id())) return decimal || arrow::is_numeric(from.id());
  if (to.id() == arrow::Type::TIMESTAMP && from.id() == arrow::Type::DATE32) return true;
  return from.id() == to.id();
}

// The type to cast `given` to, so that it lies in memory as `type` does. `wanted` is the type that
// such records would give a table. Throws a QueryError.
TypeRef Conform(const TypeDescriptor& type, const TypeRef& wanted, const TypeRef& given,
                const std::string& place) {
  if (given->id() == arrow::Type::NA) return wanted;
  if (IsWrapper(type.kind) && !TimeScaleOf(type))
    return Conform(type.element(), wanted, given, place);
  if (type.kind == Kind::kString && given->id() == arrow::Type::BINARY) return given;
  if (!Converts(*given, *wanted)) {
    Fail({}, absl::StrCat(place, " is ", type.name, ", and its column is ", TypeName(*given),
                          "; change the field, or cast the column to ", TypeName(*wanted)));
  }
  if (wanted->num_fields() == 0) return wanted;
  if (!FieldsAreColumns(type)) {
    const TypeRef element =
        Conform(type.element(), wanted->field(0)->type(), given->field(0)->type(), place);
    if (type.kind != Kind::kMap) return arrow::list(element);
    return arrow::map(element->field(0)->type(), element->field(1)->type());
  }
  arrow::FieldVector fields = given->fields();
  const std::vector<int> matches = MatchFields(type, fields, place);
  for (size_t i = 0; i < matches.size(); ++i) {
    auto& field = fields[matches[i]];
    field = field->WithType(Conform(*type.fields[i].type, wanted->field(i)->type(), field->type(),
                                    PlaceOf(place, type.fields[i], i)));
  }
  return arrow::struct_(fields);
}

// Writes the values at one place in the records, from a column that conforms to them.
class GroupWriter {
 public:
  GroupWriter(const TypeDescriptor& type, const arrow::DataType& column, std::string place)
      : type_(type), place_(std::move(place)), scale_(TimeScaleOf(type)) {
    if (FieldsAreColumns(type)) {
      matches_ = MatchFields(type, column.fields(), place_);
      for (size_t i = 0; i < matches_.size(); ++i) {
        parts_.emplace_back(*type.fields[i].type, *column.field(matches_[i])->type(),
                            PlaceOf(place_, type.fields[i], i));
      }
    } else if (!type.fields.empty() && !scale_.has_value() && type.kind != Kind::kBytes) {
      parts_.emplace_back(type.element(), IsWrapper(type.kind) ? column : *column.field(0)->type(),
                          place_);
    }
  }

  // Writes whole records.
  void WriteFields(const std::vector<Column>& columns, RowIndexes rows, Encoder& out) const {
    for (size_t i = 0; i < parts_.size(); ++i) parts_[i].Write(columns[matches_[i]], rows, out);
  }

  // Writes one group. REQUIRES: 0 < rows.size() <= kGroupRows.
  void Write(const Column& column, RowIndexes rows, Encoder& out) const {
    if (type_.kind == Kind::kOptional) return Optionals(column, rows, out);
    if (IsWrapper(type_.kind) && !scale_.has_value()) return parts_[0].Write(column, rows, out);
    if (std::ranges::any_of(rows, [&](RowIndex row) { return column.IsNull(row); })) {
      Refuse("is null in some row; make it a std::optional, or leave such rows out");
    }
    if (scale_.has_value()) return Times(column, rows, out);
    if (type_.kind <= Kind::kDouble) return Numbers(column, rows, out);
    if (type_.kind <= Kind::kBytes) return Strings(column, rows, out);
    if (FieldsAreColumns(type_)) return WriteFields(column.children(), rows, out);
    Lists(column, rows, out);
  }

 private:
  [[noreturn]] void Refuse(std::string_view why) const {
    ThrowStatus(absl::FailedPreconditionError(absl::StrCat(place_, " ", why)));
  }

  // Writes `value(row)` for each row. The codec stores lengths and all integers alike.
  static void Integers(RowIndexes rows, absl::FunctionRef<int64_t(RowIndex)> value, Encoder& out) {
    PerRow<int64_t> values;
    PerRow<char*> addresses;
    for (size_t i = 0; i < rows.size(); ++i)
      addresses[i] = AddressOf(&(values[i] = value(rows[i])));
    out.Integers<int64_t>({addresses.data(), rows.size()});
  }

  void Numbers(const Column& column, RowIndexes rows, Encoder& out) const {
    PerRow<char*> addresses;
    for (size_t i = 0; i < rows.size(); ++i) {
      addresses[i] = AddressOf(column.data() + rows[i] * column.width());
    }
    out.Group(type_, {addresses.data(), rows.size()});
  }

  static void Strings(const Column& column, RowIndexes rows, Encoder& out) {
    PerRow<serde::internal::Run> runs;
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string_view bytes = column.Bytes(rows[i]);
      runs[i] = {AddressOf(bytes.data()), bytes.size()};
    }
    out.Bytes({runs.data(), rows.size()});
  }

  void Times(const Column& column, RowIndexes rows, Encoder& out) const {
    const auto count = [&](RowIndex row) -> int64_t {
      const std::optional<int64_t> units =
          scale_->is_days() ? column.Value<int32_t>(row)
                            : Rescale(column.Value<int64_t>(row), scale_->denominator,
                                      __int128{scale_->numerator} * kMicrosPerSecond);
      const int64_t sign = units.value_or(0) >> (8 * serde::IntegerBytes(scale_->integer) - 1);
      if (!units.has_value() || (sign != 0 && sign != -1))
        Refuse("cannot hold the time in some row");
      return *units;
    };
    Integers(rows, count, out);
    if (!scale_->has_fraction) return;
    const auto fraction = [&](RowIndex row) {
      const int64_t micros = column.Value<int64_t>(row) % kMicrosPerSecond;
      return (micros < 0 ? micros + kMicrosPerSecond : micros) * kQuarterNanosPerMicro;
    };
    Integers(rows, fraction, out);
  }

  void Optionals(const Column& column, RowIndexes rows, Encoder& out) const {
    Integers(rows, [&](RowIndex row) { return column.IsNull(row) ? 0 : 1; }, out);
    std::vector<RowIndex> present(rows.begin(), rows.end());
    std::erase_if(present, [&](RowIndex row) { return column.IsNull(row); });
    if (!present.empty()) parts_[0].Write(column, present, out);
  }

  void Lists(const Column& column, RowIndexes rows, Encoder& out) const {
    const uint64_t* offsets = column.offsets();
    const auto length = [&](RowIndex row) { return offsets[row + 1] - offsets[row]; };
    std::vector<RowIndex> elements;
    for (const RowIndex row : rows) {
      if (type_.kind == Kind::kArray && length(row) != type_.length) {
        Refuse(absl::StrCat("holds ", type_.length, " elements, and a row has ", length(row)));
      }
      for (uint64_t at = offsets[row]; at < offsets[row + 1]; ++at) elements.push_back(at);
    }
    if (type_.kind != Kind::kArray) Integers(rows, length, out);
    if (type_.kind == Kind::kArray && type_.length == 0) out.Empty();
    for (size_t done = 0; done < elements.size(); done += serde::kGroupRows) {
      parts_[0].Write(column.children()[0], RowIndexes(elements).subspan(done, serde::kGroupRows),
                      out);
    }
  }

  const TypeDescriptor& type_;
  std::string place_;
  std::optional<TimeScale> scale_;
  std::vector<int> matches_;
  std::vector<GroupWriter> parts_;
};

// What a whole record is made from.
TypeRef RowType(const TypeDescriptor& type, const arrow::Schema& schema) {
  return FieldsAreColumns(type) ? arrow::struct_(schema.fields()) : schema.field(0)->type();
}

class RowsToRecords final : public Operator {
 public:
  RowsToRecords(OperatorSetup& setup, const TypeDescriptor& type, std::unique_ptr<Batch> records)
      : Operator(setup),
        type_(type),
        writer_(type, *RowType(type, *DecodeSchema(spec_.parameters)), type.name),
        records_(std::move(records)) {
    inputs_[0]->PromiseReadOnly();
  }

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    return Pull(0, partition, [&](Batch& batch) -> absl::Status {
      Encode(TableBatch::From(batch));
      std::string_view bytes = bytes_.view();
      WEIR_ASSIGN_OR_RETURN(const serde::Block block, serde::ConsumeBlock(bytes));
      WEIR_RETURN_IF_ERROR(records_->Decode({&block, 1}, {}));
      return emit(*records_);
    });
  }

  void Encode(const TableBatch& rows) {
    bytes_.Clear();
    serde::internal::BeginBlock({.rows = rows.size(),
                                 .codec = serde::Codec::kReflective,
                                 .description = serde::internal::LayoutOf(type_).description},
                                bytes_);
    Encoder out(bytes_, 0, false);
    for (size_t done = 0; done < rows.size(); done += serde::kGroupRows) {
      const RowIndexes group = FirstRows(rows.size()).subspan(done, serde::kGroupRows);
      if (FieldsAreColumns(type_)) {
        writer_.WriteFields(rows.columns(), group, out);
      } else {
        writer_.Write(rows.column(0), group, out);
      }
    }
    const size_t size = out.Align();
    serde::internal::EndBlock(bytes_.data(), size);
  }

  const TypeDescriptor& type_;
  const GroupWriter writer_;
  const std::unique_ptr<Batch> records_;
  serde::ByteBuffer bytes_;
};

// Only the columns that the records take, cast to conform. Throws a QueryError.
TableNode Conformed(const TableNode& table, const TypeDescriptor& type) {
  const arrow::Schema& schema = *table.schema;
  const bool spread = FieldsAreColumns(type);
  if (!spread && schema.num_fields() != 1) {
    Fail({}, absl::StrCat(type.name, " takes one column, and there are ", schema.num_fields()));
  }
  const TypeRef whole = Conform(type, RowType(type, *OrFail({}, SchemaOfRecords(type))),
                                RowType(type, schema), type.name);
  std::vector<ExpressionRef> values;
  std::vector<std::string> names;
  for (const int column : spread ? MatchFields(type, schema.fields(), type.name) : std::vector{0}) {
    values.push_back(OrFail({}, Cast(ColumnRef(column, schema.field(column)->type()),
                                     spread ? whole->field(column)->type() : whole)));
    names.push_back(schema.field(column)->name());
  }
  return Project(absl::StrCat("Project the fields of ", type.name), table, values, names);
}

}  // namespace

absl::StatusOr<NodeRef> ToRecords(internal::Where where, const TableNode& table, RecordType type,
                                  FactoryId factory) {
  TableNode conformed;
  WEIR_RETURN_IF_ERROR(Catch("", [&] { conformed = Conformed(table, *type.descriptor); }));
  internal::NodeBuilder builder("ToDataset", where, factory, type);
  builder.Read(conformed.node);
  builder.node().op.parameters = EncodeSchema(*conformed.schema);
  builder.node().row_by_row = true;
  return builder.Finish();
}

std::unique_ptr<Operator> NewToRecords(OperatorSetup& setup, const TypeDescriptor& type,
                                       std::unique_ptr<Batch> records) {
  return std::make_unique<RowsToRecords>(setup, type, std::move(records));
}

}  // namespace weir::sql
