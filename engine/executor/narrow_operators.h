#pragma once

// Operators that neither hash nor sort.

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "engine/executor/operator.h"
#include "engine/keyed/kernels.h"

namespace weir {

// Reads another stage's output into `batch`.
std::unique_ptr<Operator> NewStageReader(OperatorSetup& setup, std::unique_ptr<Batch> batch);

// Yields the partitions of each input in turn.
std::unique_ptr<Operator> NewConcatenation(OperatorSetup& setup);

// Keeps each row with a given probability, as a function of a seed and the row's position.
std::unique_ptr<Operator> NewSample(OperatorSetup& setup);
std::string SampleParameters(double fraction, uint64_t seed);

// Passes on some of its input's rows.
class SelectOperator : public Operator {
 public:
  using Operator::Operator;
  std::string Origin(size_t row) const override;

 protected:
  // Writes the numbers of the rows to keep to `kept`, and returns how many there are.
  virtual size_t Select(const Batch& batch, RowIndex* kept) = 0;
  absl::Status Run(uint32_t partition, BatchSink emit) override;

 private:
  std::array<RowIndex, kBatchRows> kept_;
  size_t emitted_ = 0;  // Of `kept_`, before the batch in hand.
  std::unique_ptr<Batch> scratch_;
};

// Lets a function iterate over a partition, which its input can only push.
class PartitionOperator : public Operator {
 public:
  explicit PartitionOperator(OperatorSetup& setup);
  ~PartitionOperator() override;

 protected:
  // `rows` starts empty: Refill() brings each batch.
  virtual absl::Status Process(GroupRows& rows, BatchSink emit) = 0;

 private:
  class Rows;
  absl::Status Run(uint32_t partition, BatchSink emit) final;

  std::unique_ptr<Rows> rows_;
};

}  // namespace weir
