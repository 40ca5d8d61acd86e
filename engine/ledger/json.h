#pragma once

// JSON that is checked but not converted, so that every value keeps its spelling.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace weir::ledger {

inline constexpr int kMaxNesting = 200;

// Views the text that was parsed.
struct Json {
  bool is_array() const { return text.starts_with('['); }
  bool is_object() const { return text.starts_with('{'); }
  bool is_string() const { return text.starts_with('"'); }
  bool is_null() const { return text == "null"; }

  std::string_view text;
  std::string_view key;     // With its quotes, if this is a member of an object.
  std::vector<Json> items;  // Elements or members, down to the levels that were asked for.
};

// Errors are InvalidArgument. Not thread-safe.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  // Checks all of `text`. NaN and Infinity pass, since Python writes them.
  absl::StatusOr<Json> Parse(std::string_view text, int levels, int max_nesting = kMaxNesting);
  // REQUIRES: `quoted` is a string or a key from Parse().
  absl::StatusOr<std::string> Unquote(std::string_view quoted);

 private:
  class Walk;
  const std::unique_ptr<Walk> walk_;
};

// Appends valid JSON with no line break in it.
void AppendOnOneLine(std::string_view json, std::string& out);

// As a JSON string, whatever its bytes.
std::string Quote(std::string_view text);

bool IsUtf8(std::string_view text);

}  // namespace weir::ledger
