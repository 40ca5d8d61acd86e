// Functions of lists. Positions count from 1, or back from -1.

#include <algorithm>

#include "engine/table/expression/comparison.h"
#include "engine/table/expression/function_table.h"

namespace weir::scalar {
namespace {

using Picks = std::vector<Pick>;

// A bare NULL counts as a list of nulls. Gives null for what is no list.
TypeRef ListType(const ExpressionRef& value) {
  if (IsNull(*value->type)) return arrow::list(arrow::null());
  return value->type->id() == arrow::Type::LIST ? value->type : nullptr;
}

const TypeRef& ElementType(const TypeRef& list) { return list->field(0)->type(); }

// For a list and then arguments of fixed types.
Binder BindList(std::vector<TypeRef> others, TypeRef (*result)(const TypeRef& list)) {
  return [others = std::move(others), result](Arguments arguments) -> std::optional<Signature> {
    if (arguments.size() != 1 + others.size()) return std::nullopt;
    const TypeRef list = ListType(arguments[0]);
    if (list == nullptr) return std::nullopt;
    Signature signature{{list}, result(list)};
    for (size_t i = 0; i < others.size(); ++i) {
      if (!ImplicitCastCost(arguments[1 + i], others[i])) return std::nullopt;
      signature.parameters.push_back(others[i]);
    }
    return signature.result != nullptr ? std::optional(signature) : std::nullopt;
  };
}

TypeRef SameList(const TypeRef& list) { return list; }

class Lists {
 public:
  explicit Lists(const Vector& vector) : vector_(vector) {}
  Extent operator[](int64_t row) const { return ExtentOf(*vector_.data, vector_.Index(row)); }
  const Data& elements() const { return vector_.data->child_data[0]; }

