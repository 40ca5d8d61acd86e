#include "engine/table/expression/comparison.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "engine/table/expression/calendar.h"
#include "engine/table/expression/cast.h"
#include "engine/table/expression/function_table.h"
#include "engine/table/expression/text.h"

namespace weir::scalar {
namespace {

using arrow::Type;

template <class T>
bool Equals(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return a == b || (std::isnan(a) && std::isnan(b));
  return a == b;
}
bool Equals(Interval a, Interval b) { return TotalNanos(a) == TotalNanos(b); }

template <class T>
bool Precedes(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return !(a >= b) > std::isnan(a);
  return a < b;
}
bool Precedes(Interval a, Interval b) { return TotalNanos(a) < TotalNanos(b); }

// REQUIRES: the type is neither null nor nested.
template <class Visit>
auto VisitFlat(const arrow::DataType& type, Visit visit) {
  switch (type.id()) {
    case Type::BOOL:
      return visit(bool{});
    case Type::FLOAT:
      return visit(float{});
    case Type::DOUBLE:
      return visit(double{});
    case Type::DECIMAL128:
      return visit(Int128{});
    case Type::STRING:
    case Type::BINARY:
      return visit(Text{});
    case Type::INTERVAL_MONTH_DAY_NANO:
      return visit(Interval{});
    default:
      return VisitInteger(type, visit);
  }
}

enum class Test : uint8_t { kEqual, kLess };

// The usual filter: a column beside a constant, in either order.
template <Test kTest, class T>
RowSet SelectWithConstant(const Vector& a, const Vector& b, const RowSet& rows) {
  const T* const values = (a.constant ? b : a).data->GetValues<T>(1);
  const T constant = Reader<T>(a.constant ? a : b)[0];
  if (kTest == Test::kEqual) {
    return rows.WhereDensely([=](int64_t row) { return Equals(values[row], constant); });
  }
  return a.constant
             ? rows.WhereDensely([=](int64_t row) { return Precedes(constant, values[row]); })
             : rows.WhereDensely([=](int64_t row) { return Precedes(values[row], constant); });
}

// The first bytes settle most rows, with no branch to mispredict.
template <Test kTest>
RowSet SelectTexts(const Vector& a, const Vector& b, const RowSet& rows) {
  const Heads x(a);
  const Heads y(b);
  const uint64_t fixed = b.constant ? y[0] : 0;
  return rows.Where([=, constant = b.constant](int64_t row) {
    const uint64_t p = x[row];
    const uint64_t q = constant ? fixed : y[row];
    const Text s = x.texts[row];
    const Text t = y.texts[row];
    if (p == q && std::min(s.size(), t.size()) > Heads::kBytes) [[unlikely]] {
      return kTest == Test::kEqual ? s == t : s < t;
    }
    if (kTest == Test::kEqual) return ((p ^ q) | (s.size() ^ t.size())) == 0;
    return (Int128{p} << 32) + s.size() < (Int128{q} << 32) + t.size();
  });
}

// REQUIRES: none of `rows` is null.
template <Test kTest>
RowSet Select(const Vector& a, const Vector& b, const RowSet& rows) {
  if (rows.empty()) return rows;
  if (IsNested(*a.type())) {
    return rows.Where([&](int64_t row) {
      const int order = CompareValues(*a.data, a.Index(row), *b.data, b.Index(row));
      return kTest == Test::kEqual ? order == 0 : order < 0;
    });
  }
  return VisitFlat(*a.type(), [&]<class T>(T) {
    if constexpr (std::is_same_v<T, Text>) return SelectTexts<kTest>(a, b, rows);
    if constexpr (std::is_same_v<T, int32_t> || std::is_same_v<T, int64_t> ||
                  std::is_same_v<T, double>) {
      if (a.constant != b.constant) return SelectWithConstant<kTest, T>(a, b, rows);
    }
    return rows.Where([x = Reader<T>(a), y = Reader<T>(b)](int64_t row) {
      return kTest == Test::kEqual ? Equals(x[row], y[row]) : Precedes(x[row], y[row]);
    });
  });
}

RowSet SelectEqual(const Vector& a, const Vector& b, const RowSet& rows) {
  return Select<Test::kEqual>(a, b, b.Valid(a.Valid(rows)));
}

// Whether `literal` is exactly a value of `type`, and comparing in that type gives the same answer.
bool Narrows(const ExpressionRef& literal, const TypeRef& type, const TypeRef& common) {
  const bool exact = (IsExact(*type) && IsExact(*common)) ||
                     (type->id() == Type::DATE32 && common->id() == Type::TIMESTAMP);
  if (!exact || literal->literal == nullptr) return false;
  const ExpressionRef wide = MakeCast(literal, common);
  return wide->literal != nullptr &&
         Equal(*MakeCast(MakeCast(wide, type, /*lenient=*/true), common), *wide);
}

// The first value keeps its type if it can, which saves a cast and lets a scan skip row groups.
TypeRef ComparisonType(const ExpressionRef& value, Arguments others, const TypeRef& common) {
  if (value->type->Equals(*common)) return common;
  const auto narrows = [&](const ExpressionRef& other) {
    return Narrows(other, value->type, common);
  };
  return value->literal == nullptr && std::ranges::all_of(others, narrows) ? value->type : common;
}

std::optional<Signature> BindEquality(Arguments operands) {
  if (operands.size() != 2) return std::nullopt;
  const int value = operands[0]->literal == nullptr ? 0 : 1;
  const TypeRef type = ComparisonType(operands[value], operands.subspan(1 - value, 1),
                                      RequireCommonType(operands, Unify::kToCompare));
  return Signature{{type, type}, arrow::boolean()};
}

// Text and numbers sort differently, so which is meant must be said.
std::optional<Signature> BindOrder(Arguments operands) {
  std::optional<Signature> signature = BindEquality(operands);
  if (!signature) return std::nullopt;
  for (const ExpressionRef& operand : operands) {
    const arrow::DataType& type = *signature->parameters[0];
    if (operand->type->id() == Type::STRING && !operand->adaptable && type.id() != Type::STRING) {
      Fail("cannot compare VARCHAR with ", TypeName(type), "; CAST one of them");
    }
  }
  return signature;
}

// `year = 'NA'` is a mistake in the query, so it fails where the query can still be shown.
void CheckLiterals(Arguments operands) {
  for (const ExpressionRef& operand : operands) {
    if (IsCast(*operand) && IsStringLiteral(*operand->arguments[0])) {
      CastVector({ToData(*operand->arguments[0]->literal)}, RowSet::All(1), operand->type);
    }
  }
}

template <Test kTest>
Kernel Comparison(bool swapped, bool negated) {
  return [=](const Frame& frame) {
    const RowSet valid = AllValid(frame.arguments, frame.rows);
    const RowSet passed =
        Select<kTest>(frame.arguments[swapped ? 1 : 0], frame.arguments[swapped ? 0 : 1], valid);
    return MakeBooleans(valid, negated ? valid - passed : passed);
  };
}

Data NotDistinct(const Frame& frame) {
  const Vector& a = frame.arguments[0];
  const Vector& b = frame.arguments[1];
  RowSet same = frame.rows - a.Valid(frame.rows) - b.Valid(frame.rows);
  return MakeBooleans(frame.rows, same |= SelectEqual(a, b, frame.rows));
}

// Equal values have equal keys.
template <class T>
auto KeyOf(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(value) ? -1 : std::bit_cast<int64_t>(static_cast<double>(value) + 0.0);
  } else if constexpr (std::is_same_v<T, Interval>) {
    return absl::int128(TotalNanos(value));
  } else if constexpr (std::is_same_v<T, Int128>) {
    return absl::int128(value);
  } else if constexpr (std::is_same_v<T, Text>) {
    return value;
  } else {
    return static_cast<int64_t>(value);
  }
}

// IN, with its constants in a hash set if there are many.
class Membership {
 public:
  Data operator()(const Frame& frame) {
    if (!prepared_) Prepare(frame.arguments);
    const Vector& value = frame.arguments[0];
    const RowSet valid = value.Valid(frame.rows);
    RowSet found = hashed_ ? Look(value, valid) : RowSet::None(valid.batch_rows());
    RowSet known = has_null_ ? RowSet::None(valid.batch_rows()) : valid;
    for (const size_t i : compared_) {
      found |= SelectEqual(value, frame.arguments[i], valid);
      known = frame.arguments[i].Valid(std::move(known));
    }
    return MakeBooleans(known |= found, found);
  }

