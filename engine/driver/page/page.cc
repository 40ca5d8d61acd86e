#include "engine/driver/page/page.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <tuple>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "engine/driver/page/dag_layout.h"
#include "engine/rpc/crypto.h"
#include "serde/codec.h"

namespace weir::page {
namespace {

constexpr std::string_view kFrame =
#include "engine/driver/page/frame.inc"
    ;
constexpr std::string_view kStyle =
#include "engine/driver/page/style.inc"
    ;
constexpr std::string_view kScript =
#include "engine/driver/page/script.inc"
    ;

constexpr size_t kShownStages = 300;
constexpr Size kStepSize = {.width = 156, .height = 52};
constexpr Size kStageSize = {.width = 188, .height = 72};

struct View {
  Run run;  // Its report's `stages` include the unstarted ones.
  DagLayout step_graph;
  DagLayout stage_graph;
};

DagLayout LayOut(Size size, size_t count, const std::vector<std::pair<int, int>>& links) {
  std::vector<DagEdge> edges;
  edges.reserve(links.size());
  for (const auto& [from, to] : links)
    edges.push_back({from, to, size.height / 2, size.height / 2});
  return LayOutDag(std::vector(count, size), edges);
}

DagLayout LayOutSteps(const std::vector<StepBoard::Entry>& steps) {
  std::vector<std::pair<int, int>> links;
  for (int to = 0; to < std::ssize(steps); ++to) {
    for (const int from : steps[to].step.sources) links.emplace_back(from, to);
  }
  return LayOut(kStepSize, steps.size(), links);
}

DagLayout LayOutStages(const std::vector<Report::StageEntry>& stages) {
  std::vector<std::pair<int, int>> links;
  for (int to = 0; to < std::ssize(stages); ++to) {
    for (const uint32_t parent : stages[to].details.parents) {
      const auto from = std::ranges::lower_bound(stages.begin(), stages.begin() + to, parent, {},
                                                 &Report::StageEntry::stage);
      if (from->stage == parent) links.emplace_back(from - stages.begin(), to);
    }
  }
  return LayOut(kStageSize, stages.size(), links);
}

// Those that matter most come first: failed and running ones, held caches, the latest to have run,
// and the next to run.
void KeepShownStages(Report& report) {
  std::vector<Report::StageEntry>& stages = report.stages;
  std::ranges::move(std::exchange(report.unstarted_stages, {}), std::back_inserter(stages));
  if (stages.size() > kShownStages) {
    int64_t front = 0;
    for (const Report::StageEntry& stage : stages) {
      if (stage.attempts > 0) front = std::max<int64_t>(front, stage.stage);
    }
    const auto rank = [front](const Report::StageEntry& stage) {
      const Report::StageDetails& details = stage.details;
      const bool held = details.cache.has_value() && details.cache->held_partitions > 0;
      return std::pair(details.running_tasks > 0 ? 0 : (details.failed || held ? 1 : 2),
                       std::abs(front - stage.stage));
    };
    std::ranges::nth_element(stages, stages.begin() + kShownStages, {}, rank);
    report.forgotten_stages += static_cast<int64_t>(stages.size() - kShownStages);
    stages.resize(kShownStages);
  }
  std::ranges::sort(stages, {}, &Report::StageEntry::stage);
}

// How a content security policy names one inline script or style.
std::string HashSource(std::string_view text) {
  Sha256 digest;
  digest.Add(text);
  std::string bytes;
  std::ignore = absl::HexStringToBytes(digest.Finish(), &bytes);
  return absl::StrCat("'sha256-", absl::Base64Escape(bytes), "'");
}

}  // namespace

std::string Json(Run run) {
  KeepShownStages(run.report);
  View view = {.step_graph = LayOutSteps(run.steps),
               .stage_graph = LayOutStages(run.report.stages)};
  view.run = std::move(run);
  return serde::ToJson(serde::Describe<View>(), &view);
}

std::string Html(std::string_view json) {
  const std::string policy =
      absl::StrCat("default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; ",
                   json == "null" ? "connect-src 'self'; " : "", "style-src ", HashSource(kStyle),
                   "; script-src ", HashSource(kScript), "; require-trusted-types-for 'script'");
  // In JSON a '<' can only be in a string, and without one nothing can end the element early.
  const std::string data = absl::StrReplaceAll(json, {{"<", "\\u003c"}});
  return absl::StrReplaceAll(
      kFrame, {{"@policy@", policy}, {"@style@", kStyle}, {"@script@", kScript}, {"@data@", data}});
}

}  // namespace weir::page
