#include "engine/table/expression/coercion.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "arrow/array/array_base.h"
#include "arrow/scalar.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/table/expression/function_table.h"

namespace weir::scalar {
namespace {

using arrow::Type;

bool LiteralFits(const Expression& value, const arrow::DataType& type) {
  if (!value.adaptable || !IsInteger(type)) return false;
  const std::optional<int64_t> number = ConstantInteger(value);
  return number && VisitInteger(type, [&]<class T>(T) { return std::in_range<T>(*number); });
}

TypeRef CommonInteger(const TypeRef& a, const TypeRef& b) {
  for (const TypeRef& type : {a, b, arrow::int16(), arrow::int32(), arrow::int64()}) {
    if (IntegerFits(*a, *type) && IntegerFits(*b, *type)) return type;
  }
  return HugeintType();
}

TypeRef CommonNumber(const TypeRef& a, const TypeRef& b) {
  if (a->id() == Type::DOUBLE || b->id() == Type::DOUBLE) return arrow::float64();
  if (a->id() == Type::FLOAT || b->id() == Type::FLOAT) return arrow::float32();
  if (IsInteger(*a) && IsInteger(*b)) return CommonInteger(a, b);
  const Digits x = DigitsOf(*a);
  const Digits y = DigitsOf(*b);
  const int scale = std::max(x.scale, y.scale);
  return arrow::decimal128(std::min(std::max(x.whole(), y.whole()) + scale, kMaxPrecision), scale);
}

// Fields are matched by name, or by position if one side has no names.
TypeRef CommonStruct(const arrow::DataType& a, const arrow::DataType& b, Unify purpose) {
  if (IsUnnamed(a) && !IsUnnamed(b)) return CommonStruct(b, a, purpose);
  if (IsUnnamed(b) && a.num_fields() != b.num_fields()) return nullptr;
  arrow::FieldVector fields = a.fields();
  for (int i = 0; i < b.num_fields(); ++i) {
    const std::optional<int> match = IsUnnamed(b) ? i : FindField(a, b.field(i)->name());
    if (!match) {
      fields.push_back(b.field(i));
      continue;
    }
    const TypeRef type = FindCommonType(a.field(*match)->type(), b.field(i)->type(), purpose);
    if (type == nullptr) return nullptr;
    fields[*match] = arrow::field(a.field(*match)->name(), type);
  }
  return arrow::struct_(fields);
}

TypeRef CommonNested(const arrow::DataType& a, const arrow::DataType& b, Unify purpose) {
  if (a.id() == Type::STRUCT) return CommonStruct(a, b, purpose);
  const TypeRef element = FindCommonType(a.field(0)->type(), b.field(0)->type(), purpose);
  if (element == nullptr) return nullptr;
  if (a.id() == Type::LIST) return arrow::list(element);
  return arrow::map(element->field(0)->type(), element->field(1)->type());
}

// Returns how many of `values` have a common type, and that type.
std::pair<size_t, TypeRef> Combine(Arguments values, Unify purpose) {
  if (values.empty()) return {0, arrow::null()};
  TypeRef type = values[0]->type;
  const Expression* literal = values[0].get();  // Null once the type is no longer one value's.
  for (size_t i = 1; i < values.size(); ++i) {
    const Expression& next = *values[i];
    if (literal != nullptr && IsStringLiteral(*literal)) {
      if (IsStringLiteral(next)) continue;
      if (!IsNull(*next.type)) type = next.type;
    } else if (IsStringLiteral(next)) {
      if (IsNull(*type)) type = next.type;
    } else if (literal != nullptr && !next.adaptable && LiteralFits(*literal, *next.type)) {
      type = next.type;
    } else if (!LiteralFits(next, *type)) {
      TypeRef common = FindCommonType(type, next.type, purpose);
      if (common == nullptr) return {i, type};
      type = std::move(common);
    }
    literal = nullptr;
  }
  return {values.size(), type};
}

}  // namespace

const TypeRef& HugeintType() {
  static const auto& type = *new TypeRef(arrow::decimal128(kMaxPrecision, 0));
  return type;
}

const TypeRef& TimeType() {
  static const auto& type = *new TypeRef(arrow::time64(arrow::TimeUnit::MICRO));
  return type;
}

const TypeRef& TimestampType() {
  static const auto& type = *new TypeRef(arrow::timestamp(arrow::TimeUnit::MICRO));
  return type;
}

const TypeRef& ZonedTimestampType() {
  static const auto& type = *new TypeRef(arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"));
  return type;
}

bool IsNull(const arrow::DataType& type) { return type.id() == Type::NA; }
bool IsInteger(const arrow::DataType& type) { return arrow::is_integer(type.id()); }
bool IsSigned(const arrow::DataType& type) { return arrow::is_signed_integer(type.id()); }
bool IsHugeint(const arrow::DataType& type) { return type.Equals(*HugeintType()); }
bool IsDecimal(const arrow::DataType& type) { return type.id() == Type::DECIMAL128; }
bool IsExact(const arrow::DataType& type) { return IsInteger(type) || IsDecimal(type); }
bool IsFloating(const arrow::DataType& type) { return arrow::is_floating(type.id()); }
bool IsNumber(const arrow::DataType& type) { return IsExact(type) || IsFloating(type); }
bool IsNested(const arrow::DataType& type) { return arrow::is_nested(type.id()); }

bool IsZoned(const arrow::DataType& type) {
  return type.id() == Type::TIMESTAMP &&
         !static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

bool IsUnnamed(const arrow::DataType& structure) {
  return structure.num_fields() > 0 && structure.field(0)->name().empty();
}

std::optional<int> FindField(const arrow::DataType& structure, Text name) {
  std::optional<int> found;
  for (int i = 0; i < structure.num_fields(); ++i) {
    if (structure.field(i)->name() == name) return i;
    if (!found && absl::EqualsIgnoreCase(structure.field(i)->name(), name)) found = i;
  }
  return found;
}

Digits DigitsOf(const arrow::DataType& type) {
  if (IsDecimal(type)) {
    const auto& decimal = static_cast<const arrow::Decimal128Type&>(type);
    return {decimal.precision(), decimal.scale()};
  }
  return {VisitInteger(type, []<class T>(T) { return std::numeric_limits<T>::digits10 + 1; }), 0};
}

bool IntegerFits(const arrow::DataType& from, const arrow::DataType& to) {
  if (IsSigned(from) == IsSigned(to)) return from.byte_width() <= to.byte_width();
  return IsSigned(to) && from.byte_width() < to.byte_width();
}

std::vector<TypeRef> TypesOf(Arguments arguments) {
  std::vector<TypeRef> types;
  for (const ExpressionRef& argument : arguments) types.push_back(argument->type);
  return types;
}

bool IsStringLiteral(const Expression& value) {
  return value.adaptable && value.type->id() == Type::STRING;
}

std::optional<Text> ConstantText(const Expression& value) {
  if (!value.literal || !value.literal->is_valid || value.type->id() != Type::STRING) return {};
  return static_cast<const arrow::StringScalar&>(*value.literal).view();
}

std::optional<int64_t> ConstantInteger(const Expression& value) {
  if (!value.literal || !value.literal->is_valid || !IsInteger(*value.type)) return {};
  const Text bytes =
      static_cast<const arrow::internal::PrimitiveScalarBase&>(*value.literal).view();
  return VisitInteger(*value.type, [&]<class T>(T) -> std::optional<int64_t> {
    const T number = serde::internal::Load<T>(bytes.data());
    if (!std::in_range<int64_t>(number)) return std::nullopt;
    return number;
  });
}

std::vector<std::string> ConstantTexts(const Expression& value) {
  if (const std::optional<Text> text = ConstantText(value)) return {std::string(*text)};
  if (!value.literal || !value.literal->is_valid || !value.type->Equals(TypeOf<TextListWriter>())) {
    return {};
  }
  const arrow::ArrayData& list = *static_cast<arrow::ListScalar&>(*value.literal).value->data();
  std::vector<std::string> texts;
  for (int64_t i = 0; i < list.length; ++i) texts.emplace_back(Reader<Text>(list)[i]);
  return texts;
}

std::optional<int> ImplicitCastCost(const ExpressionRef& value, const TypeRef& type) {
  const arrow::DataType& from = *value->type;
  if (from.Equals(*type)) return 0;
  if (IsNull(from) || LiteralFits(*value, *type)) return 1;
  if (IsStringLiteral(*value)) {
    if (IsNested(*type)) return std::nullopt;
    const ExpressionRef converted = MakeCast(value, type, /*lenient=*/true);
    return converted->literal == nullptr || converted->literal->is_valid ? 10 : kFailingCost;
  }
  if (IsInteger(from) && IsInteger(*type) && IntegerFits(from, *type)) return 1;
  if (IsInteger(from) && IsDecimal(*type)) return 2;
  if (IsNumber(from) && type->id() == Type::DOUBLE) return 3;
  if (IsExact(from) && type->id() == Type::FLOAT) return 4;
  if (from.id() == Type::DATE32 && type->id() == Type::TIMESTAMP) return 2;
  if (from.id() == Type::TIMESTAMP && IsZoned(*type)) return 1;
  if (from.id() == Type::LIST && type->id() == Type::LIST) {
    return ImplicitCastCost(ColumnRef(0, from.field(0)->type()), type->field(0)->type());
  }
  return std::nullopt;
}

TypeRef FindCommonType(const TypeRef& a, const TypeRef& b, Unify purpose) {
  if (IsNull(*b) || a->Equals(*b)) return a;
  if (IsNull(*a)) return b;
  if (IsNumber(*a) && IsNumber(*b)) return CommonNumber(a, b);
  if (a->id() == b->id() && IsNested(*a)) return CommonNested(*a, *b, purpose);
  const bool compared = purpose == Unify::kToCompare;
  const auto yields = [&](const arrow::DataType& from, const arrow::DataType& to) {
    switch (from.id()) {
      case Type::BOOL:
        return IsInteger(to) || IsHugeint(to) || (compared && IsNumber(to));
      case Type::DATE32:
        return to.id() == Type::TIMESTAMP;
      case Type::TIMESTAMP:
        return IsZoned(to);
      case Type::STRING:
        return compared && !IsNested(to);
      default:
        return false;
    }
  };
  if (yields(*a, *b)) return b;
  return yields(*b, *a) ? a : nullptr;
}

TypeRef FindCommonType(Arguments values, Unify purpose) {
  auto [count, type] = Combine(values, purpose);
  return count == values.size() ? type : nullptr;
}

TypeRef RequireCommonType(Arguments values, Unify purpose) {
  auto [count, type] = Combine(values, purpose);
  if (count < values.size()) {
    Fail(purpose == Unify::kToCompare ? "cannot compare " : "cannot mix ", TypeName(*type),
         " with ", TypeName(*values[count]->type), "; CAST one of them");
  }
  return type;
}

}  // namespace weir::scalar
