#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

using Counters = std::map<std::string, int64_t>;

struct CacheContents {
  struct Holder {
    int64_t partitions = 0;
    int64_t bytes = 0;
  };

  std::string level;
  int64_t held_partitions = 0;         // Zero once it has been freed.
  std::map<uint32_t, Holder> holders;  // By worker. Of a freed cache: where it lay.
};

// What `--report` writes, and the page shows. The names of these members are the JSON keys.
struct Report {
  struct OperatorEntry {
    std::string label;
    int64_t rows = 0;  // That it yielded.
    double seconds = 0;
    double fetch_seconds = 0;  // Of `seconds`: getting another stage's blocks, without decoding.
    double spill_seconds = 0;  // Of `seconds`: writing and reading back what did not fit.
    int64_t spill_bytes = 0;
  };

  struct Spread {
    double median = 0;
    double largest = 0;
  };

  struct KeyEntry {
    std::string key;
    int64_t rows = 0;  // An estimate.
  };

  // What only a watched driver works out.
  struct StageDetails {
    std::string step;
    std::vector<uint32_t> parents;
    int64_t finished_tasks = 0;
    int64_t running_tasks = 0;
    bool failed = false;
    // Of its output, if that stays on the workers.
    std::string type;
    std::string codec;
    std::optional<int> zstd_level;
    Spread partition_bytes;  // Among the partitions that have rows.
    Spread seconds_per_task;
    std::vector<KeyEntry> heavy_keys;  // Among the rows that reach its shuffle.
    std::optional<CacheContents> cache;
  };

  struct StageEntry {
    uint32_t stage = 0;
    std::string kind;
    std::string operators;
    uint32_t partitions = 0;
    int64_t tasks = 0;
    int64_t attempts = 0;
    int64_t rows_in = 0;
    int64_t bytes_in = 0;
    int64_t rows_out = 0;
    int64_t bytes_out = 0;
    int64_t bytes_spilled = 0;
    double seconds = 0;
    double task_seconds = 0;
    std::vector<OperatorEntry> by_operator;
    StageDetails details;
  };

  struct TypeEntry {
    std::string type;
    std::string use;
    std::string codec;
    int64_t rows = 0;
    int64_t bytes = 0;
    double seconds = 0;
  };

  // One attempt, or several that followed each other in one slot.
  struct Span {
    double start = 0;  // In seconds of History.
    double end = 0;
    uint32_t stage = 0;
    uint32_t task = 0;  // The first.
    int64_t tasks = 1;
    std::string outcome;  // "running", "done", "failed", "cancelled" or "lost".
  };

  struct WorkerEntry {
    uint32_t worker = 0;
    std::string address;  // Empty in an embedded run.
    int slots = 0;
    int64_t memory = 0;
    std::string state;  // "ready", "draining" or "lost".
    int64_t finished_tasks = 0;
    std::vector<std::vector<Span>> timeline;  // By slot.
    std::string log;                          // The end of its executors' standard error.
  };

  struct FailureEntry {
    double time = 0;
    std::optional<uint32_t> worker;
    std::optional<uint32_t> stage;
    std::optional<uint32_t> task;
    std::string message;
    std::string log;  // The end of the executor's standard error at that time.
  };

  // What a watched driver remembers of events.
  struct History {
    double seconds = 0;  // Since the workers first joined.
    std::vector<WorkerEntry> workers;
    std::vector<FailureEntry> failures;
    int64_t forgotten_failures = 0;
  };

  int version = 1;
  std::string error;  // Empty after a success.
  double seconds = 0;
  std::vector<StageEntry> stages;
  std::vector<TypeEntry> types;
  Counters counters;
  std::vector<StageEntry> unstarted_stages;
  int64_t forgotten_stages = 0;
  History history;
};

std::string ReportJson(Report report);

}  // namespace weir