 private:
  template <class Key>
  using Set = absl::flat_hash_set<Key>;

  void Prepare(absl::Span<const Vector> arguments) {
    prepared_ = true;
    const arrow::DataType& type = *arguments[0].type();
    hashed_ = arguments.size() > 4 && !IsNull(type) && !IsNested(type);
    for (size_t i = 1; i < arguments.size(); ++i) {
      const Vector& candidate = arguments[i];
      if (!candidate.constant || !hashed_) {
        compared_.push_back(i);
      } else if (!IsValid(*candidate.data, 0)) {
        has_null_ = true;
      } else {
        kept_.push_back(candidate.data);
        VisitFlat(type, [&]<class T>(T) {
          const auto key = KeyOf(Reader<T>(candidate)[0]);
          std::get<Set<decltype(auto(key))>>(sets_).insert(key);
        });
      }
    }
  }

  RowSet Look(const Vector& value, const RowSet& rows) const {
    return VisitFlat(*value.type(), [&]<class T>(T) {
      const auto& set = std::get<Set<decltype(KeyOf(T{}))>>(sets_);
      return rows.Where(
          [&, values = Reader<T>(value)](int64_t row) { return set.contains(KeyOf(values[row])); });
    });
  }

  bool prepared_ = false;
  bool hashed_ = false;
  bool has_null_ = false;
  std::vector<size_t> compared_;
  std::vector<Data> kept_;  // Owns the text in the set.
  std::tuple<Set<int64_t>, Set<absl::int128>, Set<Text>> sets_;
};

std::optional<Signature> BindIn(Arguments values) {
  if (values.size() < 2) return std::nullopt;
  const TypeRef type =
      ComparisonType(values[0], values.subspan(1), RequireCommonType(values, Unify::kToCompare));
  return Signature{std::vector(values.size(), type), arrow::boolean()};
}

std::optional<Signature> BindExtreme(Arguments values) {
  if (values.empty()) return std::nullopt;
  const TypeRef type = RequireCommonType(values, Unify::kToMerge);
  return Signature{std::vector(values.size(), type), type};
}

// Nulls are passed over.
Data Extreme(const Frame& frame, bool greatest) {
  Vector best = frame.arguments[0];
  for (const Vector& next : frame.arguments.subspan(1)) {
    const RowSet both = next.Valid(best.Valid(frame.rows));
    RowSet better = Select<Test::kLess>(greatest ? best : next, greatest ? next : best, both);
    better |= frame.rows - best.Valid(frame.rows);
    Patchwork merged(frame.rows.batch_rows());
    merged.Take(best, frame.rows - better);
    merged.Take(next, better);
    best = {merged.Finish(frame.type)};
  }
  return best.data;
}

// The first value is cast here, for the comparison only, so that it is computed once.
Data NullIf(const Frame& frame) {
  const Vector& value = frame.arguments[0];
  const Vector& other = frame.arguments[1];
  const Vector compared{CastVector(value, frame.rows, other.type())};
  return Keep(value, frame.rows - SelectEqual(compared, other, frame.rows));
}

int CompareLists(const arrow::ArrayData& a, Extent x, const arrow::ArrayData& b, Extent y) {
  for (; x.begin < x.end && y.begin < y.end; ++x.begin, ++y.begin) {
    if (const int order = CompareValues(a, x.begin, b, y.begin); order != 0) return order;
  }
  return (x.end - x.begin) - (y.end - y.begin);
}

}  // namespace

