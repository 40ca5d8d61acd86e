#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/builder_binary.h"
#include "arrow/array/builder_nested.h"
#include "arrow/array/builder_primitive.h"
#include "arrow/array/builder_time.h"
#include "arrow/util/utf8.h"
#include "engine/formats/arrow_status.h"
#include "engine/sql/records/record_types.h"
#include "engine/sql/records/records.h"
#include "engine/table/table_batch.h"
#include "serde/column.h"

namespace weir::sql {
namespace {

using serde::Kind;
using serde::TypeDescriptor;
using Stored = serde::internal::Column;

void Check(const arrow::Status& status) {
  if (!status.ok()) ThrowStatus(FromArrow(status));
}

// Appends the values at one place in the records to a builder.
class Appender {
 public:
  Appender(const TypeDescriptor& type, std::string place, arrow::ArrayBuilder& out)
      : type_(type), place_(std::move(place)), out_(out), scale_(TimeScaleOf(type)) {
    if (scale_.has_value()) return;
    for (size_t i = 0; i < type.fields.size(); ++i) {
      const auto& [name, field, locate, reset] = type.fields[i];
      parts_.emplace_back(*field, name.empty() ? place_ : absl::StrCat(place_, ".", name),
                          PartBuilder(i));
    }
  }

  void Append(Stored& in) const {
    if (scale_.has_value()) return Time(in.fields[0].fields[0]);
    switch (type_.kind) {
      case Kind::kBool:
        return Check(Out<arrow::BooleanBuilder>().Append(in.NextNumber() != 0));
      case Kind::kInt8:
        return Number<arrow::Int8Builder>(in.NextNumber());
      case Kind::kInt16:
        return Number<arrow::Int16Builder>(in.NextNumber());
      case Kind::kInt32:
        return Number<arrow::Int32Builder>(in.NextNumber());
      case Kind::kInt64:
        return Number<arrow::Int64Builder>(in.NextNumber());
      case Kind::kUint8:
        return Number<arrow::UInt8Builder>(in.NextNumber());
      case Kind::kUint16:
        return Number<arrow::UInt16Builder>(in.NextNumber());
      case Kind::kUint32:
        return Number<arrow::UInt32Builder>(in.NextNumber());
      case Kind::kUint64:
        return Number<arrow::UInt64Builder>(in.NextNumber());
      case Kind::kFloat:
        return Number<arrow::FloatBuilder>(
            std::bit_cast<float>(static_cast<uint32_t>(in.NextNumber())));
      case Kind::kDouble:
        return Number<arrow::DoubleBuilder>(std::bit_cast<double>(in.NextNumber()));
      case Kind::kString:
      case Kind::kBytes:
        return Bytes(in.NextString());
      case Kind::kArray:
        return Elements(type_.length, in);
      case Kind::kList:
      case Kind::kMap:
        return Elements(in.NextNumber(), in);
      case Kind::kOptional:
        return in.NextNumber() == 0 ? Check(out_.AppendNull()) : parts_[0].Append(in.fields[0]);
      case Kind::kStruct:
      case Kind::kTuple:
        Check(Out<arrow::StructBuilder>().Append());
        [[fallthrough]];
      default:
        for (size_t i = 0; i < parts_.size(); ++i) parts_[i].Append(in.fields[i]);
    }
  }

 private:
  template <typename Builder>
  Builder& Out() const {
    return static_cast<Builder&>(out_);
  }

  arrow::ArrayBuilder& PartBuilder(size_t index) const {
    if (FieldsAreColumns(type_)) return *Out<arrow::StructBuilder>().field_builder(index);
    if (type_.kind == Kind::kMap) return *Out<arrow::MapBuilder>().value_builder();
    const bool list = type_.kind == Kind::kArray || type_.kind == Kind::kList;
    return list ? *Out<arrow::ListBuilder>().value_builder() : out_;
  }

  template <typename Builder, typename Value>
  void Number(Value value) const {
    Check(Out<Builder>().Append(static_cast<Builder::value_type>(value)));
  }

  void Bytes(std::string_view bytes) const {
    if (type_.kind == Kind::kString && !arrow::util::ValidateUTF8(bytes)) {
      ThrowStatus(absl::FailedPreconditionError(absl::StrCat(
          place_, " is not UTF-8, as a VARCHAR must be; a std::vector<char> becomes a BLOB")));
    }
    Check(Out<arrow::BinaryBuilder>().Append(bytes));
  }

