#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/executor/task_context.h"
#include "engine/shuffle/workspace.h"
#include "engine/storage/batch.h"

namespace weir {

class Operator;

// What an operator is made from. All that it refers to outlives the operator.
struct OperatorSetup {
  const OperatorSpec& spec;
  uint32_t index;  // In the stage.
  TaskContext& task;
  Workspace workspace;
  std::vector<std::unique_ptr<Operator>> inputs;
};

// The record that a user's function is working on, so that a failure can name it.
struct RecordCursor {
  // Runs a loop over a batch that an exception could destroy on its way out.
  template <typename Loop>
  void Guard(Loop loop) {
    try {
      loop();
    } catch (...) {
      failed_on = Describe();
      throw;
    }
    batch = nullptr;
  }

  // The record as JSON, cut short. Empty if there is none.
  std::string Describe() const;

  std::optional<std::string> failed_on;
  const Batch* batch = nullptr;
  // Volatile, since a crash handler reads it.
  volatile size_t row = 0;
};

// One step of a stage, for one task. It pulls a partition from its inputs, which push it in
// batches. An exception that escapes from it becomes an error that names it.
class Operator {
 public:
  explicit Operator(OperatorSetup& setup);
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  // Announces that partitions [begin, end) will be produced, in order.
  virtual void Open(uint32_t begin, uint32_t end);
  // Says that the consumer will not change the batches.
  virtual void PromiseReadOnly() {}

  // Passes the partition to `emit`, in batches that are not empty.
  absl::Status Produce(uint32_t partition, BatchSink emit);
  // For a sink, after its last partition.
  absl::Status Finish();

  // "file:line" of a row of the batch that is being emitted, or nothing if that is unknown.
  virtual std::string Origin(size_t /*row*/) const { return ""; }
  // The record that the user's function has in hand, and its origin. Empty if there is none.
  std::string DescribeRecord() const;

  const OperatorSpec& spec() const { return spec_; }
  const TaskContext& task() const { return task_; }
  // The operator that is running on this thread, if any.
  static const Operator* Current();

 protected:
  virtual absl::Status Run(uint32_t partition, BatchSink emit) = 0;
  virtual absl::Status Commit() { return absl::OkStatus(); }

  absl::Status Pull(size_t input, uint32_t partition, BatchSink consume);
  // Describes the exception that is being handled.
  absl::Status Failure() const;
  // Makes this the current operator again, after a switch of stacks.
  void Resume() const;

  OperatorStats& stats() const { return task_.outcome.operators[index_]; }

  const OperatorSpec& spec_;
  const uint32_t index_;
  TaskContext& task_;
  const Workspace workspace_;
  const std::vector<std::unique_ptr<Operator>> inputs_;
  RecordCursor cursor_;

 private:
  // Charges the time so far to the current operator, and returns it.
  static const Operator* SwitchTo(const Operator* next);
  template <typename Body>
  absl::Status Guarded(Body body);

  const Batch* pulled_ = nullptr;  // The batch of input 0 that is in hand.
};

// Carries an error out of a per-record loop, up to the operator's boundary.
[[noreturn]] void ThrowStatus(const absl::Status& error);

using OperatorFactory = std::unique_ptr<Operator> (*)(OperatorSetup&);

// The table of factories fills during static initialisation, in the same order in every process of
// one binary.
FactoryId RegisterFactory(OperatorFactory factory);
OperatorFactory FindFactory(FactoryId id);

template <OperatorFactory Factory>
inline const FactoryId kFactoryId = RegisterFactory(Factory);

template <typename Op>
std::unique_ptr<Operator> MakeOperator(OperatorSetup& setup) {
  return std::unique_ptr<Operator>(new Op(setup));
}

}  // namespace weir
