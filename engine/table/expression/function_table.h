#pragma once

// Every function and operator, with its overloads.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "engine/table/expression/coercion.h"
#include "engine/table/expression/expression.h"
#include "engine/table/expression/per_value.h"

namespace weir::scalar {

// One call on one batch.
struct Frame {
  const TypeRef& type;  // Of the result.
  // The rows to compute, at least one. The others raise no error, and their results do not matter.
  const RowSet& rows;
  // Not all are constant, unless the batch has one row. A lazy kernel gets them from `evaluate`.
  absl::Span<const Vector> arguments;
  absl::FunctionRef<Vector(size_t argument, const RowSet& rows)> evaluate;
  bool as_condition;  // Whether null and false mean the same to the caller.
};

// Returns an array as long as the batch. Each evaluator has its own copy, which may keep state.
using Kernel = std::function<Data(const Frame&)>;

struct Signature {
  std::vector<TypeRef> parameters;  // What the arguments are cast to.
  TypeRef result;
};
// Gives nothing if the arguments do not suit it, or fails if it has more to say.
using Binder = std::function<std::optional<Signature>(Arguments)>;
using Rewriter = std::function<ExpressionRef(Arguments)>;

struct Overload {
  // Either `signature` or these two, of which `takes` is for messages.
  std::string_view takes;
  Binder bind;
  Signature signature;

  // Either a kernel, or a way to say the call in terms of others.
  Kernel kernel;
  Rewriter rewrite;

  bool may_fail = false;
  bool lazy = false;
  // Fails at a bad constant argument before any row is read.
  void (*check)(Arguments) = nullptr;
};

template <class T>
TypeRef TypeOf() {
  if constexpr (std::is_same_v<T, Text> || std::is_same_v<T, TextWriter>) return arrow::utf8();
  if constexpr (std::is_same_v<T, TextListWriter>) return arrow::list(arrow::utf8());
  if constexpr (std::is_same_v<T, Blob>) return arrow::binary();
  if constexpr (std::is_same_v<T, bool>) return arrow::boolean();
  if constexpr (std::is_same_v<T, int8_t>) return arrow::int8();
  if constexpr (std::is_same_v<T, int32_t>) return arrow::int32();
  if constexpr (std::is_same_v<T, int64_t>) return arrow::int64();
  if constexpr (std::is_same_v<T, float>) return arrow::float32();
  if constexpr (std::is_same_v<T, double>) return arrow::float64();
  if constexpr (std::is_same_v<T, Int128>) return HugeintType();
  if constexpr (std::is_same_v<T, Date>) return arrow::date32();
  if constexpr (std::is_same_v<T, Time>) return TimeType();
  if constexpr (std::is_same_v<T, Timestamp>) return TimestampType();
  if constexpr (std::is_same_v<T, Interval>) return arrow::month_day_nano_interval();
}

template <class Result, class... Values>
Signature SignatureOf(Result (*)(Values...)) {
  return {{TypeOf<Values>()...}, TypeOf<Result>()};
}

template <class Lambda>
Data MapValues(const Frame& frame, Lambda&& lambda) {
  return MapValues(frame.type, frame.rows, frame.arguments, std::forward<Lambda>(lambda));
}

template <class Lambda>
Kernel PerValue(const Lambda& lambda) {
  if constexpr (std::is_empty_v<Lambda>) {
    // All of these share one instantiation of std::function.
    return +[](const Frame& frame) { return MapValues(frame, Lambda()); };
  } else {
    return [own = lambda](const Frame& frame) mutable { return MapValues(frame, own); };
  }
}

// In each method, `names` is a function's name and its other names, with spaces between.
class FunctionTable {
 public:
  static const FunctionTable& Get();

  // A function of single values, which is null if any of them is. The lambda's types are its
  // signature, but a zoned timestamp may stand for a plain one, and makes the result zoned too.
  template <class Lambda>
  Overload& Add(std::string_view names, const Lambda& lambda) {
    return Add(names, SignatureOf(static_cast<Shape<Lambda>::Plain*>(nullptr)), PerValue(lambda));
  }
  template <class Lambda>
  Overload& AddFallible(std::string_view names, const Lambda& lambda) {
    Overload& overload = Add(names, lambda);
    overload.may_fail = true;
    return overload;
  }
  Overload& Add(std::string_view names, Signature signature, Kernel kernel);
  Overload& Add(std::string_view names, std::string_view takes, Binder bind, Kernel kernel);
  void AddRewrite(std::string_view names, std::vector<TypeRef> parameters, Rewriter rewrite);
  // For `arity` arguments of any types.
  void AddRewrite(std::string_view names, std::string_view takes, size_t arity, Rewriter rewrite);

  // The number of the overload that needs the fewest casts, and the first of those. Fails if none.
  std::pair<int, Signature> Resolve(std::string_view name, Arguments arguments) const;
  const Overload& overload(int number) const { return overloads_.at(number); }
  absl::Span<const std::string_view> names() const { return names_; }

 private:
  FunctionTable();
  Overload& Insert(std::string_view names, Overload overload);

  std::vector<Overload> overloads_;
  absl::flat_hash_map<std::string_view, std::vector<int>> numbers_;
  std::vector<std::string_view> names_;
};

// The families, each in the file of its name.
void AddArithmetic(FunctionTable& table);
void AddBytes(FunctionTable& table);
void AddComparisons(FunctionTable& table);
void AddDateArithmetic(FunctionTable& table);
void AddDateFormats(FunctionTable& table);
void AddDateParts(FunctionTable& table);
void AddLike(FunctionTable& table);
void AddLists(FunctionTable& table);
void AddLogic(FunctionTable& table);
void AddMath(FunctionTable& table);
void AddRegex(FunctionTable& table);
void AddStrings(FunctionTable& table);
void AddStructs(FunctionTable& table);

// Call() and Cast() for rewrites: these fail by throwing.
ExpressionRef MakeCall(std::string_view function, std::vector<ExpressionRef> arguments);
ExpressionRef MakeCast(ExpressionRef value, TypeRef type, bool lenient = false);
ExpressionRef IntegerLiteral(int64_t value);
// A call whose overload has been picked, and whose arguments have been cast.
ExpressionRef CallNode(std::string_view function, int overload, TypeRef type,
                       std::vector<ExpressionRef> arguments);
bool IsCast(const Expression& value);

}  // namespace weir::scalar
