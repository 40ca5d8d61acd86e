#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace weir {

// A parameter or a setting of a pipeline: a tree, as in JSON. A scalar keeps its spelling, so 1.10
// stays 1.10 inside a path.
class Param {
 public:
  enum class Kind : uint8_t { kNull, kBoolean, kInteger, kNumber, kText, kList, kMap };

  Param() = default;
  // NOLINTBEGIN(google-explicit-constructor): so that {{"least", 500}} is a map of parameters.
  Param(bool value);
  Param(int value) : Param(int64_t{value}) {}
  Param(int64_t value);
  Param(double value);
  Param(std::string text);
  Param(const char* text) : Param(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  // As YAML 1.2 reads a word without quotes, but a number with a leading zero is text.
  static Param FromWord(std::string word);
  static Param List(std::vector<Param> items);
  // REQUIRES: the keys differ.
  static Param Map(std::vector<std::string> keys = {}, std::vector<Param> items = {});

  Kind kind() const { return kind_; }
  bool is_scalar() const { return kind_ < Kind::kList; }
  // A scalar's spelling.
  const std::string& text() const { return text_; }
  // A list's items, or a map's values in the order of keys().
  const std::vector<Param>& items() const;
  const std::vector<std::string>& keys() const;

  // Null unless this is a map with that key.
  const Param* Find(std::string_view key) const;
  // Adds or replaces. A null becomes a map. REQUIRES: this is one of the two.
  void Set(std::string key, Param value);
  // The same in constant time. REQUIRES: the map lacks `key`.
  void Append(std::string key, Param value);

  // An error says what was expected and what was found.
  absl::StatusOr<bool> AsBoolean() const;
  absl::StatusOr<int64_t> AsInteger() const;
  absl::StatusOr<double> AsNumber() const;
  absl::StatusOr<std::string> AsText() const;                // Of any scalar but null.
  absl::StatusOr<std::vector<std::string>> AsTexts() const;  // A scalar is a list of one.

  // On one line. Infinities and NaN are spelt as Python's json module reads them.
  std::string Json() const;

  int line = 0;  // In the pipeline's file, from 1. Zero if it came from elsewhere.

 private:
  struct Children;

  Children& OwnChildren();

  Kind kind_ = Kind::kNull;
  std::string text_;
  std::shared_ptr<Children> children_;  // Copies share them, until one changes.
};

// A stretch of text, and the ${reference} after it if there is one. $${ stands for ${.
struct TemplatePart {
  std::string text;
  std::optional<std::string> reference;
};
absl::StatusOr<std::vector<TemplatePart>> SplitTemplate(std::string_view text);

// The value of a reference: `name` or `name.key` in `scope`, `env.NAME`, or `env.NAME:-default`.
absl::StatusOr<Param> LookUp(const Param& scope, std::string_view reference);
// The same for one that stands inside other text, and so must be a scalar.
absl::StatusOr<std::string> LookUpText(const Param& scope, std::string_view reference);

// Replaces the references in every text of `value`, once. A text that is only a reference becomes
// its value, of whatever kind.
absl::StatusOr<Param> Expand(const Param& value, const Param& scope);

}  // namespace weir
