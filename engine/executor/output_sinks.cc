#include "engine/executor/output_sinks.h"

#include <array>
#include <utility>

#include "engine/executor/heavy_keys.h"
#include "engine/executor/parameters.h"
#include "engine/keyed/aggregator.h"
#include "engine/keyed/hashed_keys.h"
#include "engine/keyed/key_ranges.h"
#include "engine/shuffle/output_writer.h"
#include "engine/shuffle/scatter_writer.h"
#include "engine/shuffle/sequential_writer.h"
#include "serde/status.h"

namespace weir {
namespace {

class CacheWriter : public Operator {
 public:
  explicit CacheWriter(OperatorSetup& setup)
      : Operator(setup),
        out_(workspace_, task_.attempt,
             task_.stage->level == CacheLevel::kDisk ? 0 : 2 * workspace_.memory_limit,
             stats().traffic),
        writer_(out_, task_.stage->level == CacheLevel::kObjects) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    return Pull(0, partition, [&](Batch& batch) { return writer_.Add(batch, partition); });
  }

  absl::Status Commit() override {
    WEIR_RETURN_IF_ERROR(writer_.Flush());
    WEIR_ASSIGN_OR_RETURN(task_.outcome.output, out_.Commit());
    return absl::OkStatus();
  }

  OutputWriter out_;
  SequentialWriter writer_;
};

// Writes to disk, so that the output outlives a crash of its executor.
class Shuffle : public Operator {
 public:
  explicit Shuffle(OperatorSetup& setup)
      : Operator(setup),
        out_(workspace_, task_.attempt, 0, stats().traffic),
        writer_(out_, spec_.partitions) {}

 protected:
  // Writes each row's partition to `targets`. The batch is from the input's `partition`.
  virtual void Assign(const Batch& batch, uint32_t partition, uint32_t* targets) = 0;

  absl::Status Write(Batch& batch, uint32_t partition) {
    std::array<uint32_t, kBatchRows> targets;
    Assign(batch, partition, targets.data());
    return writer_.Add(batch, {targets.data(), batch.size()});
  }

  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    return Pull(0, partition, [&](Batch& batch) { return Write(batch, partition); });
  }

  absl::Status Commit() override {
    WEIR_RETURN_IF_ERROR(writer_.Flush());
    WEIR_ASSIGN_OR_RETURN(task_.outcome.output, out_.Commit());
    task_.outcome.output.memory_bytes = static_cast<int64_t>(writer_.memory_bytes());
    return absl::OkStatus();
  }

 private:
  OutputWriter out_;
  ScatterWriter writer_;
};

// Repeatable, since a task's rows always arrive in the same order.
class RoundRobinShuffle : public Shuffle {
 public:
  explicit RoundRobinShuffle(OperatorSetup& setup)
      : Shuffle(setup),
        next_(static_cast<uint64_t>(task_.spec.range.begin) * spec_.partitions /
              inputs_[0]->spec().partitions) {}

 private:
  void Assign(const Batch& batch, uint32_t /*partition*/, uint32_t* targets) override {
    for (size_t row = 0; row < batch.size(); ++row) {
      targets[row] = next_;
      if (++next_ == spec_.partitions) next_ = 0;
    }
  }

  uint32_t next_;
};

class HashShuffle : public Shuffle {
 public:
  explicit HashShuffle(OperatorSetup& setup)
      : Shuffle(setup),
        sampler_(task_.spec.watched ? std::make_unique<HeavyKeySampler>() : nullptr) {}

 protected:
  void SampleKeys(KeyReader& reader, const Batch& input) {
    if (sampler_ != nullptr) sampler_->Add(reader, input);
  }

  absl::Status Commit() override {
    if (sampler_ != nullptr) stats().heavy_keys = sampler_->Take();
    return Shuffle::Commit();
  }

 private:
  virtual KeyReader& key_reader() = 0;

  void Assign(const Batch& batch, uint32_t /*partition*/, uint32_t* targets) override {
    keys_.Read(key_reader(), batch);
    const uint32_t partitions = spec_.partitions;
    for (const uint64_t hash : keys_.hashes()) *targets++ = PartitionOf(hash, partitions);
  }

  HashedKeys keys_;
  const std::unique_ptr<HeavyKeySampler> sampler_;
};