int CompareValues(const arrow::ArrayData& a, int64_t a_index, const arrow::ArrayData& b,
                  int64_t b_index) {
  const bool a_valid = IsValid(a, a_index);
  const bool b_valid = IsValid(b, b_index);
  if (!a_valid || !b_valid) return b_valid - a_valid;
  switch (a.type->id()) {
    case Type::LIST:
    case Type::MAP:
      return CompareLists(*a.child_data[0], ExtentOf(a, a_index), *b.child_data[0],
                          ExtentOf(b, b_index));
    case Type::STRUCT:
      for (size_t i = 0; i < a.child_data.size(); ++i) {
        const int order = CompareValues(*a.child_data[i], a.offset + a_index, *b.child_data[i],
                                        b.offset + b_index);
        if (order != 0) return order;
      }
      return 0;
    default:
      return VisitFlat(*a.type, [&]<class T>(T) {
        const T x = Reader<T>(a)[a_index];
        const T y = Reader<T>(b)[b_index];
        return Equals(x, y) ? 0 : Precedes(x, y) ? -1 : 1;
      });
  }
}

void AddComparisons(FunctionTable& table) {
  constexpr Text kTwo = "value, value";
  table.Add("=", kTwo, BindEquality, Comparison<Test::kEqual>(false, false)).check = CheckLiterals;
  table.Add("<>", kTwo, BindEquality, Comparison<Test::kEqual>(false, true)).check = CheckLiterals;
  table.Add("<", kTwo, BindOrder, Comparison<Test::kLess>(false, false)).check = CheckLiterals;
  table.Add(">", kTwo, BindOrder, Comparison<Test::kLess>(true, false)).check = CheckLiterals;
  table.Add("<=", kTwo, BindOrder, Comparison<Test::kLess>(true, true)).check = CheckLiterals;
  table.Add(">=", kTwo, BindOrder, Comparison<Test::kLess>(false, true)).check = CheckLiterals;
  table.Add("is_not_distinct_from", kTwo, BindEquality, NotDistinct).check = CheckLiterals;
  table.Add("in", "value, candidate, ...", BindIn, Membership()).check = CheckLiterals;
  table.Add("greatest", "value, ...", BindExtreme,
            [](const Frame& frame) { return Extreme(frame, true); });
  table.Add("least", "value, ...", BindExtreme,
            [](const Frame& frame) { return Extreme(frame, false); });

  for (const bool may_fail : {false, true}) {
    const auto bind = [may_fail](Arguments values) -> std::optional<Signature> {
      if (values.size() != 2) return std::nullopt;
      const TypeRef& type = values[0]->type;
      const TypeRef common = RequireCommonType(values, Unify::kToCompare);
      if (CastMayFail(*type, *common) != may_fail) return std::nullopt;
      CheckCast(*type, *common);
      return Signature{{type, common}, type};
    };
    table.Add("nullif", kTwo, bind, NullIf).may_fail = may_fail;
  }
}

}  // namespace weir::scalar
