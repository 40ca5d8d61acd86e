// Rounding, and the functions of real numbers.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "arrow/scalar.h"
#include "engine/table/expression/cast.h"
#include "engine/table/expression/function_table.h"
#include "engine/table/expression/number_text.h"

namespace weir::scalar {
namespace {

using Real = double (*)(double);

struct Rounding {
  Text names;
  Real real;
  Int128 (*divide)(Int128 value, Int128 divisor);
  bool takes_places;
};

constexpr Rounding kRoundings[] = {
    {"round", std::round, DivideRounding, true},
    {"trunc", std::trunc, [](Int128 a, Int128 b) { return a / b; }, true},
    {"floor", std::floor, [](Int128 a, Int128 b) { return a / b - (a % b < 0); }, false},
    {"ceil ceiling", std::ceil, [](Int128 a, Int128 b) { return a / b + (a % b > 0); }, false},
};

double PowerOfTen(int64_t exponent) {
  // Up to here a power is an exact double.
  constexpr int64_t kExact = 18;
  return exponent <= kExact ? static_cast<double>(static_cast<int64_t>(kPowersOfTen[exponent]))
                            : std::pow(10.0, exponent);
}

double RoundReal(double value, int64_t places, Real round) {
  if (!std::isfinite(value)) return value;
  const double unit = PowerOfTen(std::abs(std::clamp<int64_t>(places, -400, 400)));
  const double result = places < 0 ? round(value / unit) * unit : round(value * unit) / unit;
  if (std::isnan(result) && places < 0) return 0;
  return std::isfinite(result) ? result : value;
}

std::optional<Signature> BindExactRounding(Arguments arguments, const Rounding& rounding) {
  if (arguments.empty() || arguments.size() > (rounding.takes_places ? 2 : 1)) return std::nullopt;
  TypeRef type = arguments[0]->type;
  if (rounding.takes_places ? !IsExact(*type) : !IsDecimal(*type)) return std::nullopt;
  if (arguments.size() == 2 && !ImplicitCastCost(arguments[1], arrow::int64())) return std::nullopt;
  if (rounding.names == "round" && IsInteger(*type) && !IsSigned(*type)) {
    type = IntegerFits(*type, *arrow::int64()) ? arrow::int64() : HugeintType();
  }
  Signature signature{{type, arrow::int64()}, type};
  signature.parameters.resize(arguments.size());
  const Digits digits = DigitsOf(*type);
  if (digits.scale > 0) {
    const std::optional<int64_t> places =
        arguments.size() == 2 ? ConstantInteger(*arguments[1]) : 0;
    if (!places && arguments[1]->literal == nullptr) {
      Fail("the places to which a DECIMAL is rounded must be a constant; cast it to DOUBLE");
    }
    signature.result = arrow::decimal128(digits.precision,
                                         std::clamp<int64_t>(places.value_or(0), 0, digits.scale));
  }
  return signature;
}

Data RoundExact(const Frame& frame, const Rounding& rounding) {
  const Vector& values = frame.arguments[0];
  const bool integer = IsInteger(*frame.type);
  if (integer && frame.arguments.size() == 1) return values.data;
  const TypeRef& type = integer ? HugeintType() : frame.type;
  const int scale = DigitsOf(*values.type()).scale;
  const int precision = DigitsOf(*type).precision;
  const auto round = [&](Int128 value, int64_t places) -> Int128 {
    if (places >= scale) return value;
    if (places < scale - kMaxPrecision) return 0;
    const Int128 result = rounding.divide(value, kPowersOfTen[scale - places]) *
                          kPowersOfTen[std::max<int64_t>(-places, 0)];
    if (!FitsPrecision(result, precision)) {
      Fail(DecimalToString(value, scale), " overflows ", TypeName(*type), "; use a wider type");
    }
    return result;
  };
  if (frame.arguments.size() == 1) {
    return MapValues(frame, [&](Int128 value) { return round(value, 0); });
  }
  const Vector wide = integer ? Vector{CastVector(values, frame.rows, type)} : values;
  return CastVector({MapValues(type, frame.rows, {wide, frame.arguments[1]}, round)}, frame.rows,
                    frame.type);
}

void AddRounding(FunctionTable& table, const Rounding& rounding) {
  const Real real = rounding.real;
  table.Add(rounding.names, [real](double value) { return real(value); });
  table.Add(rounding.names, [real](float value) -> float { return real(value); });
  for (const size_t count : {1, 2}) {
    if (count == 2 && !rounding.takes_places) return;
    const auto bind = [&rounding, count](Arguments arguments) {
      return arguments.size() == count ? BindExactRounding(arguments, rounding) : std::nullopt;
    };
    const auto kernel = [&rounding](const Frame& frame) { return RoundExact(frame, rounding); };
    table.Add(rounding.names, count == 1 ? "DECIMAL" : "DECIMAL, BIGINT", bind, kernel).may_fail =
        count == 2;
  }
  table.Add(rounding.names,
            [real](double value, int64_t places) { return RoundReal(value, places, real); });
  table.Add(rounding.names, [real](float value, int64_t places) -> float {
    return RoundReal(value, places, real);
  });
}

struct Domain {
  Text description;
  bool (*excludes)(double);  // Not NaN, which gives NaN.
};
constexpr Domain kFinite{"finite", [](double x) { return std::isinf(x); }};
constexpr Domain kPositive{"positive", [](double x) { return x <= 0; }};
constexpr Domain kNotNegative{"zero or more", [](double x) { return x < 0; }};
constexpr Domain kUnit{"from -1 to 1", [](double x) { return std::abs(x) > 1; }};
constexpr Domain kNotZero{"other than zero", [](double x) { return x == 0; }};

double Within(const Domain& domain, double value) {
  if (domain.excludes(value)) {
    Fail("the argument must be ", domain.description, ", not ", FloatingToString(value),
         "; guard it with CASE");
  }
  return value;
}

void AddReal(FunctionTable& table, Text names, Real function) {
  table.Add(names, [function](double value) { return function(value); });
}

void AddReal(FunctionTable& table, Text names, Real function, const Domain& domain) {
  table.AddFallible(names,
                    [function, &domain](double value) { return function(Within(domain, value)); });
}

int64_t NotNegative(Int128 value) {
  value = value < 0 ? -value : value;
  if (!FitsInt64(value)) Fail(DecimalToString(value), " overflows BIGINT");
  return value;
}

uint64_t Gcd(int64_t a, int64_t b) {
  const auto magnitude = [](int64_t x) { return x < 0 ? -static_cast<uint64_t>(x) : x; };
  return std::gcd(magnitude(a), magnitude(b));
}

}  // namespace

void AddMath(FunctionTable& table) {
  for (const Rounding& rounding : kRoundings) AddRounding(table, rounding);
  table.Add("sign", [](double value) -> int8_t { return (value > 0) - (value < 0); });
  table.Add("isnan", [](double value) { return std::isnan(value); });
  table.Add("isinf", [](double value) { return std::isinf(value); });
  table.Add("isfinite", [](double value) { return std::isfinite(value); });
  table.Add("signbit", [](double value) { return std::signbit(value); });

  table.Add("^ ** pow power", [](double base, double power) { return std::pow(base, power); });
  AddReal(table, "sqrt", std::sqrt, kNotNegative);
  AddReal(table, "cbrt", std::cbrt);
  AddReal(table, "exp", std::exp);
  AddReal(table, "ln", std::log, kPositive);
  AddReal(table, "log log10", std::log10, kPositive);
  AddReal(table, "log2", std::log2, kPositive);
  table.AddFallible("log", [](double base, double value) {
    if (base == 1) Fail("the base cannot be 1");
    return std::log10(Within(kPositive, value)) / std::log10(Within(kPositive, base));
  });
  AddReal(table, "gamma", std::tgamma, kNotZero);

  table.AddRewrite("pi", {}, [](Arguments) {
    return Literal(std::make_shared<arrow::DoubleScalar>(std::numbers::pi));
  });
  AddReal(table, "degrees", [](double x) { return x * (180 / std::numbers::pi); });
  AddReal(table, "radians", [](double x) { return x * (std::numbers::pi / 180); });
  AddReal(table, "sin", std::sin, kFinite);
  AddReal(table, "cos", std::cos, kFinite);
  AddReal(table, "tan", std::tan, kFinite);
  AddReal(table, "cot", [](double x) { return 1 / std::tan(Within(kNotZero, x)); }, kFinite);
  AddReal(table, "asin", std::asin, kUnit);
  AddReal(table, "acos", std::acos, kUnit);
  AddReal(table, "atan", std::atan);
  table.Add("atan2", [](double y, double x) { return std::atan2(y, x); });
  AddReal(table, "sinh", std::sinh);
  AddReal(table, "cosh", std::cosh);
  AddReal(table, "tanh", std::tanh);
  AddReal(table, "asinh", std::asinh);
  AddReal(table, "acosh", std::acosh);
  AddReal(table, "atanh", std::atanh, kUnit);

  table.AddFallible("gcd", [](int64_t a, int64_t b) { return NotNegative(Gcd(a, b)); });
  table.AddFallible("lcm", [](int64_t a, int64_t b) {
    return a == 0 || b == 0 ? 0 : NotNegative(Int128{a} * b / Gcd(a, b));
  });
  table.AddFallible("factorial", [](int64_t n) {
    if (n > 33) Fail("the factorial of ", n, " overflows HUGEINT; use gamma");
    Int128 product = 1;
    for (; n > 1; --n) product *= n;
    return product;
  });
}

}  // namespace weir::scalar
