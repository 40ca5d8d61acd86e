#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "engine/formats/format.h"

namespace weir {

// Reads typed values from options, and keeps the first error. `options` must outlive it.
class OptionReader {
 public:
  explicit OptionReader(const FormatOptions& options) : options_(options) {}

  std::optional<std::string> Text(const std::string& name) const;
  std::vector<std::string> List(const std::string& name) const;
  std::optional<bool> Switch(const std::string& name);
  std::optional<int64_t> Number(const std::string& name, int64_t least, int64_t most);
  // One ASCII character, or zero for an empty text. "\t" is a tab.
  std::optional<char> Character(const std::string& name);
  // In lower case.
  std::optional<std::string> Choice(const std::string& name,
                                    const std::vector<std::string>& choices);

  const absl::Status& status() const { return status_; }

 private:
  std::nullopt_t Refuse(const std::string& name, std::string_view expected);

  const FormatOptions& options_;
  absl::Status status_;
};

}  // namespace weir
