#include "engine/driver/stage_report.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace weir {
namespace {

double Seconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

std::string_view KindName(Stage::Kind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"shuffle", "cache", "sample", "result"};
  return kNames[std::to_underlying(kind)];
}

std::string_view CodecName(const serde::TypeDescriptor& type, bool forced_reflective) {
  const bool reflective =
      forced_reflective || serde::CodecFor(type, {}) == serde::Codec::kReflective;
  return reflective ? "reflective" : "registered";
}

// Counts `traffic` toward the type that `stage` outputs.
void AddTraffic(const Stage& stage, const Traffic& traffic, Report& report) {
  if (stage.output_type == nullptr) return;
  AddToReport(*stage.output_type, KindName(stage.kind), stage.spec.reflective, traffic, report);
}

// Of the values above zero, each multiplied by `unit`.
Report::Spread SpreadOf(std::vector<int64_t> values, double unit) {
  std::erase(values, 0);
  if (values.empty()) return {};
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return {.median = static_cast<double>(*middle) * unit,
          .largest = static_cast<double>(std::ranges::max(values)) * unit};
}

CacheContents CacheOf(const StageRun& run) {
  constexpr std::array kLevels = {"objects", "serialized", "compressed", "disk"};
  CacheContents cache = {.level = kLevels[std::to_underlying(run.stage().spec.level)]};
  const bool freed = run.finished_tasks() == 0;
  for (size_t i = 0; i < run.tasks().size(); ++i) {
    const StageRun::Task& task = run.tasks()[i];
    if (freed ? !task.ever_finished : task.attempt == 0) continue;
    const int64_t partitions = run.shape().tasks[i].end - run.shape().tasks[i].begin;
    cache.holders[task.worker].partitions += partitions;
    cache.holders[task.worker].bytes += task.output_bytes;
    if (!freed) cache.held_partitions += partitions;
  }
  return cache;
}

Report::StageDetails DetailsOf(const StageRun& run) {
  constexpr size_t kShownKeys = 5;
  const Stage& stage = run.stage();
  Report::StageDetails details = {
      .step = run.step(),
      .finished_tasks = std::ranges::count(run.tasks(), true, &StageRun::Task::ever_finished),
      .failed = run.failed()};
  for (const OperatorSpec& op : stage.spec.operators) {
    if (op.reads.has_value() && !std::ranges::contains(details.parents, *op.reads)) {
      details.parents.push_back(*op.reads);
    }
  }
  std::vector<int64_t> times;
  times.reserve(run.tasks().size());
  for (const StageRun::Task& task : run.tasks()) times.push_back(task.nanoseconds);
  details.seconds_per_task = SpreadOf(std::move(times), Seconds(1));
  if (!stage.output_on_worker()) return details;

  const serde::TypeDescriptor* type = stage.output_type;
  details.type = type == nullptr ? "table" : type->name;
  details.codec = type == nullptr ? "columnar" : CodecName(*type, stage.spec.reflective);
  details.zstd_level = stage.spec.zstd_level;
  details.partition_bytes = SpreadOf(run.shape().weights, 1);
  for (const HeavyKey& key : run.operator_stats().back().heavy_keys) {
    if (details.heavy_keys.size() < kShownKeys) details.heavy_keys.push_back({key.text, key.rows});
  }
  if (stage.kind == Stage::Kind::kCache) details.cache = CacheOf(run);
  return details;
}

Report::OperatorEntry EntryOf(const OperatorSpec& op, const OperatorStats& stats) {
  // All that a reader does, besides decoding, is to get blocks.
  const int64_t fetching = op.reads ? stats.nanoseconds - stats.traffic.nanoseconds : 0;
  return {.label = op.reads ? absl::StrCat("Read stage ", *op.reads) : op.label,
          .rows = stats.rows,
          .seconds = Seconds(stats.nanoseconds),
          .fetch_seconds = Seconds(std::max<int64_t>(fetching, 0)),
          .spill_seconds = Seconds(std::min(stats.spilled.nanoseconds, stats.nanoseconds)),
          .spill_bytes = stats.spilled.bytes};
}

}  // namespace

void AddToReport(const serde::TypeDescriptor& type, std::string_view use, bool forced_reflective,
                 const Traffic& traffic, Report& report) {
  auto entry = std::ranges::find_if(report.types, [&](const Report::TypeEntry& candidate) {
    return candidate.type == type.name && candidate.use == use;
  });
  if (entry == report.types.end()) {
    entry = report.types.insert(entry, {.type = type.name,
                                        .use = std::string(use),
                                        .codec = std::string(CodecName(type, forced_reflective))});
  }
  entry->rows += traffic.rows;
  entry->bytes += traffic.bytes;
  entry->seconds += Seconds(traffic.nanoseconds);
}

void AddToReport(const StageRun& run, absl::FunctionRef<const Stage&(StageId)> parent, bool watched,
                 Report& report) {
  if (run.attempts() == 0 && !watched) return;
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
    entry.bytes_spilled += stats[i].spilled.bytes;
    entry.by_operator.push_back(EntryOf(stage.spec.operators[i], stats[i]));
  }
  entry.by_operator.back().rows = entry.rows_out;
  if (watched) entry.details = DetailsOf(run);
  if (run.attempts() == 0) return report.unstarted_stages.push_back(std::move(entry));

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

}  // namespace weir