class PlainShuffle : public HashShuffle {
 public:
  PlainShuffle(OperatorSetup& setup, KernelFactory<KeyReader> keys)
      : HashShuffle(setup), key_reader_(keys(setup, cursor_)) {}

 private:
  KeyReader& key_reader() override { return *key_reader_; }

  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    return Pull(0, partition, [&](Batch& batch) {
      SampleKeys(*key_reader_, batch);
      return Write(batch, partition);
    });
  }

  std::unique_ptr<KeyReader> key_reader_;
};

class CombiningShuffle : public HashShuffle {
 public:
  CombiningShuffle(OperatorSetup& setup, KernelFactory<AggregateKernel> kernel)
      : HashShuffle(setup), kernel_(kernel(setup, cursor_)), combiner_(workspace_, *kernel_) {}

 private:
  KeyReader& key_reader() override { return kernel_->group_keys(); }

  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    return Pull(0, partition, [&](Batch& batch) {
      SampleKeys(kernel_->input_keys(), batch);
      return combiner_.Combine(batch, [&](Batch& groups) { return Write(groups, 0); });
    });
  }

  absl::Status Commit() override {
    WEIR_RETURN_IF_ERROR(combiner_.FlushCombined([&](Batch& groups) { return Write(groups, 0); }));
    return HashShuffle::Commit();
  }

  std::unique_ptr<AggregateKernel> kernel_;
  Aggregator combiner_;
};

class RangeShuffle : public Shuffle {
 public:
  RangeShuffle(OperatorSetup& setup, KernelFactory<KeyReader> keys)
      : Shuffle(setup),
        key_reader_(keys(setup, cursor_)),
        ranges_(DecodeOrThrow<std::vector<SortPosition>>(spec_.parameters)) {}

 private:
  void Assign(const Batch& batch, uint32_t partition, uint32_t* targets) override {
    key_reader_->Read(batch, keys_);
    ranges_.Assign(keys_, partition, targets);
  }

  std::unique_ptr<KeyReader> key_reader_;
  Keys keys_;
  RangePartitioner ranges_;
};

class SampleSink : public Operator {
 public:
  SampleSink(OperatorSetup& setup, KernelFactory<KeyReader> keys)
      : Operator(setup), key_reader_(keys(setup, cursor_)), sampler_(spec_.partitions) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    return Pull(0, partition, [&](Batch& batch) {
      key_reader_->Read(batch, keys_);
      sampler_.Add(keys_, partition);
      return absl::OkStatus();
    });
  }

  absl::Status Commit() override {
    task_.outcome.result = serde::EncodeValue(sampler_.sample());
    return absl::OkStatus();
  }

  std::unique_ptr<KeyReader> key_reader_;
  Keys keys_;
  KeySampler sampler_;
};

}  // namespace

std::unique_ptr<Operator> NewCacheWriter(OperatorSetup& setup) {
  return MakeOperator<CacheWriter>(setup);
}

std::unique_ptr<Operator> NewRoundRobinShuffle(OperatorSetup& setup) {
  return MakeOperator<RoundRobinShuffle>(setup);
}

std::unique_ptr<Operator> NewHashShuffle(OperatorSetup& setup, KernelFactory<KeyReader> keys) {
  return std::make_unique<PlainShuffle>(setup, keys);
}

std::unique_ptr<Operator> NewCombiningShuffle(OperatorSetup& setup,
                                              KernelFactory<AggregateKernel> kernel) {
  return std::make_unique<CombiningShuffle>(setup, kernel);
}

std::unique_ptr<Operator> NewRangeShuffle(OperatorSetup& setup, KernelFactory<KeyReader> keys) {
  return std::make_unique<RangeShuffle>(setup, keys);
}

std::unique_ptr<Operator> NewKeySampler(OperatorSetup& setup, KernelFactory<KeyReader> keys) {
  return std::make_unique<SampleSink>(setup, keys);
}

std::string ChooseRanges(const std::vector<std::string>& samples, uint32_t ranges) {
  std::vector<KeySample> decoded;
  decoded.reserve(samples.size());
  for (const std::string& sample : samples) decoded.push_back(DecodeOrThrow<KeySample>(sample));
  return serde::EncodeValue(ChooseSplitters(std::move(decoded), ranges));
}

}  // namespace weir
