#pragma once

#include <optional>

#include "engine/executor/operator.h"
#include "engine/io/output.h"
#include "serde/status.h"

namespace weir::internal {

// Writes a task's rows as one file in the staging folder that its parameters name.
class PartSink : public Operator {
 public:
  explicit PartSink(OperatorSetup& setup) : Operator(setup) { inputs_[0]->PromiseReadOnly(); }

 protected:
  virtual absl::Status Write(const Batch& batch) = 0;
  // Writes whatever ends the file.
  virtual absl::Status End() { return absl::OkStatus(); }

  // For the two above.
  PartWriter& part() { return *part_; }

 private:
  absl::Status Run(uint32_t partition, BatchSink /*emit*/) final {
    if (!part_.has_value()) {
      WEIR_ASSIGN_OR_RETURN(PartWriter made, PartWriter::Create(spec_.parameters, task_.attempt));
      part_.emplace(std::move(made));
    }
    return Pull(0, partition, [&](Batch& batch) { return Write(batch); });
  }

  absl::Status Commit() final {
    WEIR_RETURN_IF_ERROR(End());
    return part_->Close();
  }

  std::optional<PartWriter> part_;
};

}  // namespace weir::internal
