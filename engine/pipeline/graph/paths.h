#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"

namespace weir::pipeline {

bool IsUrl(std::string_view path);

// Follows symbolic links, also those to products that do not exist yet. It remembers what it has
// seen, so many paths in a few folders cost one system call each.
class RealPaths {
 public:
  // The one spelling of an absolute path or a URL: without links, dots or a last slash.
  std::string Of(std::string_view path);

  // `path` from `folder`, with no `.`, `..` or doubled slash. It keeps links where it can, and a
  // last slash.
  absl::StatusOr<std::string> Absolute(std::string_view folder, std::string_view path);

 private:
  const std::optional<std::string>& LinkAt(const std::string& path);

  absl::flat_hash_map<std::string, std::optional<std::string>> links_;
};

}  // namespace weir::pipeline
