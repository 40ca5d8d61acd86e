#include "engine/plan/nearest_name.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "absl/strings/ascii.h"

namespace weir {
namespace {

// Swapping two neighbours is one edit.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string_view NearestName(std::string_view name,
                             const std::vector<std::string_view>& candidates) {
  constexpr size_t kComparedBytes = 100;
  const std::string wanted = absl::AsciiStrToLower(name.substr(0, kComparedBytes));
  std::string_view nearest;
  size_t least = (wanted.size() + 1) / 3 + 1;
  for (const std::string_view candidate : candidates) {
    const size_t distance =
        EditDistance(wanted, absl::AsciiStrToLower(candidate.substr(0, kComparedBytes)));
    // Of two that are as near, one with the same length is the likelier.
    if (distance < least || (distance == least && !nearest.empty() &&
                             nearest.size() != name.size() && candidate.size() == name.size())) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

}  // namespace weir
