// What the planner and the operators rely on. tests/sql/test_expressions.py checks the values.

#include "engine/table/expression/expression.h"

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "absl/status/status_matchers.h"
#include "arrow/array/array_base.h"
#include "arrow/array/concatenate.h"
#include "arrow/array/util.h"
#include "arrow/json/from_string.h"
#include "arrow/scalar.h"
#include "engine/table/expression/evaluator.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace weir {
namespace {

using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::HasSubstr;
using ArrayRef = std::shared_ptr<arrow::Array>;

ArrayRef Json(const TypeRef& type, const std::string& json) {
  return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
}

ExpressionRef Number(std::string_view digits) { return NumberLiteral(digits).value(); }

template <class... Arguments>
ExpressionRef Make(std::string_view function, const Arguments&... arguments) {
  return Call(function, {arguments...}).value();
}

absl::StatusOr<ArrayRef> Evaluate(const ExpressionRef& expression,
                                  const std::vector<ArrayRef>& columns) {
  arrow::ArrayDataVector data;
  for (const ArrayRef& column : columns) data.push_back(column->data());
  const auto result = Evaluator::Make(expression).value()->Evaluate(data, columns[0]->length());
  if (!result.ok()) return result.status();
  ArrayRef array = arrow::MakeArray(*result);
  EXPECT_EQ(array->ValidateFull().ToString(), "OK");
  EXPECT_TRUE(array->type()->Equals(expression->type));
  EXPECT_EQ(array->length(), columns[0]->length());
  return array;
}

void ExpectValues(const absl::StatusOr<ArrayRef>& actual, const std::string& json) {
  ASSERT_TRUE(actual.ok()) << actual.status();
  EXPECT_EQ((*actual)->Diff(*Json((*actual)->type(), json)), "");
}

const ExpressionRef kInteger = ColumnRef(0, arrow::int32());
const ExpressionRef kText = ColumnRef(0, arrow::utf8());

// Five rows of each kind of layout.
std::vector<ArrayRef> Samples() {
  const TypeRef entry = arrow::struct_({arrow::field("a", arrow::int32())});
  return {
      Json(arrow::null(), "[null, null, null, null, null]"),
      Json(arrow::boolean(), "[true, null, false, true, false]"),
      Json(arrow::int32(), "[1, 2, null, -3, 1]"),
      Json(arrow::float64(), "[0.5, null, -0.0, 7, 1]"),
      Json(arrow::decimal128(9, 2), R"(["1.50", "-2.25", "0.00", null, "9.99"])"),
      Json(arrow::utf8(), R"(["a", "", null, "día", "day"])"),
      Json(arrow::date32(), "[0, 19782, null, -1, 59]"),
      Json(arrow::month_day_nano_interval(), "[[1,0,0], [0,2,0], null, [0,0,0], [0,0,3000]]"),
      Json(arrow::list(arrow::utf8()), R"([["a", null], [], null, ["b"], ["day", "a"]])"),
      Json(arrow::list(arrow::list(arrow::int32())), "[[[1], null], null, [], [[2, 3]], [[]]]"),
      Json(entry, R"([{"a": 1}, null, {"a": null}, {"a": 2}, {"a": 1}])"),
      Json(arrow::map(arrow::utf8(), entry), R"([[["a", {"a": 1}]], [], null, [["b", null]], []])"),
  };
}

// Every call that binds to the samples and a few constants, with up to two arguments.
TEST(ExpressionTest, EveryFunctionTreatsASliceAsItTreatsACopy) {
  std::vector<ArrayRef> slices;
  std::vector<ArrayRef> copies;
  std::vector<ExpressionRef> operands = {Number("1"), StringLiteral("a"), StringLiteral("day")};
  for (const ArrayRef& sample : Samples()) {
    operands.push_back(ColumnRef(slices.size(), sample->type()));
    slices.push_back(arrow::Concatenate(arrow::ArrayVector(16, sample)).ValueOrDie()->Slice(3, 67));
    copies.push_back(arrow::Concatenate({slices.back(), sample->Slice(0, 0)}).ValueOrDie());
  }
  std::vector<std::string_view> names = {"+", "-", "*", "/", "//", "%", "||", "=", "<"};
  names.insert(names.end(), FunctionNames().begin(), FunctionNames().end());

  int compared = 0;
  const auto check = [&](const absl::StatusOr<ExpressionRef>& call) {
    if (!call.ok()) return;
    SCOPED_TRACE(ToString(**call, {}));
    const auto from_slices = Evaluate(*call, slices);
    const auto from_copies = Evaluate(DecodeExpressions(EncodeExpressions({*call}))[0], copies);
    ASSERT_EQ(from_slices.status(), from_copies.status());
    EXPECT_TRUE(from_slices.ok() || MayFail(**call)) << from_slices.status();
    if (!from_slices.ok()) return;
    EXPECT_TRUE((*from_slices)->Equals(*from_copies, arrow::EqualOptions().nans_equal(true)));
    ++compared;
  };
  for (const ExpressionRef& a : operands) {
    for (const std::string_view name : names) check(Call(name, {a}));
    for (const ExpressionRef& b : operands) {
      check(Cast(a, b->type));
      for (const std::string_view name : names) check(Call(name, {a, b}));
    }
  }
  EXPECT_GT(compared, 2000);
}

TEST(ExpressionTest, WhateverGarbledTextParsesIsWrittenSoThatItReadsBack) {
  const std::vector<std::string> pieces = {
      "2024-02-29", "10:11:12", "0",     "9",   "99999999999999999999",
      "-",          "+",        ".",     ":",   " ",
      "e",          "_",        " days", "T",   " (BC)",
      "x",          "é",        "Z",     "+05", "y"};
  std::mt19937 random(1);
  std::string json = "[null";
  for (int row = 0; row < 20'000; ++row) {
    json += ",\"";
    for (int count = random() % 6; count > 0; --count) json += pieces[random() % pieces.size()];
    json += '"';
  }
  const ArrayRef texts = Json(arrow::utf8(), json + "]");
  for (const TypeRef& type :
       {arrow::int64(), arrow::uint64(), arrow::decimal128(38, 9), arrow::float32(),
        arrow::float64(), arrow::date32(), arrow::time64(arrow::TimeUnit::MICRO),
        arrow::timestamp(arrow::TimeUnit::MICRO), arrow::month_day_nano_interval()}) {
    SCOPED_TRACE(type->ToString());
    const ExpressionRef parsed = Cast(kText, type, /*lenient=*/true).value();
    const ArrayRef values = Evaluate(parsed, {texts}).value();
    EXPECT_GT(values->length() - values->null_count(), 10);
    const auto again = Evaluate(Cast(Cast(parsed, arrow::utf8()).value(), type).value(), {texts});
    ASSERT_TRUE(again.ok()) << again.status();
    EXPECT_TRUE(values->Equals(*again));
  }
}

TEST(ExpressionTest, WhatLiesUnderANullRaisesNoError) {
  const auto hide_first = [](const ArrayRef& array) {
    const auto data = array->data()->Copy();
    data->buffers[0] = arrow::Buffer::FromString("\x02");
    data->null_count = 1;
    return arrow::MakeArray(data);
  };
  ExpectValues(Evaluate(Make("+", kInteger, Number("1")),
                        {hide_first(Json(arrow::int32(), "[2147483647, 1]"))}),
               "[null, 2]");
  const TypeRef texts = arrow::list(arrow::utf8());
  ExpectValues(Evaluate(Cast(ColumnRef(0, texts), arrow::list(arrow::int32())).value(),
                        {hide_first(Json(texts, R"([["x"], ["1"]])"))}),
               "[null, [1]]");
}

TEST(ExpressionTest, NoRowsGiveAnEmptyArrayAndNoError) {
  ExpectValues(
      Evaluate(Cast(StringLiteral("x"), arrow::int32()).value(), {Json(arrow::int32(), "[]")}),
      "[]");
}

TEST(ExpressionTest, AConditionStopsAtANullTerm) {
  const ExpressionRef both =
      Make("and", Make(">", Cast(kText, arrow::int32(), /*lenient=*/true).value(), Number("0")),
           Make(">", Cast(kText, arrow::int32()).value(), Number("5")));
  const ArrayRef texts = Json(arrow::utf8(), R"(["x", "3", "7"])");
  EXPECT_THAT(Evaluate(both, {texts}), StatusIs(_, HasSubstr("'x'")));
  const auto result = Evaluator::MakeCondition(both).value()->Evaluate({texts->data()}, 3);
  ExpectValues(arrow::MakeArray(result.value()), "[false, false, true]");
}

TEST(ExpressionTest, AsksForFewerRowsWhenTheirTextIsLong) {
  const auto evaluator = Evaluator::Make(Make("repeat", kText, Number("10000"))).value();
  const auto texts = Json(arrow::utf8(), R"(["abcde", "abcde", "abcde"])")->data();
  EXPECT_EQ(evaluator->EvaluateWithin({texts}, 3, 80000).value(), nullptr);
  EXPECT_NE(evaluator->EvaluateWithin({texts->Slice(0, 1)}, 1, 100).value(), nullptr);
  EXPECT_NE(evaluator->Evaluate({texts}, 3).value(), nullptr);
}

TEST(ExpressionTest, FoldsConstantsUnlessTheyFailOrAreLong) {
  const ExpressionRef million = Make("repeat", StringLiteral("x"), Number("1000000"));
  EXPECT_EQ(million->kind, Expression::Kind::kCall);
  ExpectValues(Evaluate(Make("length", million), {Json(arrow::int32(), "[1, 2]")}),
               "[1000000, 1000000]");
  EXPECT_EQ(ToString(*Make("*", Number("1.5"), Number("2")), {}), "3.0");
  const ExpressionRef overflow = Make("+", Number("2147483647"), Number("1"));
  EXPECT_EQ(overflow->kind, Expression::Kind::kCall);
  EXPECT_TRUE(MayFail(*overflow));
  EXPECT_FALSE(MayFail(*Make("try", overflow)));
}

TEST(ExpressionTest, ComparesAColumnInItsOwnTypeWhenTheConstantAllows) {
  const std::vector<std::string> names = {"x"};
  EXPECT_EQ(ToString(*Make("<", kInteger, Number("2.0")), names), "x < 2");
  EXPECT_EQ(ToString(*Make("<", kInteger, Number("2.5")), names), "CAST(x AS DECIMAL(11,1)) < 2.5");
  const ExpressionRef later = Make("+", Cast(StringLiteral("2024-02-28"), arrow::date32()).value(),
                                   Make("to_days", Number("1")));
  const ExpressionRef before = Make("<=", ColumnRef(0, arrow::date32()), later);
  EXPECT_EQ(ToString(*before, names), "x <= DATE '2024-02-29'");
  EXPECT_FALSE(MayFail(*before));
}

TEST(ExpressionTest, SubstitutesColumnsAndKeepsTypes) {
  const ExpressionRef sum = Make("+", ColumnRef(1, arrow::decimal128(9, 2)), kInteger);
  const ExpressionRef constant = Cast(Number("1.5"), arrow::decimal128(9, 2)).value();
  const ExpressionRef folded = Substitute(sum, {Number("2"), constant});
  EXPECT_EQ(ToString(*folded, {}), "3.50");
  EXPECT_TRUE(folded->type->Equals(sum->type));
}

TEST(ExpressionTest, TellsZerosApartButNotNans) {
  const auto real = [](const char* text) { return Cast(StringLiteral(text), arrow::float64()); };
  EXPECT_FALSE(Equal(**real("0"), **real("-0")));
  EXPECT_TRUE(Equal(**real("nan"), **real("nan")));
}

TEST(ExpressionTest, EncodesLiteralsOfEveryTypeAndRefusesACutEncoding) {
  std::vector<ExpressionRef> literals;
  for (const ArrayRef& sample : Samples()) {
    for (int row = 0; row < sample->length(); ++row) {
      literals.push_back(Literal(sample->GetScalar(row).ValueOrDie()));
    }
  }
  const std::string bytes = EncodeExpressions(literals);
  EXPECT_TRUE(std::ranges::equal(DecodeExpressions(bytes), literals,
                                 [](const auto& a, const auto& b) { return Equal(*a, *b); }));
  EXPECT_THROW(DecodeExpressions(bytes.substr(0, bytes.size() / 2)), std::runtime_error);
  EXPECT_THROW(DecodeExpressions(""), std::runtime_error);
}

TEST(ExpressionTest, RunsADeepExpressionAndRefusesADeeperOne) {
  ExpressionRef sum = kInteger;
  for (int i = 0; i < 2000; ++i) sum = Make("+", sum, Number("1"));
  ExpectValues(
      Evaluate(DecodeExpressions(EncodeExpressions({sum}))[0], {Json(arrow::int32(), "[1]")}),
      "[2001]");
  absl::StatusOr<ExpressionRef> deeper = sum;
  while (deeper.ok()) deeper = Call("negate", {*deeper});
  EXPECT_THAT(deeper, StatusIs(_, HasSubstr("too deep")));
}

TEST(ExpressionTest, RefusesAnExpressionThatDoublesAtEachLevel) {
  absl::StatusOr<ExpressionRef> sum = kInteger;
  while (sum.ok()) sum = Call("+", {*sum, *sum});
  EXPECT_THAT(sum, StatusIs(_, HasSubstr("too large")));
}

}  // namespace
}  // namespace weir
