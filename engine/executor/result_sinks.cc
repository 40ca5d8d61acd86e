#include "engine/executor/result_sinks.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/executor/parameters.h"
#include "engine/plan/byte_size.h"
#include "engine/shuffle/codec_timer.h"
#include "engine/shuffle/output_store.h"
#include "serde/status.h"

namespace weir {
namespace {

using CollectLimits = std::pair<uint64_t, int64_t>;

class CountSink : public Operator {
 public:
  explicit CountSink(OperatorSetup& setup) : Operator(setup) { inputs_[0]->PromiseReadOnly(); }

 private:
  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    return Pull(0, partition, [&](Batch& batch) {
      count_ += static_cast<int64_t>(batch.size());
      return absl::OkStatus();
    });
  }

  absl::Status Commit() override {
    task_.outcome.result = serde::EncodeValue(count_);
    return absl::OkStatus();
  }

  int64_t count_ = 0;
};

class CollectSink : public Operator {
 public:
  explicit CollectSink(OperatorSetup& setup)
      : Operator(setup), reservation_(workspace_.store->budget()) {
    std::tie(wanted_, most_bytes_) = DecodeOrThrow<CollectLimits>(spec_.parameters);
    inputs_[0]->PromiseReadOnly();
  }

 private:
  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    return Pull(0, partition, [&](Batch& batch) {
      const size_t rows = std::min<uint64_t>(batch.size(), wanted_);
      block_.Clear();
      {
        const CodecTimer timer(stats().traffic);
        batch.Encode(FirstRows(rows), workspace_.codec, block_);
      }
      std::string& result = task_.outcome.result;
      result += block_.view();
      stats().traffic += {static_cast<int64_t>(rows), static_cast<int64_t>(block_.size()), 0};
      // Packed rows may take far more room once the driver has decoded them.
      task_.outcome.output.memory_bytes +=
          static_cast<int64_t>(std::max(block_.size(), batch.MeasureRows(rows)));
      if (task_.outcome.output.memory_bytes > most_bytes_) return ResultTooLarge(most_bytes_);
      wanted_ -= rows;
      task_.satisfied = wanted_ == 0;
      if (task_.satisfied) return absl::AbortedError("no more rows are wanted");
      return reservation_.Cover(result.size());
    });
  }

  uint64_t wanted_ = 0;
  int64_t most_bytes_ = 0;
  serde::ByteBuffer block_;
  Reservation reservation_;
};

}  // namespace

std::unique_ptr<Operator> NewCountSink(OperatorSetup& setup) {
  return MakeOperator<CountSink>(setup);
}

std::unique_ptr<Operator> NewCollectSink(OperatorSetup& setup) {
  return MakeOperator<CollectSink>(setup);
}

std::string CollectParameters(uint64_t most_rows, int64_t most_bytes) {
  return serde::EncodeValue(CollectLimits(most_rows, most_bytes));
}

absl::Status ResultTooLarge(int64_t most_bytes) {
  return absl::OutOfRangeError(
      absl::StrCat("the result is larger than --max-result-size, ", FormatByteSize(most_bytes),
                   "; write it to files, Take a part of it, or raise the limit"));
}

}  // namespace weir
