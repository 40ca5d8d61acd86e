#include "engine/pipeline/yaml/ports.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/formats/format.h"
#include "engine/sql/syntax/syntax.h"

namespace weir::pipeline {
namespace {

using Kind = Param::Kind;

std::optional<Contract> ReadContract(const Param& port, const Place& owner) {
  const Param* schema = Given(port, "schema");
  const Param* mode = Given(port, "schema_mode");
  if (schema == nullptr) {
    if (mode != nullptr) owner.Add(mode->line, "schema_mode needs a schema beside it");
    return std::nullopt;
  }
  Contract contract;
  if (mode != nullptr) {
    contract.mode = static_cast<Contract::Mode>(
        owner.In("schema_mode").Choice(*mode, {"strict", "project", "cast"}).value_or(0));
  }
  const Place place = owner.In("schema");
  if (!place.IsMap(*schema, "{name: VARCHAR}")) return std::nullopt;
  if (schema->keys().empty()) place.Add(schema->line, "give at least one column");
  absl::flat_hash_set<std::string> seen;
  for (size_t i = 0; i < schema->keys().size(); ++i) {
    const std::string& name = schema->keys()[i];
    const Param& type = schema->items()[i];
    if (type.kind() == Kind::kNull && name.contains(')')) continue;  // Reported with its start.
    const Place column = place.In(absl::StrCat("column ", name));
    if (!seen.insert(absl::AsciiStrToLower(name)).second) {
      column.Add(type.line, "it is given twice; names match in any letter case");
    }
    const std::optional<std::string> text = column.Text(type);
    if (!text) continue;
    if (text->contains('(') && !text->contains(')')) {
      column.Add(type.line, "inside { }, put a type that holds a comma in quotes");
      continue;
    }
    column.Check(type.line, sql::Catch(*text, [&] {
                   contract.columns.emplace_back(name, sql::ParseType(*text));
                 }));
  }
  return contract;
}

Checks ReadChecks(const Param& port, const Place& owner) {
  Checks checks;
  const Place place = owner.In("checks");
  const Param* map = Given(port, "checks");
  if (map == nullptr || !place.IsMap(*map, "{min_rows: 1}")) return checks;
  place.CheckKeys(*map, {"min_rows", "unique", "not_null"});
  if (const Param* rows = Given(*map, "min_rows")) {
    const absl::StatusOr<int64_t> count = rows->AsInteger();
    if (place.In("min_rows").Check(rows->line, count.status())) checks.min_rows = *count;
    if (checks.min_rows < 0) place.Add(rows->line, "min_rows cannot be negative");
  }
  if (const Param* columns = Given(*map, "not_null")) {
    checks.not_null = place.In("not_null").Texts(*columns);
  }
  if (const Param* keys = Given(*map, "unique")) {
    for (const Param& key : keys->kind() == Kind::kList ? keys->items() : std::vector(1, *keys)) {
      if (key.kind() == Kind::kList && key.items().empty()) {
        place.Add(key.line, "unique: a key needs at least one column");
      }
      checks.unique.push_back(place.In("unique").Texts(key));
    }
  }
  return checks;
}

// A format's name, or a map of `format` and write options. The map may also have `other_keys`.
Serializer ReadSerializer(const Param& value, const std::vector<std::string>& other_keys,
                          const Place& place) {
  Serializer serializer;
  const Param* format = value.kind() == Kind::kMap ? Given(value, "format") : &value;
  if (format != nullptr) serializer.format = place.Text(*format).value_or("");
  if (!serializer.format.empty() && !FindFormat(serializer.format).ok()) {
    place.Add(format->line, Unknown("format", std::exchange(serializer.format, ""), FormatNames()));
    return serializer;
  }
  for (size_t i = 0; i < value.keys().size(); ++i) {
    const std::string& key = value.keys()[i];
    if (key == "format" || std::ranges::contains(other_keys, key)) continue;
    serializer.options[absl::AsciiStrToLower(key)] =
        absl::StrJoin(place.In(key).Texts(value.items()[i]), "\n");
  }
  return serializer;
}

std::optional<Product> ReadProduct(const Param& value, const Place& place) {
  if (value.kind() == Kind::kNull) return std::nullopt;
  Product product = {.line = value.line};
  const Param* path = &value;
  if (value.kind() == Kind::kMap) {
    path = value.Find("path");
    if (path == nullptr) {
      place.Add(value.line, "give a path, as in {path: out/rows.csv, delim: \";\"}");
      return std::nullopt;
    }
    product.serializer = ReadSerializer(value, {"path", "partition_by"}, place);
    if (const Param* columns = Given(value, "partition_by")) {
      product.partition_by = place.In("partition_by").Texts(*columns);
    }
  }
  std::optional<std::string> text = place.Text(*path);
  if (!text) return std::nullopt;
  product.path = *std::move(text);
  return product;
}

// Gathers the output ports that several keys of a step speak of.
class OutputReader {
 public:
  OutputReader(const Param& step, const Place& place) : step_(step), place_(place) {}

