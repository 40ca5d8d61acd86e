// Three-valued logic, and the calls that choose which of their arguments a row reaches.

#include "arrow/scalar.h"
#include "engine/table/expression/function_table.h"

namespace weir::scalar {
namespace {

Binder BindBooleans(size_t least, size_t most) {
  return [=](Arguments values) -> std::optional<Signature> {
    if (values.size() < least || values.size() > most) return std::nullopt;
    return Signature{std::vector(values.size(), arrow::boolean()), arrow::boolean()};
  };
}

// AND if `decisive` is false, and OR if it is true: one term with that value settles a row.
Data Connect(const Frame& frame, bool decisive) {
  RowSet open = frame.rows;
  RowSet unknown = RowSet::None(open.batch_rows());
  for (size_t i = 0; i < frame.arguments.size() && !open.empty(); ++i) {
    const Vector term = frame.evaluate(i, open);
    const RowSet truths = term.True(open);
    if (frame.as_condition) {
      open = decisive ? open - truths : truths;
    } else {
      const RowSet valid = term.Valid(open);
      unknown |= open - valid;
      open -= decisive ? truths : valid - truths;
    }
  }
  unknown &= open;
  return MakeBooleans(frame.rows - unknown, decisive ? frame.rows - open : open - unknown);
}

std::optional<Signature> BindCase(Arguments arguments) {
  if (arguments.size() < 3 || arguments.size() % 2 == 0) return std::nullopt;
  std::vector<ExpressionRef> results = {arguments.back()};
  for (size_t i = 1; i < arguments.size(); i += 2) results.push_back(arguments[i]);
  const TypeRef type = RequireCommonType(results, Unify::kToMerge);
  Signature signature{std::vector(arguments.size(), type), type};
  for (size_t i = 0; i + 1 < arguments.size(); i += 2) signature.parameters[i] = arrow::boolean();
  return signature;
}

Data Case(const Frame& frame) {
  Patchwork result(frame.rows.batch_rows());
  RowSet open = frame.rows;
  const size_t otherwise = frame.arguments.size() - 1;
  for (size_t i = 0; i < otherwise && !open.empty(); i += 2) {
    const RowSet chosen = frame.evaluate(i, open).True(open);
    if (chosen.empty()) continue;
    result.Take(frame.evaluate(i + 1, chosen), chosen);
    open -= chosen;
  }
  if (!open.empty()) result.Take(frame.evaluate(otherwise, open), open);
  return result.Finish(frame.type);
}

std::optional<Signature> BindCoalesce(Arguments values) {
  if (values.empty()) return std::nullopt;
  const TypeRef type = RequireCommonType(values, Unify::kToMerge);
  return Signature{std::vector(values.size(), type), type};
}

Data Coalesce(const Frame& frame) {
  RowSet open = frame.rows;
  const Vector first = frame.evaluate(0, open);
  RowSet chosen = first.Valid(open);
  if ((open -= chosen).empty()) return Expand(first, chosen);
  Patchwork result(open.batch_rows());
  result.Take(first, chosen);
  for (size_t i = 1; i < frame.arguments.size() && !open.empty(); ++i) {
    const Vector next = frame.evaluate(i, open);
    chosen = next.Valid(open);
    result.Take(next, chosen);
    open -= chosen;
  }
  return result.Finish(frame.type);
}

// Halves `rows` until those that fail stand alone, and leaves them null.
void Try(const Frame& frame, const RowSet& rows, Patchwork& result) {
  int64_t half = 0;
  try {
    return result.Take(frame.evaluate(0, rows), rows);
  } catch (const ExpressionError&) {
    half = rows.Count() / 2;
  }
  if (half == 0) return;
  const RowSet first = rows.Where([&](int64_t) { return half-- > 0; });
  Try(frame, first, result);
  Try(frame, rows - first, result);
}

void AddErrors(FunctionTable& table) {
  const auto raise = [](const Frame& frame) {
    const Vector& message = frame.arguments[0];
    message.Valid(frame.rows).ForEach([&](int64_t row) { Fail(Reader<Text>(message)[row]); });
    return MakeNulls(frame.type, frame.rows.batch_rows());
  };
  table.Add("error", Signature{{arrow::utf8()}, arrow::null()}, raise).may_fail = true;

  const auto bind = [](Arguments values) {
    return values.size() == 1 ? BindCoalesce(values) : std::nullopt;
  };
  const auto attempt = [](const Frame& frame) {
    Patchwork result(frame.rows.batch_rows());
    Try(frame, frame.rows, result);
    return result.Finish(frame.type);
  };
  table.Add("try", "value", bind, attempt).lazy = true;
}

}  // namespace

void AddLogic(FunctionTable& table) {
  const Binder terms = BindBooleans(1, std::numeric_limits<size_t>::max());
  table.Add("and", "BOOLEAN, ...", terms, [](const Frame& frame) { return Connect(frame, false); })
      .lazy = true;
  table.Add("or", "BOOLEAN, ...", terms, [](const Frame& frame) { return Connect(frame, true); })
      .lazy = true;
  table.Add("not", "BOOLEAN", BindBooleans(1, 1), [](const Frame& frame) {
    const RowSet valid = frame.arguments[0].Valid(frame.rows);
    return MakeBooleans(valid, valid - frame.arguments[0].True(valid));
  });
  table.Add(
      "is_null", "value",
      [](Arguments values) -> std::optional<Signature> {
        if (values.size() != 1) return std::nullopt;
        return Signature{TypesOf(values), arrow::boolean()};
      },
      [](const Frame& frame) {
        return MakeBooleans(frame.rows, frame.rows - frame.arguments[0].Valid(frame.rows));
      });

  table.Add("case", "condition, result, ..., else", BindCase, Case).lazy = true;
  table.Add("coalesce", "value, ...", BindCoalesce, Coalesce).lazy = true;
  table.AddRewrite("if", "condition, result, else", 3, [](Arguments arguments) {
    return MakeCall("case", {arguments.begin(), arguments.end()});
  });
  table.AddRewrite("ifnull", "value, value", 2, [](Arguments arguments) {
    return MakeCall("coalesce", {arguments.begin(), arguments.end()});
  });
  AddErrors(table);
  table.AddRewrite("typeof", "value", 1, [](Arguments arguments) {
    return Literal(std::make_shared<arrow::StringScalar>(TypeName(*arguments[0]->type)));
  });
}

}  // namespace weir::scalar
