#include "engine/table/accumulator.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/type.h"
#include "serde/status.h"

namespace weir {
namespace {

struct Signature {
  std::string_view function;
  std::string_view takes;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {"any_value", "one value"},
    {"arg_max", "a value, and another to order by"},
    {"arg_min", "a value, and another to order by"},
    {"avg", "a number"},
    {"bool_and", "a BOOLEAN"},
    {"bool_or", "a BOOLEAN"},
    {"count", "one value, or *"},
    {"first", "one value"},
    {"last", "one value"},
    {"list", "one value"},
    {"max", "one value"},
    {"median", "one value"},
    {"min", "one value"},
    {"quantile_cont", "a number, date or time, and a fraction"},
    {"quantile_disc", "a value and a fraction"},
    {"stddev_pop", "a number"},
    {"stddev_samp", "a number"},
    {"string_agg", "a VARCHAR, and perhaps another to separate them"},
    {"sum", "a number"},
    {"var_pop", "a number"},
    {"var_samp", "a number"},
});

constexpr auto kAliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"array_agg", "list"},
    {"group_concat", "string_agg"},
    {"max_by", "arg_max"},
    {"mean", "avg"},
    {"min_by", "arg_min"},
    {"stddev", "stddev_samp"},
    {"variance", "var_samp"},
});

std::string_view UsualName(std::string_view function) {
  for (const auto& [alias, name] : kAliases) {
    if (alias == function) return name;
  }
  return function;
}

absl::Status WrongArguments(std::string_view function, const std::vector<TypeRef>& types) {
  const auto signature = std::ranges::find(kSignatures, UsualName(function), &Signature::function);
  if (signature == kSignatures.end()) {
    return absl::InvalidArgumentError(absl::StrCat(function, " is not an aggregate function"));
  }
  const auto name = [](std::string* out, const TypeRef& type) { *out += TypeName(*type); };
  return absl::InvalidArgumentError(
      absl::StrCat(function, " takes ", signature->takes, ", and was given ",
                   types.empty() ? "nothing" : absl::StrJoin(types, ", ", name)));
}

absl::StatusOr<std::unique_ptr<Accumulator>> NewAccumulator(std::string_view function,
                                                            const std::vector<TypeRef>& types) {
  std::unique_ptr<Accumulator> made = NewNumberAccumulator(UsualName(function), types);
  if (made == nullptr) made = NewValueAccumulator(UsualName(function), types);
  if (made == nullptr) return WrongArguments(function, types);
  return made;
}

// Null unless values between two of this type make sense.
TypeRef InterpolatedType(const TypeRef& type) {
  using enum arrow::Type::type;
  const bool is_hugeint = type->Equals(arrow::decimal128(38, 0));
  switch (type->id()) {
    case DECIMAL128:
      return is_hugeint ? arrow::float64() : type;
    case FLOAT:
    case TIME64:
    case TIMESTAMP:
      return type;
    case DATE32:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    default:
      return IsNumber(*type) ? arrow::float64() : nullptr;
  }
}

absl::StatusOr<TypeRef> QuantileType(std::string_view function, const std::vector<TypeRef>& types) {
  const bool is_median = function == "median";
  if (is_median ? types.size() == 1 : types.size() == 2 && IsNumber(*types[1])) {
    if (function == "quantile_disc") return types[0];
    if (TypeRef type = InterpolatedType(types[0])) return type;
    if (types[0]->id() == arrow::Type::INTERVAL_MONTH_DAY_NANO) {
      return absl::UnimplementedError(
          absl::StrCat(function, " of an INTERVAL is not supported; use quantile_disc"));
    }
    if (is_median) return types[0];
  }
  return WrongArguments(function, types);
}

}  // namespace

absl::Span<const std::string_view> AggregateNames() {
  static constexpr auto kNames = [] {
    std::array<std::string_view, kSignatures.size() + kAliases.size()> names;
    auto* next = names.begin();
    for (const Signature& signature : kSignatures) *next++ = signature.function;
    for (const auto& alias : kAliases) *next++ = alias.first;
    return names;
  }();
  return kNames;
}

absl::StatusOr<TypeRef> AggregateType(std::string_view function,
                                      const std::vector<TypeRef>& types) {
  if (IsQuantile(function)) return QuantileType(function, types);
  WEIR_ASSIGN_OR_RETURN(const auto accumulator, NewAccumulator(function, types));
  return accumulator->result_type();
}

bool IsQuantile(std::string_view function) {
  return function == "median" || function.starts_with("quantile_");
}

bool HasDistinct(const AggregateCall& call) {
  static constexpr std::array<std::string_view, 8> kUnmovedByRepeats = {
      "min", "max", "arg_min", "arg_max", "first", "any_value", "bool_and", "bool_or"};
  return call.distinct && !call.arguments.empty() &&
         !std::ranges::contains(kUnmovedByRepeats, UsualName(call.function));
}

