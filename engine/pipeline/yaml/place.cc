#include "engine/pipeline/yaml/place.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace weir::pipeline {

Place Place::In(std::string_view part) const {
  return Place(problems_, absl::StrCat(context_, context_.empty() ? "" : ": ", part));
}

void Place::Add(int line, std::string_view message) const {
  problems_.Add(line, In(message).context_);
}

bool Place::Check(int line, const absl::Status& status) const {
  if (!status.ok()) Add(line, status.message());
  return status.ok();
}

void Place::AddUnknownKey(const std::string& key, const Param& value,
                          const std::vector<std::string>& known) const {
  if (value.kind() == Param::Kind::kNull && key.find_first_of(" :") != std::string::npos) {
    return Add(value.line, absl::StrCat("unknown key ", key,
                                        "; inside { }, put a value that holds a comma in quotes, "
                                        "and a space after each colon"));
  }
  Add(value.line, Unknown("key", key, known));
}

bool Place::IsMap(const Param& value, std::string_view example) const {
  if (value.kind() == Param::Kind::kMap || value.kind() == Param::Kind::kNull) return true;
  constexpr size_t kMostShown = 40;
  const std::string found = !value.is_scalar()                 ? "a list"
                            : value.text().size() > kMostShown ? "a text"
                                                               : value.Json();
  Add(value.line, absl::StrCat("expected a map such as ", example, ", and found ", found));
  return false;
}

void Place::CheckKeys(const Param& map, const std::vector<std::string>& known) const {
  for (size_t i = 0; i < map.keys().size(); ++i) {
    if (!std::ranges::contains(known, map.keys()[i])) {
      AddUnknownKey(map.keys()[i], map.items()[i], known);
    }
  }
}

bool Place::CheckName(std::string_view what, const std::string& name, int line) const {
  std::string valid = AsNamePart(name);
  if (valid.empty() || absl::ascii_isdigit(valid[0])) valid.insert(0, "_");
  if (valid == name) return true;
  Add(line, absl::StrCat("\"", name, "\" cannot name ", what,
                         ": use letters, digits and _, with no digit first, as in ", valid));
  return false;
}

std::optional<std::string> Place::Text(const Param& value) const {
  absl::StatusOr<std::string> text = value.AsText();
  if (!Check(value.line, text.status())) return std::nullopt;
  return *std::move(text);
}

std::vector<std::string> Place::Texts(const Param& value) const {
  absl::StatusOr<std::vector<std::string>> texts = value.AsTexts();
  if (!Check(value.line, texts.status())) return {};
  return *std::move(texts);
}

std::optional<int> Place::Choice(const Param& value,
                                 const std::vector<std::string>& choices) const {
  const std::optional<std::string> text = Text(value);
  if (!text) return std::nullopt;
  const auto found = std::ranges::find(choices, *text);
  if (found != choices.end()) return found - choices.begin();
  Add(value.line, Unknown("value", *text, choices));
  return std::nullopt;
}

std::string AsNamePart(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return absl::ascii_isascii(c) && !absl::ascii_isalnum(c); }, '_');
  return text;
}

const Param* Given(const Param& map, std::string_view key) {
  const Param* value = map.Find(key);
  return value == nullptr || value->kind() == Param::Kind::kNull ? nullptr : value;
}

}  // namespace weir::pipeline
