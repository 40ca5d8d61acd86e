// The operators on numbers.

#include <algorithm>
#include <cmath>

#include "engine/table/expression/function_table.h"
#include "engine/table/expression/number_text.h"

namespace weir::scalar {
namespace {

// DuckDB keeps a decimal of up to this precision in 64 bits, and does not widen a result past them.
constexpr int kShortPrecision = 18;

[[noreturn, gnu::cold]] void Overflow(const Frame& frame, Int128 a, Text sign, Int128 b) {
  const auto show = [&](Int128 value, int argument) {
    return DecimalToString(value, DigitsOf(*frame.arguments[argument].type()).scale);
  };
  Fail(show(a, 0), " ", sign, " ", show(b, 1), " overflows ", TypeName(*frame.type),
       "; cast an operand to a wider type");
}

bool IsWhole(const arrow::DataType& type) { return IsInteger(type) || IsHugeint(type); }

// The type in which two numbers meet, or null if they are not numbers.
TypeRef OperandType(Arguments operands) {
  if (operands.size() != 2) return nullptr;
  const arrow::DataType& a = *operands[0]->type;
  const arrow::DataType& b = *operands[1]->type;
  if (IsNull(a) && IsNull(b)) return arrow::int64();
  const auto is_spelt = [](const ExpressionRef& operand) { return IsStringLiteral(*operand); };
  for (const ExpressionRef& operand : operands) {
    if (!IsNumber(*operand->type) && !IsNull(*operand->type) && !is_spelt(operand)) return nullptr;
  }
  if (std::ranges::any_of(operands, is_spelt)) return arrow::float64();
  const TypeRef type = FindCommonType(operands, Unify::kToMerge);
  const bool third = IsInteger(*type) && !type->Equals(a) && !type->Equals(b);
  return third ? arrow::int64() : type;
}

Signature Uniform(const TypeRef& type) { return {{type, type}, type}; }

Binder BindWhere(bool (*suits)(const arrow::DataType&)) {
  return [suits](Arguments operands) -> std::optional<Signature> {
    const TypeRef type = OperandType(operands);
    if (type == nullptr || !suits(*type)) return std::nullopt;
    return Uniform(type);
  };
}

std::pair<Digits, Digits> OperandDigits(Arguments operands, const arrow::DataType& common) {
  const auto of = [&](const ExpressionRef& operand) {
    return DigitsOf(IsNull(*operand->type) ? common : *operand->type);
  };
  return {of(operands[0]), of(operands[1])};
}

std::optional<Signature> BindSum(Arguments operands) {
  const TypeRef type = OperandType(operands);
  if (type == nullptr || !IsExact(*type)) return std::nullopt;
  if (IsWhole(*type)) return Uniform(type);
  const auto [a, b] = OperandDigits(operands, *type);
  const int scale = std::max(a.scale, b.scale);
  const bool is_short = std::max(a.precision, b.precision) <= kShortPrecision;
  return Uniform(arrow::decimal128(std::min(std::max(a.whole(), b.whole()) + scale + 1,
                                            is_short ? kShortPrecision : kMaxPrecision),
                                   scale));
}

std::optional<Signature> BindProduct(Arguments operands) {
  const TypeRef type = OperandType(operands);
  if (type == nullptr || !IsExact(*type)) return std::nullopt;
  if (IsWhole(*type)) return Uniform(type);
  const auto [a, b] = OperandDigits(operands, *type);
  const int scale = a.scale + b.scale;
  if (scale > kMaxPrecision) {
    Fail("this product needs ", scale, " decimal places, and a DECIMAL has at most ", kMaxPrecision,
         "; cast an operand to DOUBLE, or to fewer places");
  }
  const bool is_short =
      std::max(a.precision, b.precision) <= kShortPrecision && scale < kShortPrecision;
  return Signature{
      {arrow::decimal128(a.precision, a.scale), arrow::decimal128(b.precision, b.scale)},
      arrow::decimal128(
          std::min(a.precision + b.precision, is_short ? kShortPrecision : kMaxPrecision), scale)};
}

// Whether no decimal holds both operands.
bool TooWide(Arguments operands, const arrow::DataType& common) {
  if (!IsDecimal(common)) return false;
  const auto [a, b] = OperandDigits(operands, common);
  return std::max(a.whole(), b.whole()) + std::max(a.scale, b.scale) > kMaxPrecision;
}

std::optional<Signature> BindRemainder(Arguments operands) {
  const TypeRef type = OperandType(operands);
  if (type == nullptr || !IsExact(*type) || TooWide(operands, *type)) return std::nullopt;
  return Uniform(type);
}

// In FLOAT if that is where the operands meet, and otherwise in DOUBLE.
Binder BindFloating(bool (*suits)(Arguments, const arrow::DataType&)) {
  return [suits](Arguments operands) -> std::optional<Signature> {
    const TypeRef type = OperandType(operands);
    if (type == nullptr || !suits(operands, *type)) return std::nullopt;
    return Uniform(IsFloating(*type) ? type : arrow::float64());
  };
}

template <class Operation>
Data RunFloating(const Frame& frame) {
  if (frame.type->id() == arrow::Type::FLOAT) {
    return MapValues(frame, [](float a, float b) { return Operation()(a, b); });
  }
  return MapValues(frame, [](double a, double b) { return Operation()(a, b); });
}

// Each Apply() returns whether it overflowed.
struct Plus {
  static constexpr Text kSign = "+";
  static bool Apply(auto a, auto b, auto& result) { return __builtin_add_overflow(a, b, &result); }
};
struct Minus {
  static constexpr Text kSign = "-";
  static bool Apply(auto a, auto b, auto& result) { return __builtin_sub_overflow(a, b, &result); }
};
struct Times {
  static constexpr Text kSign = "*";
  static bool Apply(auto a, auto b, auto& result) { return __builtin_mul_overflow(a, b, &result); }
  static bool Apply(Int128 a, Int128 b, Int128& result) {
    if (!FitsInt64(a) || !FitsInt64(b)) return __builtin_mul_overflow(a, b, &result);
    result = Int128{static_cast<int64_t>(a)} * static_cast<int64_t>(b);
    return false;
  }
};

template <class Operation>
Data RunChecked(const Frame& frame) {
  if (IsDecimal(*frame.type)) {
    const Int128 limit = kPowersOfTen[DigitsOf(*frame.type).precision];
    return MapValues(frame, [&frame, limit](Int128 a, Int128 b) {
      Int128 result;
      if (Operation::Apply(a, b, result) || result >= limit || result <= -limit) {
        Overflow(frame, a, Operation::kSign, b);
      }
      return result;
    });
  }
  return VisitInteger(*frame.type, [&]<class T>(T) {
    return MapValues(frame, [&frame](T a, T b) {
      T result;
      if (Operation::Apply(a, b, result)) Overflow(frame, a, Operation::kSign, b);
      return result;
    });
  });
}

template <class Visit>
Data VisitExact(const arrow::DataType& type, Visit visit) {
  return IsDecimal(type) ? visit(Int128{}) : VisitInteger(type, visit);
}

Data RunDivision(const Frame& frame, bool remainder) {
  return VisitExact(*frame.type, [&]<class T>(T) {
    return MapValues(frame, [&frame, remainder](T a, T b) -> std::optional<T> {
      if (b == 0) return std::nullopt;
      if (T negated; b < 0 && b + 1 == 0 && __builtin_sub_overflow(0, a, &negated)) {
        Overflow(frame, a, remainder ? "%" : "//", b);
      }
      return remainder ? a % b : a / b;
    });
  });
}

std::optional<Signature> BindUnary(Arguments operands, bool (*suits)(const arrow::DataType&)) {
  if (operands.size() != 1) return std::nullopt;
  const TypeRef type = IsNull(*operands[0]->type) ? arrow::int64() : operands[0]->type;
  if (!suits(*type)) return std::nullopt;
  return Signature{{type}, type};
}

Data RunNegation(const Frame& frame, bool only_negatives) {
  return VisitExact(*frame.type, [&]<class T>(T) {
    return MapValues(frame, [&frame, only_negatives](T value) {
      T negated;
      const bool overflowed = __builtin_sub_overflow(0, value, &negated);
      const bool negate = !only_negatives || value < 0;
      if (overflowed && negate) {
        Fail("-(", DecimalToString(value), ") overflows ", TypeName(*frame.type),
             "; cast it to a wider, signed type");
      }
      return negate ? negated : value;
    });
  });
}

void AddSigns(FunctionTable& table) {
  const auto exact = [](Arguments operands) { return BindUnary(operands, IsExact); };
  table.Add("negate", "number", exact, [](const Frame& frame) { return RunNegation(frame, false); })
      .may_fail = true;
  table.Add("negate", [](double value) { return -value; });
  table.Add("negate", [](float value) { return -value; });
  table.Add("+", "number", [](Arguments operands) { return BindUnary(operands, IsNumber); }, {})
      .rewrite = [](Arguments operands) { return operands[0]; };
  table.Add("abs", "number", exact, [](const Frame& frame) { return RunNegation(frame, true); })
      .may_fail = true;
  table.Add("abs", [](double value) { return std::abs(value); });
  table.Add("abs", [](float value) { return std::abs(value); });
}

template <class Operation>
Data RunBitwise(const Frame& frame) {
  return VisitWidth(*frame.type, [&]<class T>(T) {
    return MapValues(frame, [](T a, T b) -> T { return Operation()(a, b); });
  });
}

void AddBitwise(FunctionTable& table) {
  constexpr Text kIntegers = "integer, integer";
  table.Add("&", kIntegers, BindWhere(IsInteger), RunBitwise<std::bit_and<>>);
  table.Add("|", kIntegers, BindWhere(IsInteger), RunBitwise<std::bit_or<>>);
  table.Add("xor", kIntegers, BindWhere(IsInteger), RunBitwise<std::bit_xor<>>);
  table.Add(
      "~", "integer", [](Arguments operands) { return BindUnary(operands, IsInteger); },
      [](const Frame& frame) {
        return VisitWidth(*frame.type, [&]<class T>(T) {
          return MapValues(frame, [](T value) -> T { return ~value; });
        });
      });
  table.Add(">>", kIntegers, BindWhere(IsInteger), [](const Frame& frame) {
    return VisitInteger(*frame.type, [&]<class T>(T) {
      return MapValues(frame, [](T a, T b) -> T {
        return b < 0 || std::cmp_greater_equal(b, sizeof(T) * 8) ? 0 : a >> b;
      });
    });
  });
  const auto shift_left = [](const Frame& frame) {
    return VisitInteger(*frame.type, [&]<class T>(T) {
      return MapValues(frame, [&frame](T a, T b) -> T {
        if (a < 0 || b < 0) Fail("cannot shift a negative number, or by one: ", +a, " << ", +b);
        if (a == 0) return 0;
        if (b >= std::numeric_limits<T>::digits || a > std::numeric_limits<T>::max() >> b) {
          Overflow(frame, a, "<<", b);
        }
        return a << b;
      });
    });
  };
  table.Add("<<", kIntegers, BindWhere(IsInteger), shift_left).may_fail = true;
}

}  // namespace

void AddArithmetic(FunctionTable& table) {
  constexpr Text kNumbers = "number, number";
  table.Add("+ add", kNumbers, BindSum, RunChecked<Plus>).may_fail = true;
  table.Add("+ add", kNumbers, BindWhere(IsFloating), RunFloating<std::plus<>>);
  table.Add("- subtract", kNumbers, BindSum, RunChecked<Minus>).may_fail = true;
  table.Add("- subtract", kNumbers, BindWhere(IsFloating), RunFloating<std::minus<>>);
  table.Add("* multiply", kNumbers, BindProduct, RunChecked<Times>).may_fail = true;
  table.Add("* multiply", kNumbers, BindWhere(IsFloating), RunFloating<std::multiplies<>>);
  table.Add("/", kNumbers, BindFloating([](Arguments, const arrow::DataType&) { return true; }),
            RunFloating<std::divides<>>);

  const auto quotient = [](const Frame& frame) { return RunDivision(frame, false); };
  const auto floating_quotient = [](auto a, auto b) {
    return b == 0 ? std::nullopt : std::optional(a / b);
  };
  table.Add("// divide", kNumbers, BindWhere(IsWhole), quotient).may_fail = true;
  table.Add("// divide", kNumbers,
            BindFloating([](Arguments, const arrow::DataType& type) { return !IsWhole(type); }),
            RunFloating<decltype(floating_quotient)>);

  const auto remainder = [](const Frame& frame) { return RunDivision(frame, true); };
  const auto floating_remainder = [](auto a, auto b) { return std::fmod(a, b); };
  table.Add("% mod", kNumbers, BindRemainder, remainder).may_fail = true;
  table.Add("% mod", kNumbers, BindFloating([](Arguments operands, const arrow::DataType& type) {
              return IsFloating(type) || TooWide(operands, type);
            }),
            RunFloating<decltype(floating_remainder)>);

  AddSigns(table);
  AddBitwise(table);
}

}  // namespace weir::scalar
