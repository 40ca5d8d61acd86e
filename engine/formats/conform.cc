#include "engine/formats/conform.h"

#include <compare>
#include <cstring>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/data.h"
#include "arrow/buffer.h"
#include "arrow/compute/cast.h"
#include "arrow/datum.h"
#include "arrow/extension_type.h"
#include "arrow/scalar.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/formats/arrow_status.h"

namespace weir {
namespace {

using arrow::Type;
using DataRef = std::shared_ptr<arrow::ArrayData>;

// Arrow has no cast for this.
absl::StatusOr<DataRef> DurationsToIntervals(const arrow::ArrayData& column) {
  using Interval = arrow::MonthDayNanoIntervalType::MonthDayNanos;
  constexpr int64_t kNanosPerUnit[] = {1'000'000'000, 1'000'000, 1000, 1};
  const int64_t unit = kNanosPerUnit[static_cast<const arrow::DurationType&>(*column.type).unit()];
  std::vector<Interval> intervals(column.offset + column.length);
  for (int64_t row = 0; row < column.length; ++row) {
    if (column.IsValid(row) &&
        __builtin_mul_overflow(column.GetValues<int64_t>(1)[row], unit,
                               &intervals[column.offset + row].nanoseconds)) {
      return absl::OutOfRangeError("a duration is longer than 292 years");
    }
  }
  return arrow::ArrayData::Make(
      arrow::month_day_nano_interval(), column.length,
      {column.buffers[0], arrow::Buffer::FromVector(std::move(intervals))}, column.null_count,
      column.offset);
}

template <typename T>
std::partial_ordering CompareAs(std::string_view a, std::string_view b) {
  T left;
  T right;
  std::memcpy(&left, a.data(), sizeof(T));
  std::memcpy(&right, b.data(), sizeof(T));
  return left <=> right;
}

std::partial_ordering Compare(std::shared_ptr<arrow::Scalar> bound, const arrow::Scalar& value) {
  constexpr auto kUnknown = std::partial_ordering::unordered;
  const Type::type id = value.type->id();
  if (!bound->type->Equals(*value.type)) {
    // Only these casts keep the order.
    const Type::type had = CanonicalType(bound->type)->id();
    if (had != id && !(arrow::is_integer(had) && arrow::is_integer(id))) return kUnknown;
    const arrow::Result<arrow::Datum> cast = arrow::compute::Cast(bound, value.type);
    if (!cast.ok()) return kUnknown;
    bound = cast->scalar();
  }
  const auto* left = dynamic_cast<const arrow::internal::PrimitiveScalarBase*>(bound.get());
  const auto* right = dynamic_cast<const arrow::internal::PrimitiveScalarBase*>(&value);
  if (left == nullptr || right == nullptr || !bound->is_valid) return kUnknown;
  const std::string_view a = left->view();
  const std::string_view b = right->view();
  if (id == Type::STRING || id == Type::BINARY) return a <=> b;
  if (id == Type::FLOAT) return CompareAs<float>(a, b);
  if (id == Type::DOUBLE) return CompareAs<double>(a, b);
  if (id == Type::DECIMAL128) return CompareAs<__int128>(a, b);
  if (id == Type::INTERVAL_MONTH_DAY_NANO) return kUnknown;
  const bool is_signed = !arrow::is_unsigned_integer(id);
  switch (a.size()) {
    case 1:
      return is_signed ? CompareAs<int8_t>(a, b) : CompareAs<uint8_t>(a, b);
    case 2:
      return is_signed ? CompareAs<int16_t>(a, b) : CompareAs<uint16_t>(a, b);
    case 4:
      return is_signed ? CompareAs<int32_t>(a, b) : CompareAs<uint32_t>(a, b);
    default:
      return is_signed ? CompareAs<int64_t>(a, b) : CompareAs<uint64_t>(a, b);
  }
}

}  // namespace

TypeRef CanonicalType(const TypeRef& type) {
  const Type::type id = type->id();
  if (arrow::is_decimal(id)) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(*type);
    const int scale = std::clamp(decimal.scale(), 0, 38);
    return arrow::decimal128(
        std::clamp(decimal.precision() - decimal.scale() + scale, std::max(scale, 1), 38), scale);
  }
  if (id == Type::MAP) {
    const auto& map = static_cast<const arrow::MapType&>(*type);
    return arrow::map(CanonicalType(map.key_type()), CanonicalType(map.item_type()));
  }
  if (arrow::is_list(id)) return arrow::list(CanonicalType(type->field(0)->type()));
  switch (id) {
    case Type::STRUCT: {
      arrow::FieldVector fields;
      for (const auto& field : type->fields()) {
        fields.push_back(arrow::field(field->name(), CanonicalType(field->type())));
      }
      return arrow::struct_(fields);
    }
    case Type::DICTIONARY:
      return CanonicalType(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case Type::EXTENSION:
      return CanonicalType(static_cast<const arrow::ExtensionType&>(*type).storage_type());
    case Type::TIMESTAMP:
      return arrow::timestamp(
          arrow::TimeUnit::MICRO,
          static_cast<const arrow::TimestampType&>(*type).timezone().empty() ? "" : "UTC");
    case Type::TIME32:
    case Type::TIME64:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case Type::DATE32:
    case Type::DATE64:
      return arrow::date32();
    case Type::DURATION:
    case Type::INTERVAL_MONTH_DAY_NANO:
      return arrow::month_day_nano_interval();
    case Type::HALF_FLOAT:
      return arrow::float32();
    case Type::STRING:
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return arrow::utf8();
    default:
      return arrow::is_numeric(id) || id == Type::BOOL || id == Type::NA ? type : arrow::binary();
  }
}

TypeRef MergeTypes(const TypeRef& a, const TypeRef& b) {
  if (a->Equals(*b)) return a;
  // Arrow's own merge refuses these, or gives a type that its cast then finds too narrow.
  for (const auto& [one, other] : {std::pair(a, b), std::pair(b, a)}) {
    constexpr int kIntegerDigits = 20;
    if (one->id() == Type::DATE32 && other->Equals(arrow::timestamp(arrow::TimeUnit::MICRO)))
      return other;
    if (arrow::is_signed_integer(one->id()) && other->id() == Type::UINT64)
      return arrow::decimal128(kIntegerDigits, 0);
    if (arrow::is_integer(one->id()) && other->id() == Type::DECIMAL128) {
      const auto& decimal = static_cast<const arrow::Decimal128Type&>(*other);
      const int precision = std::max(decimal.precision(), kIntegerDigits + decimal.scale());
      return precision > 38 ? nullptr : arrow::decimal128(precision, decimal.scale());
    }
  }
  const auto merged =
      arrow::field("", a)->MergeWith(arrow::field("", b), arrow::Field::MergeOptions::Permissive());
  return merged.ok() ? CanonicalType((*merged)->type()) : nullptr;
}

absl::StatusOr<DataRef> Conform(DataRef column, const TypeRef& type, bool may_truncate) {
  if (column->type->Equals(*type)) return column;
  if (column->type->id() == Type::DURATION && type->id() == Type::INTERVAL_MONTH_DAY_NANO) {
    return DurationsToIntervals(*column);
  }
  arrow::compute::CastOptions options = arrow::compute::CastOptions::Safe(type);
  options.allow_time_truncate = may_truncate;
  const arrow::Result<arrow::Datum> cast = arrow::compute::Cast(column, options);
  if (cast.ok()) return cast->array();
  const std::string& cause = cast.status().message();
  return absl::OutOfRangeError(absl::StrCat(
      "cannot read ", column->type->ToString(), " as ", TypeName(*type), ": ", cause,
      cause.contains("[ns") ? "; pass truncate_nanoseconds => true to keep microseconds" : ""));
}

std::vector<std::string> UniqueNames(std::vector<std::string> names) {
  std::set<std::string> given;
  for (const std::string& name : names) given.insert(absl::AsciiStrToLower(name));
  std::set<std::string> taken;
  for (std::string& name : names) {
    if (taken.insert(absl::AsciiStrToLower(name)).second) continue;
    const std::string stem = name;
    for (int number = 1; !given.insert(absl::AsciiStrToLower(name)).second; ++number) {
      name = absl::StrCat(stem, "_", number);
    }
  }
  return names;
}

SchemaRef WithUniqueNames(const arrow::Schema& schema) {
  arrow::FieldVector fields;
  for (std::string& name : UniqueNames(schema.field_names())) {
    fields.push_back(arrow::field(std::move(name), schema.field(fields.size())->type()));
  }
  return arrow::schema(std::move(fields));
}

int FindColumn(const arrow::Schema& schema, const std::string& name) {
  if (const int exact = schema.GetFieldIndex(name); exact >= 0) return exact;
  for (int i = 0; i < schema.num_fields(); ++i) {
    if (absl::EqualsIgnoreCase(schema.field(i)->name(), name)) return i;
  }
  return -1;
}

bool MayPass(const ScanHint& hint, const std::shared_ptr<arrow::Scalar>& least,
             const std::shared_ptr<arrow::Scalar>& most) {
  const std::partial_ordering low = Compare(least, *hint.value);
  const std::partial_ordering high = Compare(most, *hint.value);
  if (low == std::partial_ordering::unordered || high == std::partial_ordering::unordered)
    return true;
  // Bounds leave out NaN, which is greater than every number.
  const bool may_hold_nan = arrow::is_floating(hint.value->type->id());
  switch (hint.test) {
    case ScanHint::Test::kEqual:
      return low <= 0 && high >= 0;
    case ScanHint::Test::kNotEqual:
      return may_hold_nan || low != 0 || high != 0;
    case ScanHint::Test::kLess:
      return low < 0;
    case ScanHint::Test::kAtMost:
      return low <= 0;
    case ScanHint::Test::kGreater:
      return may_hold_nan || high > 0;
    case ScanHint::Test::kAtLeast:
      return may_hold_nan || high >= 0;
  }
  return true;
}

}  // namespace weir
