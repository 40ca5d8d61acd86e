#include "engine/pipeline/model/param.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/formats/value_text.h"
#include "serde/status.h"

namespace weir {
namespace {

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

std::string_view Unsigned(std::string_view word) {
  if (!absl::ConsumePrefix(&word, "-")) absl::ConsumePrefix(&word, "+");
  return word;
}

std::optional<double> ParseNumber(std::string_view word) {
  const std::string_view digits = Unsigned(word);
  double value = std::numeric_limits<double>::infinity();
  if (IsOneOf(word, {".nan", ".NaN", ".NAN"})) return std::nan("");
  if (!IsOneOf(digits, {".inf", ".Inf", ".INF"})) {
    if (digits.empty() || (!absl::ascii_isdigit(digits[0]) && digits[0] != '.')) return {};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc() || end != digits.end()) return {};
  }
  return word.starts_with('-') ? -value : value;
}

// The shortest text that reads back as `value`, and not as a whole number.
std::string Spell(double value) {
  if (std::isnan(value)) return ".nan";
  if (std::isinf(value)) return value > 0 ? ".inf" : "-.inf";
  char buffer[32];
  const std::string text(buffer, std::to_chars(buffer, std::end(buffer), value).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

absl::Status Expected(std::string_view what, const Param& found) {
  constexpr size_t kMostShown = 60;
  const std::string json = found.Json();
  return absl::InvalidArgumentError(absl::StrCat("expected ", what, ", and found ",
                                                 json.substr(0, kMostShown),
                                                 json.size() > kMostShown ? "..." : ""));
}

void AppendParam(const Param& value, std::string& out) {
  switch (value.kind()) {
    case Param::Kind::kNull:
      out += "null";
      return;
    case Param::Kind::kBoolean:
      out += absl::AsciiStrToLower(value.text());
      return;
    case Param::Kind::kInteger:
      out += absl::StripPrefix(value.text(), "+");
      return;
    case Param::Kind::kNumber: {
      const double number = *value.AsNumber();
      out += std::isfinite(number) ? Spell(number)
             : std::isnan(number)  ? "NaN"
             : number > 0          ? "Infinity"
                                   : "-Infinity";
      return;
    }
    case Param::Kind::kText:
      return AppendJsonString(value.text(), out);
    case Param::Kind::kList:
    case Param::Kind::kMap: {
      const bool is_map = value.kind() == Param::Kind::kMap;
      out += is_map ? '{' : '[';
      for (size_t i = 0; i < value.items().size(); ++i) {
        if (i > 0) out += ',';
        if (is_map) AppendJsonString(value.keys()[i], out);
        if (is_map) out += ':';
        AppendParam(value.items()[i], out);
      }
      out += is_map ? '}' : ']';
    }
  }
}

}  // namespace

struct Param::Children {
  std::vector<std::string> keys;
  std::vector<Param> items;
};

Param::Param(bool value) : kind_(Kind::kBoolean), text_(value ? "true" : "false") {}
Param::Param(int64_t value) : kind_(Kind::kInteger), text_(absl::StrCat(value)) {}
Param::Param(double value) : kind_(Kind::kNumber), text_(Spell(value)) {}
Param::Param(std::string text) : kind_(Kind::kText), text_(std::move(text)) {}

Param Param::FromWord(std::string word) {
  Param value(std::move(word));
  const std::string& text = value.text_;
  const std::string_view digits = Unsigned(text);
  if (digits.size() > 1 && digits[0] == '0' && absl::ascii_isdigit(digits[1])) return value;
  if (IsOneOf(text, {"", "~", "null", "Null", "NULL"})) {
    value.kind_ = Kind::kNull;
  } else if (IsOneOf(text, {"true", "True", "TRUE", "false", "False", "FALSE"})) {
    value.kind_ = Kind::kBoolean;
  } else if (!digits.empty() && std::ranges::all_of(digits, absl::ascii_isdigit)) {
    value.kind_ = Kind::kInteger;
  } else if (ParseNumber(text).has_value()) {
    value.kind_ = Kind::kNumber;
  }
  return value;
}

Param Param::List(std::vector<Param> items) {
  Param list = Map({}, std::move(items));
  list.kind_ = Kind::kList;
  return list;
}

Param Param::Map(std::vector<std::string> keys, std::vector<Param> items) {
  Param map;
  map.kind_ = Kind::kMap;
  if (!items.empty()) map.OwnChildren() = {std::move(keys), std::move(items)};
  return map;
}

const std::vector<Param>& Param::items() const {
  static const std::vector<Param> none;
  return children_ == nullptr ? none : children_->items;
}

const std::vector<std::string>& Param::keys() const {
  static const std::vector<std::string> none;
  return children_ == nullptr ? none : children_->keys;
}

Param::Children& Param::OwnChildren() {
  if (children_.use_count() != 1) children_ = std::make_shared<Children>(keys(), items());
  return *children_;
}

const Param* Param::Find(std::string_view key) const {
  const auto found = std::ranges::find(keys(), key);
  return found == keys().end() ? nullptr : &items()[found - keys().begin()];
}

void Param::Set(std::string key, Param value) {
  const size_t index = std::ranges::find(keys(), key) - keys().begin();
  if (index == keys().size()) return Append(std::move(key), std::move(value));
  OwnChildren().items[index] = std::move(value);
}

void Param::Append(std::string key, Param value) {
  kind_ = Kind::kMap;
  Children& children = OwnChildren();
  children.keys.push_back(std::move(key));
  children.items.push_back(std::move(value));
}

absl::StatusOr<bool> Param::AsBoolean() const {
  if (kind_ != Kind::kBoolean) return Expected("true or false", *this);
  return absl::ascii_tolower(text_[0]) == 't';
}

absl::StatusOr<int64_t> Param::AsInteger() const {
  int64_t value = 0;
  if (kind_ == Kind::kInteger && absl::SimpleAtoi(text_, &value)) return value;
  return Expected("a whole number of at most 64 bits", *this);
}

absl::StatusOr<double> Param::AsNumber() const {
  const std::optional<double> value = ParseNumber(text_);
  if ((kind_ == Kind::kInteger || kind_ == Kind::kNumber) && value.has_value()) return *value;
  return Expected("a number", *this);
}

absl::StatusOr<std::string> Param::AsText() const {
  if (kind_ == Kind::kNull || !is_scalar()) return Expected("text", *this);
  return text_;
}

absl::StatusOr<std::vector<std::string>> Param::AsTexts() const {
  if (kind_ == Kind::kNull || kind_ == Kind::kMap) return Expected("text or a list", *this);
  if (is_scalar()) return std::vector{text_};
  std::vector<std::string> texts;
  for (const Param& item : items()) {
    WEIR_ASSIGN_OR_RETURN(texts.emplace_back(), item.AsText());
  }
  return texts;
}

std::string Param::Json() const {
  std::string json;
  AppendParam(*this, json);
  return json;
}

}  // namespace weir
