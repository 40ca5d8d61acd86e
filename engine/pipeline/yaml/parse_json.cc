#include "engine/pipeline/yaml/parse_json.h"

#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "engine/pipeline/yaml/tree_size.h"

namespace weir::pipeline {
namespace {

namespace json = simdjson::ondemand;

[[noreturn]] void Refuse() { throw simdjson::simdjson_error(simdjson::TAPE_ERROR); }

Param Word(std::string_view word) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (word == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (word == "Infinity") return kInfinity;
  if (word == "-Infinity") return -kInfinity;
  Param value = Param::FromWord(std::string(word));
  if (value.kind() == Param::Kind::kText) Refuse();
  return value;
}

class Converter {
 public:
  Converter(const char* start, bool with_lines) : counted_(start), line_(with_lines ? 1 : 0) {}

  Param Convert(json::value value, int depth) {
    const std::string_view token = absl::StripAsciiWhitespace(value.raw_json_token());
    if (token.empty() || depth > kMaxDepth) Refuse();
    if (line_ != 0) line_ += std::count(std::exchange(counted_, token.data()), token.data(), '\n');
    const int line = line_;
    Param result = token[0] == '{'   ? Map(value.get_object(), depth)
                   : token[0] == '[' ? List(value.get_array(), depth)
                   : token[0] == '"' ? Param(std::string(value.get_string().value()))
                                     : Word(token);
    result.line = line;
    return result;
  }

 private:
  Param Map(json::object object, int depth) {
    absl::flat_hash_set<std::string_view> seen;
    Param map = Param::Map();
    for (json::field field : object) {
      const std::string_view key = field.unescaped_key(false);
      if (!seen.insert(key).second) Refuse();
      map.Append(std::string(key), Convert(field.value(), depth + 1));
    }
    return map;
  }

  Param List(json::array array, int depth) {
    std::vector<Param> items;
    for (const json::value item : array) items.push_back(Convert(item, depth + 1));
    return Param::List(std::move(items));
  }

  const char* counted_;  // Where `line_` holds.
  int line_;
};

}  // namespace

std::optional<Param> ParseJson(std::string_view text, bool with_lines) {
  if (!absl::StripLeadingAsciiWhitespace(text).starts_with('{')) return std::nullopt;
  const simdjson::padded_string padded(text);
  json::parser parser;
  try {
    json::document document = parser.iterate(padded);
    Param tree = Converter(padded.data(), with_lines).Convert(document.get_value(), 1);
    if (document.at_end()) return tree;
  } catch (const simdjson::simdjson_error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace weir::pipeline
