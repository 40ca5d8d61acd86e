#include "engine/pipeline/model/problems.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/plan/nearest_name.h"

namespace weir::pipeline {

void Problems::Add(int line, std::string_view message) { found_.emplace_back(line, message); }

bool Problems::Check(int line, std::string_view context, const absl::Status& status) {
  if (!status.ok()) Add(line, absl::StrCat(context, context.empty() ? "" : ": ", status.message()));
  return status.ok();
}

absl::Status Problems::status() const {
  constexpr size_t kMostShown = 50;
  if (found_.empty()) return absl::OkStatus();
  auto sorted = found_;
  std::ranges::stable_sort(sorted, {}, &std::pair<int, std::string>::first);
  std::vector<std::string> lines;
  std::set<std::string> said;
  for (const auto& [line, message] : sorted) {
    const std::string place = file_.empty() || line == 0 ? file_ : absl::StrCat(file_, ":", line);
    std::string text = absl::StrCat(place, place.empty() ? "" : ": ", message);
    if (said.insert(text).second) lines.push_back(std::move(text));
  }
  const size_t count = lines.size();
  if (count > 1) lines.insert(lines.begin(), absl::StrCat("the pipeline has ", count, " problems"));
  if (count > kMostShown) lines.resize(kMostShown + 1), lines.emplace_back("...");
  return absl::FailedPreconditionError(absl::StrJoin(lines, "\n"));
}

std::string Unknown(std::string_view what, std::string_view name,
                    const std::vector<std::string>& known) {
  constexpr size_t kMostListed = 20;
  constexpr size_t kLeastStem = 5;
  const std::string unknown = absl::StrCat("unknown ", what, " ", name);
  const std::string_view nearest = NearestName(name, {known.begin(), known.end()});
  if (!nearest.empty()) return absl::StrCat(unknown, "; did you mean ", nearest, "?");
  // A name that was written out, as delimiter for delim.
  for (const std::string& candidate : known) {
    if (candidate.size() >= kLeastStem && name.starts_with(candidate)) {
      return absl::StrCat(unknown, "; did you mean ", candidate, "?");
    }
  }
  if (known.empty()) return absl::StrCat(unknown, "; there is none");
  const auto end = known.begin() + std::min(known.size(), kMostListed);
  return absl::StrCat(unknown, "; choose from ", absl::StrJoin(known.begin(), end, ", "),
                      end == known.end() ? "" : ", ...");
}

}  // namespace weir::pipeline
