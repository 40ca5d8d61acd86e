// Functions of structs and maps.

#include <algorithm>
#include <numeric>

#include "engine/table/expression/comparison.h"
#include "engine/table/expression/function_table.h"

namespace weir::scalar {
namespace {

using arrow::Type;

std::optional<Signature> BindPack(Arguments arguments) {
  if (arguments.empty() || arguments.size() % 2 != 0) return std::nullopt;
  arrow::FieldVector fields;
  for (size_t i = 0; i < arguments.size(); i += 2) {
    const std::optional<Text> name = ConstantText(*arguments[i]);
    if (!name) return std::nullopt;
    if (!name->empty() && FindField(arrow::StructType(fields), *name)) {
      Fail("a struct cannot have two fields named ", Quote(*name));
    }
    fields.push_back(arrow::field(std::string(*name), arguments[i + 1]->type));
  }
  return Signature{TypesOf(arguments), arrow::struct_(fields)};
}

Data Pack(const Frame& frame) {
  arrow::ArrayDataVector fields;
  for (size_t i = 1; i < frame.arguments.size(); i += 2) {
    fields.push_back(Expand(frame.arguments[i], frame.rows));
  }
  return MakeData(frame.type, frame.rows, {}, std::move(fields));
}

std::optional<Signature> BindField(Arguments arguments) {
  if (arguments.size() != 2 || arguments[0]->type->id() != Type::STRUCT) return std::nullopt;
  const TypeRef& type = arguments[0]->type;
  if (const std::optional<int64_t> position = ConstantInteger(*arguments[1])) {
    if (*position < 1 || *position > type->num_fields()) {
      Fail(TypeName(*type), " has no field number ", *position);
    }
    return Signature{{type, arrow::int64()}, type->field(*position - 1)->type()};
  }
  const std::optional<Text> name = ConstantText(*arguments[1]);
  if (!name) return std::nullopt;
  const std::optional<int> field = FindField(*type, *name);
  if (!field) Fail("there is no field ", Quote(*name), " in ", TypeName(*type));
  return Signature{{type, arrow::utf8()}, type->field(*field)->type()};
}

Data Field(const Frame& frame) {
  const Vector& structs = frame.arguments[0];
  const Vector& key = frame.arguments[1];
  const int field = key.type()->id() == Type::STRING
                        ? *FindField(*structs.type(), Reader<Text>(key)[0])
                        : Reader<int64_t>(key)[0] - 1;
  return Keep({FieldOf(*structs.data, field)}, structs.Valid(RowSet::All(frame.rows.batch_rows())));
}

const TypeRef& EntryPart(const arrow::DataType& map, int part) {
  return map.field(0)->type()->field(part)->type();
}

// The keys (part 0) or the values (part 1), as lists.
void AddEntries(FunctionTable& table, Text name, int part) {
  table.Add(
      name, "map",
      [part](Arguments arguments) -> std::optional<Signature> {
        if (arguments.size() != 1 || arguments[0]->type->id() != Type::MAP) return std::nullopt;
        return Signature{TypesOf(arguments), arrow::list(EntryPart(*arguments[0]->type, part))};
      },
      [part](const Frame& frame) {
        Data lists = frame.arguments[0].data->Copy();
        lists->type = frame.type;
        lists->child_data = {FieldOf(*lists->child_data[0], part)};
        return lists;
      });
}

void CheckKeys(const arrow::ArrayData& keys, Extent extent) {
  std::vector<int32_t> order(extent.end - extent.begin);
  std::ranges::iota(order, extent.begin);
  const auto compare = [&](int32_t a, int32_t b) { return CompareValues(keys, a, keys, b); };
  std::ranges::sort(order, [&](int32_t a, int32_t b) { return compare(a, b) < 0; });
  if (!order.empty() && !IsValid(keys, order.back())) Fail("a key cannot be NULL");
  if (std::ranges::adjacent_find(order, [&](int32_t a, int32_t b) { return compare(a, b) == 0; }) !=
      order.end()) {
    Fail("the keys of a map must differ");
  }
}

Data MakeMaps(const Frame& frame) {
  const RowSet valid = AllValid(frame.arguments, frame.rows);
  const Data keys = Compact(frame.arguments[0], valid);
  const Data values = Compact(frame.arguments[1], valid);
  valid.ForEach([&](int64_t row) {
    const Extent extent = ExtentOf(*keys, row);
    if (const int32_t end = ExtentOf(*values, row).end; end != extent.end) {
      Fail("there are ", extent.end - extent.begin, " keys but ", end - extent.begin, " values");
    }
    CheckKeys(*keys->child_data[0], extent);
  });
  return MakeData(frame.type, valid, {keys->buffers[1]},
                  {MakeData(frame.type->field(0)->type(), RowSet::All(keys->child_data[0]->length),
                            {}, {keys->child_data[0], values->child_data[0]})});
}

std::optional<Signature> BindMap(Arguments lists) {
  const auto is_list = [](const ExpressionRef& value) { return value->type->id() == Type::LIST; };
  if (lists.size() != 2 || !std::ranges::all_of(lists, is_list)) return std::nullopt;
  const TypeRef& key = lists[0]->type->field(0)->type();
  // Arrow has no map whose keys have the null type.
  const TypeRef& usable = IsNull(*key) ? arrow::int32() : key;
  return Signature{{arrow::list(usable), lists[1]->type},
                   arrow::map(usable, lists[1]->type->field(0)->type())};
}

// For a map and then `others` more arguments.
void AddOnMap(FunctionTable& table, Text names, size_t others, Rewriter rewrite) {
  const auto bind = [others](Arguments arguments) -> std::optional<Signature> {
    if (arguments.size() != 1 + others || arguments[0]->type->id() != Type::MAP)
      return std::nullopt;
    return Signature{TypesOf(arguments), arrow::null()};
  };
  table.Add(names, others == 0 ? "map" : "map, key", bind, {}).rewrite = std::move(rewrite);
}

ExpressionRef Keys(Arguments arguments) { return MakeCall("map_keys", {arguments[0]}); }
ExpressionRef Values(Arguments arguments) { return MakeCall("map_values", {arguments[0]}); }
ExpressionRef Position(Arguments arguments) {
  return MakeCall("list_position", {Keys(arguments), arguments[1]});
}

void AddMaps(FunctionTable& table) {
  table.Add("map", "list of keys, list of values", BindMap, MakeMaps).may_fail = true;
  AddEntries(table, "map_keys", 0);
  AddEntries(table, "map_values", 1);
  AddOnMap(table, "cardinality", 0, [](Arguments arguments) {
    return MakeCast(MakeCall("len", {Keys(arguments)}), arrow::uint64());
  });
  AddOnMap(table, "map_contains contains", 1, [](Arguments arguments) {
    return MakeCall("list_contains", {Keys(arguments), arguments[1]});
  });
  AddOnMap(table, "map_extract_value list_extract", 1, [](Arguments arguments) {
    return MakeCall("list_extract", {Values(arguments), Position(arguments)});
  });
  AddOnMap(table, "map_extract element_at", 1, [](Arguments arguments) {
    const ExpressionRef position = MakeCall("coalesce", {Position(arguments), IntegerLiteral(0)});
    return MakeCall("list_slice", {Values(arguments), position, position});
  });
}

}  // namespace

void AddStructs(FunctionTable& table) {
  table.Add("struct_pack", "name := value, ...", BindPack, Pack);
  const auto any = [](Arguments values) { return Signature{TypesOf(values), arrow::null()}; };
  table.Add("row", "value, ...", any, {}).rewrite = [](Arguments values) {
    std::vector<ExpressionRef> fields;
    for (const ExpressionRef& value : values)
      fields.insert(fields.end(), {StringLiteral(""), value});
    return MakeCall("struct_pack", std::move(fields));
  };
  table.Add("struct_extract list_extract", "struct, constant name", BindField, Field);
  AddMaps(table);
}

}  // namespace weir::scalar