  void Elements(size_t count, Stored& in) const {
    Check(type_.kind == Kind::kMap ? Out<arrow::MapBuilder>().Append()
                                   : Out<arrow::ListBuilder>().Append());
    for (size_t i = 0; i < count; ++i) parts_[0].Append(in.fields[0]);
  }

  void Time(Stored& in) const {
    const auto count =
        static_cast<int64_t>((scale_->has_fraction ? in.fields[0] : in).NextNumber());
    if (scale_->is_days() && std::in_range<int32_t>(count))
      return Number<arrow::Date32Builder>(count);
    const int64_t fraction =
        scale_->has_fraction ? in.fields[1].NextNumber() / kQuarterNanosPerMicro : 0;
    std::optional<int64_t> micros =
        Rescale(count, __int128{scale_->numerator} * kMicrosPerSecond, scale_->denominator);
    if (!micros.has_value() || __builtin_add_overflow(*micros, fraction, &*micros)) {
      ThrowStatus(
          absl::OutOfRangeError(absl::StrCat(place_, " is a time too far off for a table")));
    }
    Number<arrow::TimestampBuilder>(*micros);
  }

  const TypeDescriptor& type_;
  std::string place_;
  arrow::ArrayBuilder& out_;
  std::optional<TimeScale> scale_;
  std::vector<Appender> parts_;
};

template <typename T>
T OrThrow(absl::StatusOr<T> result) {
  if (!result.ok()) ThrowStatus(result.status());
  return *std::move(result);
}

class RecordsToRows final : public Operator {
 public:
  RecordsToRows(OperatorSetup& setup, const TypeDescriptor& type)
      : Operator(setup),
        type_(type),
        schema_(OrThrow(SchemaOfRecords(type))),
        builder_(OrThrow(
            FromArrow(arrow::MakeBuilder(FieldsAreColumns(type) ? arrow::struct_(schema_->fields())
                                                                : schema_->field(0)->type())))),
        appender_(type, type.name, *builder_),
        rows_(schema_) {
    arrow::util::InitializeUTF8();
    inputs_[0]->PromiseReadOnly();
  }

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    return Pull(0, partition, [&](Batch& records) -> absl::Status {
      bytes_.Clear();
      records.Encode({.codec = serde::Codec::kReflective}, bytes_);
      std::string_view rest = bytes_.view();
      WEIR_ASSIGN_OR_RETURN(const serde::Block block, serde::ConsumeBlock(rest));
      serde::internal::Reader in(block.bytes, block.header_size);
      for (size_t done = 0; done < block.rows; done += serde::kGroupRows) {
        const size_t count = std::min(serde::kGroupRows, block.rows - done);
        Stored group;
        ReadGroup(type_, count, in, group);
        for (size_t i = 0; i < count; ++i) appender_.Append(group);
      }
      std::shared_ptr<arrow::ArrayData> values;
      WEIR_RETURN_IF_ERROR(FromArrow(builder_->FinishInternal(&values)));
      return rows_.Emit(
          FieldsAreColumns(type_) ? values->child_data : arrow::ArrayDataVector{values},
          values->length, emit);
    });
  }

  const TypeDescriptor& type_;
  const SchemaRef schema_;
  const std::unique_ptr<arrow::ArrayBuilder> builder_;
  const Appender appender_;
  serde::ByteBuffer bytes_;
  TableBatch rows_;
};

}  // namespace

absl::StatusOr<TableNode> FromRecords(internal::Where where, const NodeRef& records,
                                      FactoryId factory) {
  WEIR_ASSIGN_OR_RETURN(const SchemaRef schema, SchemaOfRecords(*records->type.descriptor));
  internal::NodeBuilder builder("ToTable", where, factory, TableType(*schema));
  builder.Read(records);
  builder.node().row_by_row = true;
  return TableNode{builder.Finish(), schema};
}

std::unique_ptr<Operator> NewFromRecords(OperatorSetup& setup, const TypeDescriptor& type) {
  return std::make_unique<RecordsToRows>(setup, type);
}

}  // namespace weir::sql