 private:
  const Vector& vector_;
};

void Append(Picks& picks, int32_t source, Extent extent) {
  CheckBatchSize(picks.size() + std::max(extent.end - extent.begin, 0), sizeof(Pick));
  for (int32_t i = extent.begin; i < extent.end; ++i) picks.push_back({source, i});
}

// `fill` adds the elements of one of `rows`. The other rows are null.
Data BuildLists(const TypeRef& type, const RowSet& rows, absl::Span<const Data> sources,
                absl::FunctionRef<void(int64_t row, Picks& picks)> fill) {
  std::vector<int32_t> offsets = {0};
  Picks picks;
  for (int64_t row = 0; row < rows.batch_rows(); ++row) {
    if (rows.Has(row)) fill(row, picks);
    offsets.push_back(picks.size());
  }
  return MakeLists(type, rows, offsets, Gather(ElementType(type), sources, picks));
}

// `change` is given the elements of one list, and returns the end of those to keep.
Data Rearrange(const Frame& frame, Picks::iterator (*change)(const arrow::ArrayData&,
                                                             Picks::iterator, Picks::iterator)) {
  const Lists lists(frame.arguments[0]);
  return BuildLists(frame.type, AllValid(frame.arguments, frame.rows), {lists.elements()},
                    [&](int64_t row, Picks& picks) {
                      const size_t start = picks.size();
                      Append(picks, 0, lists[row]);
                      picks.erase(change(*lists.elements(), picks.begin() + start, picks.end()),
                                  picks.end());
                    });
}

Picks::iterator Sort(const arrow::ArrayData& values, Picks::iterator begin, Picks::iterator end) {
  std::sort(begin, end, [&](Pick a, Pick b) {
    const int order = CompareValues(values, a.index, values, b.index);
    return order != 0 ? order < 0 : a.index < b.index;
  });
  return end;
}

// Leaves out nulls.
Picks::iterator Distinct(const arrow::ArrayData& values, Picks::iterator begin,
                         Picks::iterator end) {
  end = std::remove_if(begin, end, [&](Pick pick) { return !IsValid(values, pick.index); });
  return std::unique(begin, Sort(values, begin, end), [&](Pick a, Pick b) {
    return CompareValues(values, a.index, values, b.index) == 0;
  });
}

Data CountElements(const Frame& frame) {
  return MapRows<int64_t>(frame.type, AllValid(frame.arguments, frame.rows),
                          [lists = Lists(frame.arguments[0])](int64_t row) {
                            return lists[row].end - lists[row].begin;
                          });
}

Data ListValue(const Frame& frame) {
  std::vector<Data> sources;
  for (const Vector& argument : frame.arguments) sources.push_back(argument.data);
  return BuildLists(frame.type, frame.rows, sources, [&](int64_t row, Picks& picks) {
    for (int32_t i = 0; std::cmp_less(i, sources.size()); ++i) {
      picks.push_back({i, static_cast<int32_t>(frame.arguments[i].Index(row))});
    }
  });
}

Data Extract(const Frame& frame) {
  const Lists lists(frame.arguments[0]);
  const Reader<int64_t> positions(frame.arguments[1]);
  Picks picks(frame.rows.batch_rows());
  AllValid(frame.arguments, frame.rows).ForEach([&](int64_t row) {
    const auto [begin, end] = lists[row];
    const int64_t position = positions[row];
    if (position != 0 && position <= end - begin && position >= begin - end) {
      picks[row] = {0, static_cast<int32_t>(position > 0 ? begin + position - 1 : end + position)};
    }
  });
  return Gather(frame.type, {lists.elements()}, picks);
}

Data Slice(const Frame& frame) {
  const Lists lists(frame.arguments[0]);
  return BuildLists(frame.type, AllValid(frame.arguments, frame.rows), {lists.elements()},
                    [&](int64_t row, Picks& picks) {
                      const auto [begin, end] = lists[row];
                      const auto through = [&](int argument, int less) -> int32_t {
                        const int64_t position = Reader<int64_t>(frame.arguments[argument])[row];
                        const Int128 count =
                            position < 0 ? Int128{end - begin} + position + 1 : position;
                        return begin + std::clamp<Int128>(count - less, 0, end - begin);
                      };
                      Append(picks, 0, {through(1, 1), through(2, 0)});
                    });
}

// A null list adds nothing.
Data Concatenate(const Frame& frame, const RowSet& rows) {
  std::vector<Data> sources;
  for (const Vector& list : frame.arguments) sources.push_back(Lists(list).elements());
  return BuildLists(frame.type, rows, sources, [&](int64_t row, Picks& picks) {
    for (int32_t i = 0; std::cmp_less(i, sources.size()); ++i) {
      const Vector& list = frame.arguments[i];
      if (IsValid(*list.data, list.Index(row))) Append(picks, i, Lists(list)[row]);
    }
  });
}

std::optional<Signature> BindConcatenation(Arguments lists) {
  if (!std::ranges::all_of(lists, [](const auto& list) { return ListType(list) != nullptr; })) {
    return std::nullopt;
  }
  const TypeRef type = RequireCommonType(lists, Unify::kToMerge);
  if (IsNull(*type)) return std::nullopt;
  return Signature{std::vector(lists.size(), type), type};
}

Data Flatten(const Frame& frame) {
  const Lists outer(frame.arguments[0]);
  const arrow::ArrayData& inner = *outer.elements();
  return BuildLists(frame.type, AllValid(frame.arguments, frame.rows), {inner.child_data[0]},
                    [&](int64_t row, Picks& picks) {
                      for (auto [i, end] = outer[row]; i < end; ++i) {
                        if (IsValid(inner, i)) Append(picks, 0, ExtentOf(inner, i));
                      }
                    });
}

Binder BindSearch(const TypeRef& result) {
  return [result](Arguments arguments) -> std::optional<Signature> {
    if (arguments.size() != 2 || ListType(arguments[0]) == nullptr) return std::nullopt;
    const TypeRef type = RequireCommonType(
        {ColumnRef(0, ElementType(ListType(arguments[0]))), arguments[1]}, Unify::kToCompare);
    return Signature{{arrow::list(type), type}, result};
  };
}

std::optional<int32_t> Position(const Frame& frame, int64_t row) {
  const Lists lists(frame.arguments[0]);
  const Vector& wanted = frame.arguments[1];
  const auto [begin, end] = lists[row];
  for (int32_t i = begin; i < end; ++i) {
    if (CompareValues(*lists.elements(), i, *wanted.data, wanted.Index(row)) == 0) {
      return i - begin + 1;
    }
  }
  return std::nullopt;
}

// Null if all of the elements are, but empty if there are none.
Data JoinElements(const Frame& frame) {
  const Lists lists(frame.arguments[0]);
  const arrow::ArrayData& elements = *lists.elements();
  const RowSet valid = AllValid(frame.arguments, frame.rows).Where([&](int64_t row) {
    auto [i, end] = lists[row];
    while (i < end && !IsValid(elements, i)) ++i;
    return i < end || lists[row].begin == end;
  });
  return WriteRows<TextWriter>(frame.type, valid, [&](TextWriter& out, int64_t row) {
    Text separator;
    for (auto [i, end] = lists[row]; i < end; ++i) {
      if (!IsValid(elements, i)) continue;
      out.Append(separator);
      out.Append(Reader<Text>(elements)[i]);
      separator = Reader<Text>(frame.arguments[1])[row];
    }
  });
}

// Of (stop), (start, stop) or (start, stop, step).
Data Series(const Frame& frame, bool inclusive) {
  const RowSet valid = AllValid(frame.arguments, frame.rows);
  const size_t given = frame.arguments.size();
  std::vector<int32_t> offsets = {0};
  std::vector<int64_t> values;
  for (int64_t row = 0; row < valid.batch_rows(); ++row) {
    const auto argument = [&](size_t i) -> Int128 {
      return Reader<int64_t>(frame.arguments[i])[row];
    };
    if (const Int128 step = given == 3 ? argument(2) : 1; valid.Has(row) && step != 0) {
      const Int128 start = given > 1 ? argument(0) : 0;
      const Int128 stop = argument(given > 1 ? 1 : 0) - (inclusive ? 0 : step > 0 ? 1 : -1);
      const Int128 count = std::clamp<Int128>((stop - start + step) / step, 0, Int128{1} << 40);
      CheckBatchSize(values.size() + count, sizeof(int64_t));
      for (int64_t i = 0; i < count; ++i) values.push_back(start + i * step);
    }
    offsets.push_back(values.size());
  }
  return MakeLists(frame.type, valid, offsets,
                   MapRows<int64_t>(arrow::int64(), RowSet::All(values.size()),
                                    [&](int64_t i) { return values[i]; }));
}

void AddMakers(FunctionTable& table) {
  table.Add(
      "list_value list_pack", "value, ...",
      [](Arguments values) {
        const TypeRef type = RequireCommonType(values, Unify::kToMerge);
        return Signature{std::vector(values.size(), type), arrow::list(type)};
      },
      ListValue);
  table.Add("list_concat list_cat array_concat concat", "list, ...", BindConcatenation,
            [](const Frame& frame) { return Concatenate(frame, frame.rows); });
  table.Add("||", "list, list", BindConcatenation, [](const Frame& frame) {
    return Concatenate(frame, AllValid(frame.arguments, frame.rows));
  });
  table.AddRewrite("list_append array_append", "list, value", 2, [](Arguments arguments) {
    return MakeCall("list_concat", {arguments[0], MakeCall("list_value", {arguments[1]})});
  });
  table.AddRewrite("list_prepend array_prepend", "value, list", 2, [](Arguments arguments) {
    return MakeCall("list_concat", {MakeCall("list_value", {arguments[0]}), arguments[1]});
  });
  for (const size_t count : {1, 2, 3}) {
    for (const bool inclusive : {false, true}) {
      const Signature signature{std::vector(count, arrow::int64()), arrow::list(arrow::int64())};
      const auto kernel = [inclusive](const Frame& frame) { return Series(frame, inclusive); };
      table.Add(inclusive ? "generate_series" : "range", signature, kernel).may_fail = true;
    }
  }
}

}  // namespace

void AddLists(FunctionTable& table) {
  AddMakers(table);
  const TypeRef& bigint = arrow::int64();
  table.Add("length len array_length", "list",
            BindList({}, [](const TypeRef&) { return arrow::int64(); }), CountElements);
  table.Add("list_extract list_element array_extract", "list, BIGINT",
            BindList({bigint}, [](const TypeRef& list) { return ElementType(list); }), Extract);
  table.Add("list_slice array_slice", "list, BIGINT, BIGINT", BindList({bigint, bigint}, SameList),
            Slice);

  table.Add("list_contains list_has array_contains array_has contains", "list, value",
            BindSearch(arrow::boolean()), [](const Frame& frame) {
              return MapRows<bool>(frame.type, AllValid(frame.arguments, frame.rows),
                                   [&](int64_t row) { return Position(frame, row).has_value(); });
            });
  table.Add("list_position list_indexof array_position", "list, value", BindSearch(arrow::int32()),
            [](const Frame& frame) {
              return MapRows<std::optional<int32_t>>(
                  frame.type, frame.arguments[0].Valid(frame.rows),
                  [&](int64_t row) { return Position(frame, row); });
            });
  const Binder joinable = BindList({arrow::utf8()}, [](const TypeRef&) { return arrow::utf8(); });
  table.Add(
      "array_to_string", "list, VARCHAR",
      [joinable](Arguments arguments) {
        std::optional<Signature> signature = joinable(arguments);
        if (signature) signature->parameters[0] = arrow::list(arrow::utf8());
        return signature;
      },
      JoinElements);

  table.Add("list_sort array_sort", "list", BindList({}, SameList),
            [](const Frame& frame) { return Rearrange(frame, Sort); });
  table.Add("list_distinct array_distinct", "list", BindList({}, SameList),
            [](const Frame& frame) { return Rearrange(frame, Distinct); });
  for (const int end : {1, -1}) {
    table.AddRewrite(end == 1 ? "list_min" : "list_max", "list", 1, [end](Arguments list) {
      return MakeCall("list_extract", {MakeCall("list_distinct", {list[0]}), IntegerLiteral(end)});
    });
  }
  table.Add("list_reverse array_reverse", "list", BindList({}, SameList), [](const Frame& frame) {
    return Rearrange(frame,
                     [](const arrow::ArrayData&, Picks::iterator begin, Picks::iterator end) {
                       std::reverse(begin, end);
                       return end;
                     });
  });
  table.Add("flatten", "list of lists",
            BindList({},
                     [](const TypeRef& list) {
                       return ElementType(list)->id() == arrow::Type::LIST ? ElementType(list)
                                                                           : nullptr;
                     }),
            Flatten);
}

}  // namespace weir::scalar
