#include "engine/driver/report.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace weir {
namespace {

std::string_view KindName(Stage::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"shuffle", "cache", "sample", "result"};
  return kNames[std::to_underlying(kind)];
}

// Counts `traffic` toward the type that `stage` outputs.
void AddTraffic(const Stage& stage, const Traffic& traffic, Report& report) {
  if (stage.output_type == nullptr) return;
  AddToReport(*stage.output_type, KindName(stage.kind), stage.spec.reflective, traffic, report);
}

}  // namespace

void AddToReport(const serde::TypeDescriptor& type, std::string_view use, bool forced_reflective,
                 const Traffic& traffic, Report& report) {
  auto entry = std::ranges::find_if(report.types, [&](const Report::TypeEntry& candidate) {
    return candidate.type == type.name && candidate.use == use;
  });
  if (entry == report.types.end()) {
    const bool reflective =
        forced_reflective || serde::CodecFor(type, {}) == serde::Codec::kReflective;
    entry = report.types.insert(entry, {.type = type.name,
                                        .use = std::string(use),
                                        .codec = reflective ? "reflective" : "registered"});
  }
  entry->rows += traffic.rows;
  entry->bytes += traffic.bytes;
  entry->seconds += absl::ToDoubleSeconds(absl::Nanoseconds(traffic.nanoseconds));
}

void AddToReport(const StageRun& run, absl::FunctionRef<const Stage&(StageId)> parent,
                 Report& report) {
  if (run.attempts() == 0) return;
  const Stage& stage = run.stage();
  const std::vector<OperatorStats>& stats = run.operator_stats();
  const OperatorStats& sink = stats.back();
  Report::StageEntry entry = {.stage = stage.spec.id,
                              .kind = std::string(KindName(stage.kind)),
                              .operators = run.Operators(),
                              .partitions = stage.partitions,
                              .tasks = static_cast<int64_t>(run.shape().tasks.size()),
                              .attempts = run.attempts(),
                              .rows_out = stage.output_on_worker()
                                              ? sink.traffic.rows
                                              : stats[stage.spec.operators.back().inputs[0]].rows,
                              .bytes_out = sink.traffic.bytes,
                              .seconds = absl::ToDoubleSeconds(run.elapsed()),
                              .task_seconds = absl::ToDoubleSeconds(run.task_time())};
  for (size_t i = 0; i < stats.size(); ++i) {
    const OperatorSpec& op = stage.spec.operators[i];
    entry.bytes_spilled += stats[i].spilled.bytes;
    entry.by_operator.push_back({op.reads ? absl::StrCat("Read stage ", *op.reads) : op.label,
                                 i + 1 < stats.size() ? stats[i].rows : entry.rows_out,
                                 absl::ToDoubleSeconds(absl::Nanoseconds(stats[i].nanoseconds))});
  }
  for (const Leaf& leaf : stage.leaves) {
    entry.rows_in += stats[leaf.op].rows;
    entry.bytes_in += stats[leaf.op].bytes_read;
    if (const auto& reads = stage.spec.operators[leaf.op].reads) {
      AddTraffic(parent(*reads), stats[leaf.op].traffic, report);
    }
  }
  AddTraffic(stage, sink.traffic, report);
  report.stages.push_back(std::move(entry));
}

std::string ReportJson(Report report) {
  std::ranges::sort(report.stages, {}, &Report::StageEntry::stage);
  return serde::ToJson(serde::Describe<Report>(), &report) + "\n";
}

}  // namespace weir
