#include "engine/ledger/json.h"

#include <simdjson.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "serde/codec.h"

namespace weir::ledger {
namespace {

namespace ondemand = simdjson::ondemand;

// Bounds the memory of a tree, whose nodes are far larger than their text.
constexpr int64_t kMaxItems = 1'000'000;

bool ConsumeDigits(std::string_view& text) {
  const size_t count = std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
  text.remove_prefix(count);
  return count > 0;
}

// simdjson checks a number only by converting it, which fails for one that is too large.
bool IsAtom(std::string_view token) {
  if (token == "null" || token == "true" || token == "false" || token == "NaN") return true;
  absl::ConsumePrefix(&token, "-");
  if (token == "Infinity") return true;
  if (!absl::ConsumePrefix(&token, "0") && !ConsumeDigits(token)) return false;
  if (absl::ConsumePrefix(&token, ".") && !ConsumeDigits(token)) return false;
  if (absl::ConsumePrefix(&token, "e") || absl::ConsumePrefix(&token, "E")) {
    if (!absl::ConsumePrefix(&token, "-")) absl::ConsumePrefix(&token, "+");
    if (!ConsumeDigits(token)) return false;
  }
  return token.empty();
}

absl::Status Explain(simdjson::error_code error) {
  switch (error) {
    case simdjson::UTF8_ERROR:
      return absl::InvalidArgumentError("it is not UTF-8");
    case simdjson::STRING_ERROR:
      return absl::InvalidArgumentError("a string has a wrong escape, or half of a surrogate pair");
    case simdjson::UNESCAPED_CHARS:
    case simdjson::UNCLOSED_STRING:
      return absl::InvalidArgumentError("a string is not closed, or holds a control character");
    default:
      return absl::InvalidArgumentError(
          "it is not valid JSON: a comma, bracket, key or value is missing or out of place");
  }
}

}  // namespace

// Its methods throw simdjson's errors, and a Status for a limit.
class JsonParser::Walk {
 public:
  Json Parse(std::string_view text, int levels, int max_nesting) {
    text_ = text;
    levels_ = levels;
    max_nesting_ = max_nesting;
    items_ = 0;
    Json json;
    ondemand::document document = Load(text);
    for (ondemand::value value : document.get_array()) {
      if (!json.text.empty()) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
      Visit(value, 0, json);
    }
    if (json.text.empty() || !document.at_end()) {
      throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
    return json;
  }

  std::string Unquote(std::string_view quoted) {
    ondemand::document document = Load(quoted);
    return std::string(document.at(0).get_string().value());
  }

 private:
  // Between brackets, a scalar is a value like any other.
  ondemand::document Load(std::string_view text) {
    padded_.assign("[").append(text).append("]").append(simdjson::SIMDJSON_PADDING, ' ');
    return parser_.iterate(padded_.data(), text.size() + 2, padded_.size());
  }

  std::string_view Original(std::string_view token) const {
    while (!token.empty() && std::string_view(" \t\r\n").contains(token.back())) {
      token.remove_suffix(1);
    }
    return text_.substr(token.data() - padded_.data() - 1, token.size());
  }

  void Visit(ondemand::value value, int depth, Json& json) {
    json.text = Original(value.raw_json_token());
    if (json.is_string()) {
      if (json.text.contains('\\')) std::ignore = value.get_wobbly_string().value();
    } else if (json.is_array() || json.is_object()) {
      VisitItems(value, depth, json);
    } else if (!IsAtom(json.text)) {
      throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    }
  }

  void VisitItems(ondemand::value value, int depth, Json& json) {
    if (depth >= max_nesting_) {
      throw absl::InvalidArgumentError(
          absl::StrCat("it is nested more than ", kMaxNesting, " levels deep"));
    }
    const char* end = json.text.end();
    const auto visit_item = [&](ondemand::value item_value, std::string_view key) {
      Json item = {.key = key};
      Visit(item_value, depth + 1, item);
      end = item.text.end();
      if (depth >= levels_) return;
      if (++items_ > kMaxItems) {
        throw absl::InvalidArgumentError(absl::StrCat("it has more than ", kMaxItems, " items"));
      }
      json.items.push_back(std::move(item));
    };
    if (json.is_array()) {
      for (ondemand::value element : value.get_array()) visit_item(element, "");
    } else {
      for (ondemand::field field : value.get_object()) {
        const std::string_view key = Original(field.key_raw_json_token());
        if (key.contains('\\')) std::ignore = field.unescaped_key(true).value();
        visit_item(field.value(), key);
      }
    }
    end = std::find(end, text_.end(), json.is_array() ? ']' : '}');
    if (end == text_.end()) throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
    json.text = {json.text.begin(), end + 1};
  }

  ondemand::parser parser_;
  std::string padded_;
  std::string_view text_;
  int levels_ = 0;
  int max_nesting_ = 0;
  int64_t items_ = 0;
};

JsonParser::JsonParser() : walk_(std::make_unique<Walk>()) {}
JsonParser::~JsonParser() = default;

absl::StatusOr<Json> JsonParser::Parse(std::string_view text, int levels, int max_nesting) {
  try {
    return walk_->Parse(text, levels, max_nesting);
  } catch (const simdjson::simdjson_error& error) {
    return Explain(error.error());
  } catch (const absl::Status& status) {
    return status;
  }
}

absl::StatusOr<std::string> JsonParser::Unquote(std::string_view quoted) {
  if (!quoted.contains('\\')) return std::string(quoted.substr(1, quoted.size() - 2));
  try {
    return walk_->Unquote(quoted);
  } catch (const simdjson::simdjson_error& error) {
    return Explain(error.error());
  }
}

void AppendOnOneLine(std::string_view json, std::string& out) {
  const size_t start = out.size();
  out += json;
  if (!json.contains('\n') && !json.contains('\r')) return;
  out.append(simdjson::SIMDJSON_PADDING, ' ');
  size_t size = 0;
  std::ignore = simdjson::minify(json.data(), json.size(), out.data() + start, size);
  out.resize(start + size);
}

std::string Quote(std::string_view text) {
  const std::string copy(text);
  return serde::ToJson(serde::Describe<std::string>(), &copy);
}

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

}  // namespace weir::ledger
