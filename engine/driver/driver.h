#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/driver/report.h"
#include "engine/driver/watch.h"
#include "engine/plan/node.h"
#include "engine/plan/options.h"
#include "engine/plan/planner.h"
#include "engine/plan/traffic.h"

namespace weir {

// Plans jobs and runs them on a cluster. Thread-safe: jobs from several threads run side by side.
class Driver {
 public:
  // `argv` is the program's command line, for its executors.
  static absl::StatusOr<std::unique_ptr<Driver>> Start(const Options& options,
                                                       const std::vector<std::string>& argv);
  // Ends the executors, and removes their scratch files. REQUIRES: no job is running.
  virtual ~Driver() = default;

  virtual BlobRef NewBlob(std::string bytes) = 0;
  // Tells the report of values that the driver itself has encoded. `use` must last.
  virtual void NoteEncoded(const serde::TypeDescriptor& type, std::string_view use,
                           Traffic traffic) = 0;
  virtual uint32_t SourcePartitions() = 0;

  // Runs one job, and returns the result of each sink.
  virtual absl::StatusOr<std::vector<StageResult>> Run(const std::vector<Sink>& sinks) = 0;

  // With no `level`, frees the node's cache.
  virtual void SetCacheLevel(Node& node, std::optional<CacheLevel> level) = 0;

  virtual int64_t Counter(const std::string& name) = 0;
  // Of the jobs so far. Without a JSON --report, it may lack old stages.
  virtual Report MakeReport() = 0;
  // Null with neither --ui nor --report.
  virtual Watch* watch() = 0;
};

}  // namespace weir
