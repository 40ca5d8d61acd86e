// The aggregate functions whose state has a fixed size.

#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "engine/table/accumulator.h"
#include "engine/table/bad_data.h"

namespace weir {
namespace {

using serde::internal::Load;
using serde::internal::Store;
using UInt128 = unsigned __int128;

// A Rule has an Input, a State with a kIdentity, Lift() from one to the other, and an associative
// Combine(). `finish(state, to)` writes a result, or returns false for null.
template <typename Rule, typename Finisher>
class Fold final : public Accumulator {
  using State = typename Rule::State;
  using Input = typename Rule::Input;
  static constexpr bool kCounts = std::is_void_v<Input>;

 public:
  Fold(TypeRef result, Finisher finish)
      : Accumulator(arrow::fixed_size_binary(sizeof(State)), std::move(result), true),
        finish_(std::move(finish)),
        states_(*state_type()) {}

  const Column& States() override { return states_; }
  size_t bytes() const override { return groups_ * (sizeof(State) + 1); }

  void MergeRanges(RowIndexes begins, RowIndexes ends, Column& out) override {
    std::vector<uint32_t> present(groups_ + 1);  // Before each group.
    for (size_t i = 0; i < groups_; ++i) present[i + 1] = present[i] + (states_.IsNull(i) ? 0 : 1);
    const size_t first = out.size();
    char* to = out.AppendValues(begins.size());
    FoldRanges<State>(
        begins, ends, Rule::kIdentity,
        [&](size_t i) { return states_.IsNull(i) ? Rule::kIdentity : states_.Value<State>(i); },
        Rule::Combine,
        [&](size_t i, const State& total) {
          const bool is_null = !kCounts && present[begins[i]] == present[ends[i]];
          Store(to + i * sizeof(State), is_null ? State{} : total);
          if (is_null) out.MutableValidity()[first + i] = 0;
        });
  }

  void Finish(const Column& states, Column& out) override {
    out.Clear();
    const size_t width = out.width();
    char* to = out.AppendValues(states.size());
    for (size_t row = 0; row < states.size(); ++row, to += width) {
      if (states.IsNull(row) || !finish_(states.Value<State>(row), to)) {
        std::memset(to, 0, width);
        out.MutableValidity()[row] = 0;
      }
    }
  }

 private:
  void Clear() override { states_.Clear(); }

  void Grow(size_t count, bool certain) override {
    if (!certain && !kCounts) return states_.AppendNulls(count);
    char* to = states_.AppendValues(count);
    for (size_t i = 0; i < count; ++i) Store(to + i * sizeof(State), Rule::kIdentity);
  }

  void AddRows(absl::Span<const Column> arguments, RowIndexes ids) override {
    if constexpr (kCounts) {
      Update(ids, [](size_t) { return State{1}; });
    } else {
      Update(ids, [values = Numbers<Input>(arguments[0], scratch_)](size_t i) {
        return Rule::Lift(Load<Input>(values + i * sizeof(Input)));
      });
    }
  }

  void MergeStates(const Column& states, RowIndexes ids) override {
    Update(ids, [data = states.data()](size_t i) { return Load<State>(data + i * sizeof(State)); });
  }

  template <typename Get>
  void Update(RowIndexes ids, Get get) {
    char* const states = states_.MutableData();
    if (states_.validity() != nullptr) {
      uint8_t* const seen = states_.MutableValidity();
      for (const size_t id : ids) {
        if (std::exchange(seen[id], 1) == 0) Store(states + id * sizeof(State), Rule::kIdentity);
      }
    }
    if (groups_ == 1) {  // The total stays in registers.
      auto total = Load<State>(states);
      for (size_t i = 0; i < ids.size(); ++i) total = Rule::Combine(total, get(i));
      return Store(states, total);
    }
    constexpr size_t kCachedBytes = size_t{256} << 10;
    if (groups_ * sizeof(State) > kCachedBytes) {
      for (const size_t id : ids) __builtin_prefetch(states + id * sizeof(State), 1, 2);
    }
    for (size_t i = 0; i < ids.size(); ++i) {
      char* const state = states + size_t{ids[i]} * sizeof(State);
      Store(state, Rule::Combine(Load<State>(state), get(i)));
    }
  }