bool IsNumber(const arrow::DataType& type) {
  return (type.id() >= arrow::Type::UINT8 && type.id() <= arrow::Type::DOUBLE) ||
         type.id() == arrow::Type::DECIMAL128 || type.id() == arrow::Type::NA;
}

long double UnitsPerOne(const arrow::DataType& type) {
  if (type.id() != arrow::Type::DECIMAL128) return 1;
  return std::pow(10.0L, static_cast<const arrow::DecimalType&>(type).scale());
}

template <typename T>
const char* Numbers(const Column& column, serde::ByteBuffer& scratch) {
  return WithNumberType(column, [&]<typename From>() -> const char* {
    if constexpr (std::is_same_v<From, T>) return column.data();
    char* __restrict to = scratch.Reserve(column.size() * sizeof(T));
    const char* __restrict from = column.data();
    for (size_t row = 0, rows = column.size(); row < rows; ++row) {
      serde::internal::Store(
          to + row * sizeof(T),
          static_cast<T>(serde::internal::Load<From>(from + row * sizeof(From))));
    }
    return to;
  });
}

template const char* Numbers<int64_t>(const Column&, serde::ByteBuffer&);
template const char* Numbers<Int128>(const Column&, serde::ByteBuffer&);
template const char* Numbers<double>(const Column&, serde::ByteBuffer&);

absl::StatusOr<std::unique_ptr<Accumulator>> Accumulator::Make(const AggregateCall& call,
                                                               const arrow::Schema& input) {
  std::vector<TypeRef> types;
  for (const int argument : call.arguments) types.push_back(input.field(argument)->type());
  WEIR_ASSIGN_OR_RETURN(auto accumulator, NewAccumulator(call.function, types));
  accumulator->call_ = call;
  if (call.function != "count") {
    for (const TypeRef& type : types) accumulator->arguments_.emplace_back(*type);
  }
  return accumulator;
}

Accumulator::Accumulator(TypeRef state_type, TypeRef result_type, bool skips_nulls)
    : state_type_(std::move(state_type)),
      result_type_(std::move(result_type)),
      skips_nulls_(skips_nulls),
      states_(*state_type_) {}

void Accumulator::Reset(size_t groups) {
  Clear();
  Grow(groups, false);
  groups_ = groups;
}

void Accumulator::Require(const uint8_t* flags, size_t count) {
  if (std::memchr(flags, 0, count) == nullptr) return;
  selected_.resize(count, 1);
  for (size_t i = 0; i < count; ++i) selected_[i] &= static_cast<uint8_t>(flags[i] != 0);
}

RowIndexes Accumulator::Narrow(absl::Span<const Column* const> from, size_t begin, size_t end,
                               const uint32_t* ids, size_t groups, absl::Span<Column> to) {
  Grow(groups - groups_, selected_.empty());
  groups_ = groups;
  if (selected_.empty()) {
    for (size_t i = 0; i < to.size(); ++i) to[i].View(*from[i], begin, end);
    return {ids, end - begin};
  }
  rows_.resize(end - begin);
  ids_.resize(end - begin);
  size_t count = 0;
  for (size_t i = 0; i < end - begin; ++i) {
    rows_[count] = begin + i;
    ids_[count] = ids[i];
    count += selected_[i];
  }
  selected_.clear();
  for (size_t i = 0; i < to.size(); ++i) {
    to[i].Clear();
    to[i].AppendRows(*from[i], {rows_.data(), count});
  }
  return {ids_.data(), count};
}

void Accumulator::Add(absl::Span<const Column> input, size_t begin, size_t end, const uint32_t* ids,
                      size_t groups) {
  if (call_.filter.has_value()) {
    Require(reinterpret_cast<const uint8_t*>(input[*call_.filter].data()) + begin, end - begin);
  }
  absl::InlinedVector<const Column*, 2> arguments;
  for (const int index : call_.arguments) {
    const uint8_t* validity = arguments.emplace_back(&input[index])->validity();
    if (skips_nulls_ && validity != nullptr) Require(validity + begin, end - begin);
  }
  const RowIndexes kept = Narrow(arguments, begin, end, ids, groups, absl::MakeSpan(arguments_));
  if (!kept.empty()) AddRows(arguments_, kept);
}

void Accumulator::Merge(const Column& states, size_t begin, size_t end, const uint32_t* ids,
                        size_t groups) {
  if (states.validity() != nullptr) Require(states.validity() + begin, end - begin);
  const RowIndexes kept = Narrow({&states}, begin, end, ids, groups, {&states_, 1});
  if (!kept.empty()) MergeStates(states_, kept);
}

}  // namespace weir
