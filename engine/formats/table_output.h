#pragma once

// A table as files: the driver's side, and that of a task.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/format.h"
#include "engine/io/manifest.h"

namespace weir {

struct WriteRequest {
  std::string path;    // One file, or a folder of parts if it ends in a slash or has partitions.
  std::string format;  // Empty takes it from the extension, and Parquet for a folder.
  FormatOptions options;
  std::vector<std::string> partition_by;  // Columns that become Hive-style folders.
  WriteMode mode = WriteMode::kReplace;
};

// The output appears whole at Commit(), or not at all.
class TableOutput {
 public:
  // Checks the request before anything is touched. `inputs` are the job's patterns.
  static absl::StatusOr<std::unique_ptr<TableOutput>> Stage(const WriteRequest& request,
                                                            const SchemaRef& schema,
                                                            std::vector<std::string> inputs);
  virtual ~TableOutput() = default;

  virtual const std::vector<int>& partition_columns() const = 0;
  // For each task's PartsWriter.
  virtual std::string parameters() const = 0;
  // Takes what the writers' Finish() gave, in the order of the rows. Returns the number of rows.
  virtual absl::StatusOr<int64_t> Commit(const std::vector<std::string>& results) = 0;
};

// While the result lives, this process refuses any other output to the path.
std::shared_ptr<const std::string> ReserveForRejects(const std::string& path);

// Has one file open at a time, so it starts a part whenever the partition changes.
class PartsWriter {
 public:
  // Holds back about `memory` bytes. Throws at damaged `parameters`.
  PartsWriter(std::string_view parameters, AttemptId attempt, int64_t memory);
  ~PartsWriter();

  const SchemaRef& schema() const;
  int64_t bytes_written() const;

  // REQUIRES: rows are sorted by the partition columns.
  absl::Status Write(const arrow::RecordBatch& batch);
  absl::StatusOr<std::string> Finish();

 private:
  class State;
  const std::unique_ptr<State> state_;
};

}  // namespace weir
