#include "engine/table/expression/cast.h"

#include <algorithm>
#include <cmath>

#include "engine/table/expression/calendar.h"
#include "engine/table/expression/function_table.h"

namespace weir::scalar {
namespace {

using arrow::Type;

// Each conversion here makes null of a value that it cannot convert.

Data Relabel(const Vector& values, const RowSet& rows, const TypeRef& to) {
  Data data = Expand(values, rows)->Copy();
  data->type = to;
  return data;
}

template <class Lambda>
Data Convert(const Vector& values, const RowSet& rows, const TypeRef& to, Lambda lambda) {
  return MapValues(to, rows, {&values, 1}, lambda);
}

template <class To, class From>
std::optional<To> Narrow(From value) {
  if (value < static_cast<Int128>(std::numeric_limits<To>::min()) ||
      value > static_cast<Int128>(std::numeric_limits<To>::max())) {
    return std::nullopt;
  }
  return static_cast<To>(value);
}

// In the steps that DuckDB takes, so that the last bit agrees.
template <class Floating>
Data DecimalToFloating(const Vector& values, const RowSet& rows, const TypeRef& to) {
  const Int128 unit = kPowersOfTen[DigitsOf(*values.type()).scale];
  const auto divisor = static_cast<Floating>(unit);
  return Convert(values, rows, to, [=](Int128 value) {
    constexpr int64_t kExact = int64_t{1} << std::numeric_limits<Floating>::digits;
    if (value <= kExact && value >= -kExact) {
      return static_cast<Floating>(static_cast<int64_t>(value)) / divisor;
    }
    const Int128 whole = value / unit;
    return static_cast<Floating>(whole) + static_cast<Floating>(value - whole * unit) / divisor;
  });
}

Data Rescale(const Vector& values, const RowSet& rows, const TypeRef& to) {
  const Digits from = DigitsOf(*values.type());
  const Digits digits = DigitsOf(*to);
  if (from.scale == digits.scale && from.precision <= digits.precision) {
    return Relabel(values, rows, to);
  }
  const Int128 factor = kPowersOfTen[std::abs(digits.scale - from.scale)];
  if (digits.scale >= from.scale) {
    const int room = digits.whole() + from.scale;
    return Convert(values, rows, to, [=](Int128 value) {
      return FitsPrecision(value, room) ? std::optional(value * factor) : std::nullopt;
    });
  }
  return Convert(values, rows, to, [=](Int128 value) {
    value = DivideRounding(value, factor);
    return FitsPrecision(value, digits.precision) ? std::optional(value) : std::nullopt;
  });
}

Data FromDecimal(const Vector& values, const RowSet& rows, const TypeRef& to) {
  if (IsDecimal(*to)) return Rescale(values, rows, to);
  if (to->id() == Type::DOUBLE) return DecimalToFloating<double>(values, rows, to);
  if (to->id() == Type::FLOAT) return DecimalToFloating<float>(values, rows, to);
  if (to->id() == Type::BOOL) return Convert(values, rows, to, [](Int128 x) { return x != 0; });
  const Vector whole{Rescale(values, rows, HugeintType())};
  return VisitInteger(*to, [&]<class T>(T) {
    return Convert(whole, rows, to, [](Int128 value) { return Narrow<T>(value); });
  });
}

Data FromBigint(const Vector& values, const RowSet& rows, const TypeRef& to) {
  switch (to->id()) {
    case Type::BOOL:
      return Convert(values, rows, to, [](int64_t value) { return value != 0; });
    case Type::FLOAT:
      return Convert(values, rows, to, [](int64_t value) -> float { return value; });
    case Type::DOUBLE:
      return Convert(values, rows, to, [](int64_t value) -> double { return value; });
    case Type::DECIMAL128: {
      const Digits digits = DigitsOf(*to);
      return Convert(values, rows, to, [=](int64_t value) {
        return FitsPrecision(value, digits.whole())
                   ? std::optional(value * kPowersOfTen[digits.scale])
                   : std::nullopt;
      });
    }
    default:
      return VisitInteger(*to, [&]<class T>(T) {
        return Convert(values, rows, to, [](int64_t value) { return Narrow<T>(value); });
      });
  }
}

Data FromDouble(const Vector& values, const RowSet& rows, const TypeRef& to) {
  if (to->id() == Type::BOOL) return Convert(values, rows, to, [](double x) { return x != 0; });
  if (to->id() == Type::FLOAT) {
    return Convert(values, rows, to, [](double value) {
      const auto narrow = static_cast<float>(value);
      return std::isinf(narrow) == std::isinf(value) ? std::optional(narrow) : std::nullopt;
    });
  }
  if (IsDecimal(*to)) {
    const Digits digits = DigitsOf(*to);
    const auto factor = static_cast<double>(kPowersOfTen[digits.scale]);
    const auto limit = static_cast<double>(kPowersOfTen[digits.precision]);
    return Convert(values, rows, to, [=](double value) -> std::optional<Int128> {
      value = std::round(value * factor);
      if (!(std::abs(value) < limit)) return std::nullopt;
      return std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : static_cast<Int128>(value);
    });
  }
  return VisitInteger(*to, [&]<class T>(T) {
    return Convert(values, rows, to, [](double value) -> std::optional<T> {
      using Limits = std::numeric_limits<T>;
      const double whole = std::rint(value);
      if (!(value >= Limits::min() && whole < static_cast<double>(Limits::max()) + 1)) return {};
      return static_cast<T>(whole);
    });
  });
}

// To whichever of BIGINT, HUGEINT and DOUBLE holds every value.
Data Widen(const Vector& values, const RowSet& rows) {
  if (values.type()->id() == Type::BOOL) {
    return Convert(values, rows, arrow::int64(), [](bool value) -> int64_t { return value; });
  }
  if (values.type()->id() == Type::FLOAT) {
    return Convert(values, rows, arrow::float64(), [](float value) -> double { return value; });
  }
  return VisitInteger(*values.type(), [&]<class T>(T) {
    using Wide = std::conditional_t<std::is_same_v<T, uint64_t>, Int128, int64_t>;
    return Convert(values, rows, TypeOf<Wide>(), [](T value) -> Wide { return value; });
  });
}

Data FromTimestamp(const Vector& values, const RowSet& rows, const TypeRef& to) {
  if (to->id() == Type::TIMESTAMP) return Relabel(values, rows, to);
  if (to->id() == Type::DATE32) {
    return Convert(values, rows, to, [](Timestamp at) -> int32_t { return ToMoment(at).days; });
  }
  return Convert(values, rows, to, [](Timestamp at) { return ToMoment(at).micros; });
}

Data ConvertFlat(const Vector& values, const RowSet& rows, const TypeRef& to) {
  if (values.type()->Equals(*to)) return Expand(values, rows);
  switch (values.type()->id()) {
    case Type::STRING:
      return ParseVector(values, rows, to);
    case Type::INT64:
      return FromBigint(values, rows, to);
    case Type::DOUBLE:
      return FromDouble(values, rows, to);
    case Type::DECIMAL128:
      return FromDecimal(values, rows, to);
    case Type::DATE32:
      return Convert(values, rows, to,
                     [](Date date) { return MakeTimestamp(ToMicros(ToMoment(date))); });
    case Type::TIMESTAMP:
      return FromTimestamp(values, rows, to);
    default:
      return ConvertFlat({Widen(values, rows)}, rows, to);
  }
}

// The field of `from` that fills a field of `to`.
std::optional<int> SourceField(const arrow::DataType& from, const arrow::DataType& to, int field) {
  if (IsUnnamed(from) || IsUnnamed(to)) return field;
  return FindField(from, to.field(field)->name());
}

Data CastStructs(const Vector& values, const RowSet& rows, const TypeRef& to, bool lenient) {
  const RowSet valid = values.Valid(rows);
  arrow::ArrayDataVector fields;
  for (int i = 0; i < to->num_fields(); ++i) {
    const TypeRef& type = to->field(i)->type();
    const std::optional<int> source = SourceField(*values.type(), *to, i);
    fields.push_back(
        source ? CastVector({FieldOf(*values.data, *source), values.constant}, valid, type, lenient)
               : MakeNulls(type, rows.batch_rows()));
  }
  return MakeData(to, valid, {}, std::move(fields));
}

Data CastLists(const Vector& values, const RowSet& rows, const TypeRef& to, bool lenient) {
  Data lists = Compact(values, rows);
  Data& elements = lists->child_data[0];
  const RowSet all = RowSet::All(elements->length);
  if (to->id() == Type::MAP) {
    // A key cannot be null, even for TRY_CAST.
    const TypeRef& entry = to->field(0)->type();
    elements =
        MakeData(entry, all, {},
                 {CastVector({FieldOf(*elements, 0)}, all, entry->field(0)->type()),
                  CastVector({FieldOf(*elements, 1)}, all, entry->field(1)->type(), lenient)});
  } else {
    elements = CastVector({elements}, all, to->field(0)->type(), lenient);
  }
  lists->type = to;
  return lists;
}

bool CanCastStruct(const arrow::DataType& from, const arrow::DataType& to);

bool CanCast(const arrow::DataType& from, const arrow::DataType& to) {
  if (IsNull(from) || to.id() == Type::STRING || from.Equals(to)) return true;
  const auto is_numeric = [](const arrow::DataType& type) {
    return IsNumber(type) || type.id() == Type::BOOL;
  };
  switch (from.id()) {
    case Type::STRING:
      return !IsNull(to) && !IsNested(to);
    case Type::DATE32:
      return to.id() == Type::TIMESTAMP;
    case Type::TIMESTAMP:
      return to.id() == Type::TIMESTAMP || to.id() == Type::DATE32 || to.id() == Type::TIME64;
    case Type::LIST:
    case Type::MAP:
      return to.id() == from.id() && CanCast(*from.field(0)->type(), *to.field(0)->type());
    case Type::STRUCT:
      return to.id() == Type::STRUCT && CanCastStruct(from, to);
    default:
      return is_numeric(from) && is_numeric(to);
  }
}

bool CanCastStruct(const arrow::DataType& from, const arrow::DataType& to) {
  if ((IsUnnamed(from) || IsUnnamed(to)) && from.num_fields() != to.num_fields()) return false;
  bool any = false;
  for (int i = 0; i < to.num_fields(); ++i) {
    const std::optional<int> source = SourceField(from, to, i);
    if (source && !CanCast(*from.field(*source)->type(), *to.field(i)->type())) return false;
    any |= source.has_value();
  }
  return any;
}

[[noreturn]] void FailToCast(const Vector& values, const RowSet& lost, const arrow::DataType& to) {
  int64_t first = -1;
  lost.ForEach([&](int64_t row) { first = first < 0 ? row : first; });
  const Vector texts{CastVector(values, lost, arrow::utf8())};
  const Text text = Reader<Text>(texts)[first];
  if (values.type()->id() == Type::STRING) {
    const Text form = to.id() == Type::DATE32      ? " (YYYY-MM-DD; strptime reads other forms)"
                      : to.id() == Type::TIMESTAMP ? " (YYYY-MM-DD HH:MM:SS; strptime reads others)"
                                                   : "";
    Fail("cannot cast ", Quote(text), " to ", TypeName(to), form,
         "; TRY_CAST gives NULL for such values");
  }
  Fail("cannot cast ", text, " to ", TypeName(to),
       ": it is out of range; use a wider type, or TRY_CAST to get NULL");
}

}  // namespace

void CheckCast(const arrow::DataType& from, const arrow::DataType& to) {
  if (!CanCast(from, to)) {
    Fail("a cast from ", TypeName(from), " to ", TypeName(to), " is not supported");
  }
}

bool CastMayFail(const arrow::DataType& from, const arrow::DataType& to) {
  if (IsNull(from) || to.id() == Type::STRING || from.id() == Type::TIMESTAMP || from.Equals(to)) {
    return false;
  }
  if (from.id() == Type::BOOL) return IsDecimal(to) && DigitsOf(to).whole() == 0;
  if (from.id() == Type::LIST) return CastMayFail(*from.field(0)->type(), *to.field(0)->type());
  if (!IsNumber(from)) return true;
  if (to.id() == Type::BOOL || to.id() == Type::DOUBLE) return false;
  if (IsFloating(from)) return true;
  if (to.id() == Type::FLOAT) return false;
  if (IsInteger(to)) return !IsInteger(from) || !IntegerFits(from, to);
  const bool rounds = DigitsOf(to).scale < DigitsOf(from).scale;
  return DigitsOf(to).whole() < DigitsOf(from).whole() + (rounds ? 1 : 0);
}

Data CastVector(const Vector& values, const RowSet& rows, const TypeRef& to, bool lenient) {
  const arrow::DataType& from = *values.type();
  if (from.Equals(*to)) return Expand(values, rows);
  if (IsNull(from) || rows.empty()) return MakeNulls(to, rows.batch_rows());
  if (to->id() == Type::STRING) return FormatVector(values, rows);
  if (from.id() == Type::STRUCT) return CastStructs(values, rows, to, lenient);
  if (IsNested(from)) return CastLists(values, rows, to, lenient);

  Vector result{ConvertFlat(values, rows, to)};
  if (!lenient && result.data->MayHaveNulls()) {
    const RowSet lost = values.Valid(rows) - result.Valid(rows);
    if (!lost.empty()) FailToCast(values, lost, *to);
  }
  return std::move(result.data);
}

}  // namespace weir::scalar