  std::vector<OutputPort> Read() {
    if (const Param* outputs = Given(step_, "outputs")) ReadDeclared(*outputs);
    if (const Param* product = Given(step_, "product")) ReadProducts(*product);
    if (std::optional<Contract> contract = ReadContract(step_, place_)) {
      if (OutputPort* port = Only("schema")) {
        if (port->contract) AddTwice("schema", *port);
        port->contract = std::move(contract);
      }
    }
    if (Checks checks = ReadChecks(step_, place_); !checks.empty()) {
      if (OutputPort* port = Only("checks")) {
        if (!port->checks.empty()) AddTwice("checks", *port);
        port->checks = std::move(checks);
      }
    }
    return std::move(ports_);
  }

 private:
  OutputPort& Declare(const std::string& name, int line) {
    place_.CheckName("a port", name, line);
    if (!names_.insert(absl::AsciiStrToLower(name)).second) {
      place_.Add(line, absl::StrCat("there are two outputs named ", name));
    }
    return ports_.emplace_back(OutputPort{.name = name, .line = line});
  }

  void ReadDeclared(const Param& outputs) {
    if (outputs.kind() != Kind::kMap) {
      for (const std::string& name : place_.In("outputs").Texts(outputs)) {
        Declare(name, outputs.line);
      }
      return;
    }
    for (size_t i = 0; i < outputs.keys().size(); ++i) {
      const Param& value = outputs.items()[i];
      OutputPort& port = Declare(outputs.keys()[i], value.line);
      const Place place = place_.In(absl::StrCat("output ", port.name));
      if (!place.IsMap(value, "{product: out/rows.parquet}")) continue;
      place.CheckKeys(value, {"product", "schema", "schema_mode", "checks"});
      if (const Param* product = value.Find("product")) {
        port.product = ReadProduct(*product, place.In("product"));
      }
      port.contract = ReadContract(value, place);
      port.checks = ReadChecks(value, place);
    }
  }

  void ReadProducts(const Param& products) {
    if (products.kind() != Kind::kMap || products.Find("path") != nullptr ||
        products.Find("format") != nullptr || products.Find("partition_by") != nullptr) {
      return SetProduct(Only("product"), products);
    }
    std::vector<std::string> declared;
    for (const OutputPort& port : ports_) declared.push_back(port.name);
    for (size_t i = 0; i < products.keys().size(); ++i) {
      const std::string& name = products.keys()[i];
      const Param& value = products.items()[i];
      if (declared.empty()) {
        SetProduct(&Declare(name, value.line), value);
      } else if (const auto found = std::ranges::find(declared, name); found != declared.end()) {
        SetProduct(&ports_[found - declared.begin()], value);
      } else {
        place_.In("product").Add(value.line, Unknown("port", name, declared));
      }
    }
  }

  void SetProduct(OutputPort* port, const Param& value) {
    if (port == nullptr) return;
    if (port->product) AddTwice("product", *port);
    port->product = ReadProduct(value, place_.In("product"));
  }

  // The port that `key` speaks of without naming it.
  OutputPort* Only(std::string_view key) {
    const int line = step_.Find(key)->line;
    if (ports_.empty()) Declare(kOnlyPort, line);
    if (ports_.size() == 1) return &ports_.front();
    place_.Add(line,
               absl::StrCat("there are several outputs, so say whose ", key,
                            " this is, as in outputs: {", ports_[0].name, ": {", key, ": ...}}"));
    return nullptr;
  }