  const Finisher finish_;
  Column states_;
  serde::ByteBuffer scratch_;
};

template <typename Rule, typename Finisher>
std::unique_ptr<Accumulator> NewFold(TypeRef result, Finisher finish) {
  return std::make_unique<Fold<Rule, Finisher>>(std::move(result), std::move(finish));
}

template <typename T>
bool Put(T value, char* to) {
  Store(to, value);
  return true;
}

constexpr auto kAsItIs = [](auto state, char* to) { return Put(state, to); };

// A sum of 64-bit numbers cannot leave 38 digits before there are 2^63 of them.
template <typename In, typename Total>
struct Sum {
  using Input = In;
  using State = Total;
  static constexpr State kIdentity = 0;
  static State Lift(State value) { return value; }
  static State Combine(State a, State b) { return a + b; }
};

// With 192 bits, whether the total fits does not depend on the order of its terms.
struct WideSum {
  using Input = Int128;
  struct State {
    UInt128 low;
    int64_t high;
    int64_t count;
  };
  static constexpr State kIdentity = {};
  static State Lift(Int128 value) { return {static_cast<UInt128>(value), value < 0 ? -1 : 0, 1}; }
  static State Combine(const State& a, const State& b) {
    const UInt128 low = a.low + b.low;
    return {low, a.high + b.high + (low < a.low ? 1 : 0), a.count + b.count};
  }
  // What lies beyond the low 128 bits, taken as a signed number.
  static int64_t Excess(const State& total) {
    return total.high + static_cast<int64_t>(total.low >> 127);
  }
};

struct FloatMean {
  using Input = double;
  struct State {
    double total;
    int64_t count;
  };
  static constexpr State kIdentity = {};
  static State Lift(double value) { return {value, 1}; }
  static State Combine(State a, State b) { return {a.total + b.total, a.count + b.count}; }
};

// Chan's update, which does not cancel when the mean dwarfs the spread.
struct Moments {
  using Input = double;
  struct State {
    double count;
    double mean;
    double squares;
  };
  static constexpr State kIdentity = {};
  static State Lift(double value) { return {1, value, std::abs(value) * 0}; }
  static State Combine(const State& a, const State& b) {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const double count = a.count + b.count;
    const double gap = b.mean - a.mean;
    const double step = gap * (b.count / count);
    return {count, a.mean + step, a.squares + b.squares + gap * step * a.count};
  }
};

template <typename T, bool kMax>
struct Extreme {
  using Input = T;
  using State = T;
  static constexpr T kIdentity = [] {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, double>) {
      return kMax ? -Limits::infinity() : Limits::quiet_NaN();
    } else {
      constexpr auto kLargest = static_cast<T>(~UInt128{0} >> (129 - 8 * sizeof(T)));
      return kMax ? -kLargest - 1 : kLargest;
    }
  }();
  static T Lift(T value) { return value; }
  static bool Less(T a, T b) {
    if constexpr (std::is_same_v<T, double>) return a < b || (std::isnan(b) && !std::isnan(a));
    return a < b;
  }
  static T Combine(T a, T b) { return (kMax ? Less(a, b) : Less(b, a)) ? b : a; }
};

bool IsFloat(const arrow::DataType& type) {
  return type.id() == arrow::Type::FLOAT || type.id() == arrow::Type::DOUBLE;
}

bool FitsInt64(const arrow::DataType& type) {
  if (type.id() != arrow::Type::DECIMAL128) return type.id() != arrow::Type::UINT64;
  return static_cast<const arrow::DecimalType&>(type).precision() <= 18;
}

std::unique_ptr<Accumulator> NewSum(const arrow::DataType& type) {
  if (IsFloat(type)) return NewFold<Sum<double, double>>(arrow::float64(), kAsItIs);
  const bool is_decimal = type.id() == arrow::Type::DECIMAL128;
  const TypeRef result =
      arrow::decimal128(38, is_decimal ? static_cast<const arrow::DecimalType&>(type).scale() : 0);
  if (FitsInt64(type)) return NewFold<Sum<int64_t, Int128>>(result, kAsItIs);
  return NewFold<WideSum>(result, [result](const WideSum::State& state, char* to) {
    constexpr Int128 kLimit = Int128{10'000'000'000'000'000'000U} * 10'000'000'000'000'000'000U;
    const auto total = static_cast<Int128>(state.low);
    if (WideSum::Excess(state) != 0 || total <= -kLimit || total >= kLimit) {
      throw BadData(
          absl::StrCat("a sum overflows ", TypeName(*result), "; cast its values to DOUBLE"));
    }
    return Put(total, to);
  });
}

std::unique_ptr<Accumulator> NewMean(const arrow::DataType& type) {
  if (IsFloat(type)) {
    return NewFold<FloatMean>(arrow::float64(), [](FloatMean::State state, char* to) {
      return Put(state.total / static_cast<double>(state.count), to);
    });
  }
  return NewFold<WideSum>(
      arrow::float64(), [units = UnitsPerOne(type)](const WideSum::State& state, char* to) {
        const long double total = static_cast<long double>(static_cast<Int128>(state.low)) +
                                  0x1p128L * WideSum::Excess(state);
        return Put(static_cast<double>(total / (units * state.count)), to);
      });
}

std::unique_ptr<Accumulator> NewSpread(std::string_view function, const arrow::DataType& type) {
  const double lost = function.ends_with("_samp") ? 1 : 0;
  const bool root = function.starts_with("stddev");
  const auto units = static_cast<double>(UnitsPerOne(type));
  return NewFold<Moments>(arrow::float64(), [=](const Moments::State& state, char* to) {
    if (state.count <= lost) return false;
    const double variance = state.squares / (state.count - lost) / units / units;
    return Put(root ? std::sqrt(variance) : variance, to);
  });
}

template <bool kMax>
std::unique_ptr<Accumulator> NewExtreme(const TypeRef& type) {
  const Column column(*type);
  if (column.kind() > Column::Kind::kFloat) return nullptr;
  const size_t width = column.width();
  if (IsFloat(*type)) {
    return NewFold<Extreme<double, kMax>>(type, [width](double value, char* to) {
      return width == sizeof value ? Put(value, to) : Put(static_cast<float>(value), to);
    });
  }
  const auto narrow = [width](Int128 value, char* to) {
    if (width == sizeof(int64_t)) return Put(static_cast<int64_t>(value), to);
    std::memcpy(to, &value, width);
    return true;
  };
  return FitsInt64(*type) ? NewFold<Extreme<int64_t, kMax>>(type, narrow)
                          : NewFold<Extreme<Int128, kMax>>(type, narrow);
}

}  // namespace

std::unique_ptr<Accumulator> NewNumberAccumulator(std::string_view function,
                                                  const std::vector<TypeRef>& types) {
  if (function == "count" && types.size() <= 1) {
    return NewFold<Sum<void, int64_t>>(arrow::int64(), kAsItIs);
  }
  if (types.size() != 1) return nullptr;
  const arrow::DataType& type = *types[0];
  if (function == "min") return NewExtreme<false>(types[0]);
  if (function == "max") return NewExtreme<true>(types[0]);
  const bool is_boolean = type.id() == arrow::Type::BOOL || type.id() == arrow::Type::NA;
  if (function == "bool_and" && is_boolean) return NewExtreme<false>(arrow::boolean());
  if (function == "bool_or" && is_boolean) return NewExtreme<true>(arrow::boolean());
  if (function == "sum" && (is_boolean || IsNumber(type))) return NewSum(type);
  if (!IsNumber(type)) return nullptr;
  if (function == "avg") return NewMean(type);
  if (function.starts_with("stddev_") || function.starts_with("var_")) {
    return NewSpread(function, type);
  }
  return nullptr;
}

}  // namespace weir
