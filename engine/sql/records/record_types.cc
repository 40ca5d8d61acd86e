#include "engine/sql/records/record_types.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "serde/status.h"

namespace weir::sql {
namespace {

using serde::Kind;
using serde::TypeDescriptor;

// Integers and floats, in the order of their kinds.
TypeRef NumberType(Kind kind) {
  const TypeRef types[] = {arrow::boolean(), arrow::int8(),    arrow::int16(),  arrow::int32(),
                           arrow::int64(),   arrow::uint8(),   arrow::uint16(), arrow::uint32(),
                           arrow::uint64(),  arrow::float32(), arrow::float64()};
  return types[std::to_underlying(kind) - std::to_underlying(Kind::kBool)];
}

class Translator {
 public:
  absl::StatusOr<TypeRef> Translate(const TypeDescriptor& type, const std::string& place) {
    if (std::ranges::contains(open_, &type)) return Refuse(place, "contains its own type");
    open_.push_back(&type);
    absl::StatusOr<TypeRef> translated = ByKind(type, place);
    open_.pop_back();
    return translated;
  }

 private:
  static absl::Status Refuse(std::string_view place, std::string_view why) {
    return absl::UnimplementedError(absl::StrCat(place, " ", why, ", which a table cannot hold"));
  }

  absl::StatusOr<TypeRef> ByKind(const TypeDescriptor& type, const std::string& place) {
    if (type.kind <= Kind::kDouble) return NumberType(type.kind);
    if (const std::optional<TimeScale> scale = TimeScaleOf(type)) {
      return scale->is_days() ? arrow::date32() : arrow::timestamp(arrow::TimeUnit::MICRO);
    }
    switch (type.kind) {
      case Kind::kString:
        return arrow::utf8();
      case Kind::kBytes:
        return arrow::binary();
      case Kind::kStruct:
      case Kind::kTuple:
        return Struct(type, place);
      case Kind::kArray:
      case Kind::kList:
      case Kind::kMap: {
        WEIR_ASSIGN_OR_RETURN(const TypeRef element, Translate(type.element(), place));
        if (type.kind != Kind::kMap) return arrow::list(element);
        if (type.element().element().kind == Kind::kOptional)
          return Refuse(place, "has optional keys");
        return arrow::map(element->field(0)->type(), element->field(1)->type());
      }
      case Kind::kOptional:
        if (type.element().kind == Kind::kOptional) return Refuse(place, "is optional twice");
        return Translate(type.element(), place);
      case Kind::kCustom:
      case Kind::kLabelled:
        return Translate(type.element(), place);
      default:
        return Refuse(place, absl::StrCat("is a ", type.name));
    }
  }

  absl::StatusOr<TypeRef> Struct(const TypeDescriptor& type, const std::string& place) {
    if (type.fields.empty()) return Refuse(place, "has no field");
    arrow::FieldVector fields;
    for (const serde::FieldDescriptor& field : type.fields) {
      std::string name = field.name;
      if (type.kind == Kind::kTuple) {
        name = type.fields.size() != 2 ? absl::StrCat("col", fields.size())
               : fields.empty()        ? "first"
                                       : "second";
      }
      WEIR_ASSIGN_OR_RETURN(TypeRef part, Translate(*field.type, absl::StrCat(place, ".", name)));
      fields.push_back(arrow::field(name, std::move(part)));
    }
    return arrow::struct_(fields);
  }

  std::vector<const TypeDescriptor*> open_;
};

}  // namespace

absl::StatusOr<SchemaRef> SchemaOfRecords(const TypeDescriptor& type) {
  WEIR_ASSIGN_OR_RETURN(const TypeRef whole, Translator().Translate(type, type.name));
  return arrow::schema(FieldsAreColumns(type) ? whole->fields()
                                              : arrow::FieldVector{arrow::field("value", whole)});
}

std::optional<TimeScale> TimeScaleOf(const TypeDescriptor& type) {
  if (type.kind != Kind::kLabelled || type.label != "Unix time") return std::nullopt;
  const TypeDescriptor& duration = type.element();
  if (duration.label == "absl::Duration") return TimeScale{.has_fraction = true};
  TimeScale scale = {.integer = duration.element().kind};
  const bool known =
      std::sscanf(duration.label.c_str(), "duration of %" SCNd64 "/%" SCNd64,  // NOLINT
                  &scale.numerator, &scale.denominator) == 2;
  return known && serde::IsSigned(scale.integer) ? std::optional(scale) : std::nullopt;
}

std::optional<int64_t> Rescale(int64_t value, __int128 numerator, __int128 denominator) {
  __int128 product = 0;
  if (__builtin_mul_overflow(__int128{value}, numerator, &product)) return std::nullopt;
  const __int128 result = product / denominator - (product % denominator < 0 ? 1 : 0);
  return result == static_cast<int64_t>(result) ? std::optional<int64_t>(result) : std::nullopt;
}

}  // namespace weir::sql