  void AddTwice(std::string_view key, const OutputPort& port) const {
    place_.Add(step_.Find(key)->line, absl::StrCat("output ", port.name, " has its ", key,
                                                   " under outputs too; keep one"));
  }

  const Param& step_;
  const Place& place_;
  std::vector<OutputPort> ports_;
  absl::flat_hash_set<std::string> names_;
};

std::optional<InputPort> ReadInput(const std::string& name, const Param& value,
                                   const Place& owner) {
  const Place place = owner.In(absl::StrCat("input ", name));
  InputPort port = {.name = name, .from = name, .line = value.line};
  owner.CheckName("a port", name, value.line);
  const Param* from = value.kind() == Kind::kNull ? nullptr : &value;
  if (value.kind() == Kind::kMap) {
    place.CheckKeys(value, {"from", "schema", "schema_mode"});
    port.contract = ReadContract(value, place);
    from = Given(value, "from");
  }
  if (from == nullptr) return port;
  if (from->kind() == Kind::kList) {
    place.Add(from->line, "an input takes one output; give each its own input");
    return std::nullopt;
  }
  std::optional<std::string> text = place.Text(*from);
  if (!text) return std::nullopt;
  port.from = *std::move(text);
  return port;
}

}  // namespace

std::vector<InputPort> ReadInputs(const Param& step, const Place& place) {
  std::vector<InputPort> ports;
  const Param* inputs = Given(step, "inputs");
  if (inputs == nullptr) return ports;
  if (inputs->kind() != Kind::kMap) {
    for (const std::string& from : place.In("inputs").Texts(*inputs)) {
      ports.push_back(
          {.name = from.substr(from.find('.') + 1), .from = from, .line = inputs->line});
    }
  }
  for (size_t i = 0; i < inputs->keys().size(); ++i) {
    if (std::optional<InputPort> port = ReadInput(inputs->keys()[i], inputs->items()[i], place)) {
      ports.push_back(*std::move(port));
    }
  }
  absl::flat_hash_set<std::string> seen;
  std::erase_if(ports, [&](const InputPort& port) {
    if (seen.insert(absl::AsciiStrToLower(port.name)).second) return false;
    place.Add(port.line, absl::StrCat("there are two inputs named ", port.name,
                                      "; name each, as in inputs: {other: ", port.from, "}"));
    return true;
  });
  return ports;
}

std::vector<OutputPort> ReadOutputs(const Param& step, const Place& place) {
  return OutputReader(step, place).Read();
}

Serializers ReadSerializers(const Param& owner, const Place& owner_place) {
  Serializers serializers;
  const Place place = owner_place.In("serializers");
  const Param* map = Given(owner, "serializers");
  if (map == nullptr || !place.IsMap(*map, "{.dat: parquet}")) return serializers;
  for (size_t i = 0; i < map->keys().size(); ++i) {
    const std::string key = absl::AsciiStrToLower(map->keys()[i]);
    const Param& value = map->items()[i];
    const Place entry = place.In(key);
    if (key != "fallback" && (!key.starts_with('.') || key.size() == 1)) {
      place.Add(value.line, absl::StrCat("unknown key ", key,
                                         "; a key is an extension with its dot, or fallback"));
      continue;
    }
    if (value.kind() == Kind::kMap && Given(value, "format") == nullptr) {
      entry.Add(value.line, "give a format, as in {format: csv, delim: \";\"}");
      continue;
    }
    Serializer serializer = ReadSerializer(value, {}, entry);
    const absl::StatusOr<const Format*> format = FindFormat(serializer.format);
    if (!format.ok() ||
        !entry.Check(value.line, CheckWriteOptions(**format, serializer.options).status())) {
      continue;
    }
    if (key == "fallback") {
      serializers.fallback = std::move(serializer);
    } else if (!serializers.by_extension.emplace(key, std::move(serializer)).second) {
      entry.Add(value.line, "it is given twice; extensions match in any letter case");
    }
  }
  return serializers;
}

}  // namespace weir::pipeline
