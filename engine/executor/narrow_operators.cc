#include "engine/executor/narrow_operators.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "engine/executor/fiber.h"
#include "engine/executor/parameters.h"
#include "engine/keyed/hashed_keys.h"
#include "engine/shuffle/output_reader.h"
#include "engine/storage/arena.h"
#include "serde/status.h"

namespace weir {
namespace {

class StageReader : public Operator {
 public:
  StageReader(OperatorSetup& setup, std::unique_ptr<Batch> batch)
      : Operator(setup), like_(std::move(batch)) {}

  void Open(uint32_t begin, uint32_t end) override {
    const OutputTable& table = *task_.tables.at(*spec_.reads);
    absl::Span<const OutputTable::Entry> entries = table.entries;
    if (const auto& slice = task_.spec.range.slice; slice && slice->reader == index_) {
      entries = entries.subspan(slice->begin, slice->end - slice->begin);
    }
    std::vector<OutputLocation> outputs;
    for (const OutputTable::Entry& entry : entries) {
      if (entry.end <= begin || end <= entry.begin) continue;
      const bool local = entry.worker == task_.spec.worker;
      outputs.push_back({entry.output, local ? "" : table.addresses.at(entry.worker)});
    }
    end_ = end;
    reader_.emplace(workspace_, std::move(outputs), begin, end, like_->NewEmpty(), stats().traffic);
    if (read_only_) reader_->PromiseReadOnly();
  }

  void PromiseReadOnly() override { read_only_ = true; }

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    WEIR_RETURN_IF_ERROR(reader_->ReadAll(partition, emit));
    stats().bytes_read = reader_->bytes_read();
    if (partition + 1 == end_) reader_.reset();  // A union may go on to many more readers.
    return absl::OkStatus();
  }

  std::unique_ptr<Batch> like_;
  std::optional<OutputReader> reader_;
  uint32_t end_ = 0;
  bool read_only_ = false;
};

class Concatenation : public Operator {
 public:
  using Operator::Operator;

  void Open(uint32_t begin, uint32_t end) override {
    uint32_t offset = 0;
    for (const auto& input : inputs_) {
      const uint32_t next = offset + input->spec().partitions;
      if (begin < next && offset < end) {
        input->Open(std::max(begin, offset) - offset, std::min(end, next) - offset);
      }
      offset = next;
    }
  }

  void PromiseReadOnly() override {
    for (const auto& input : inputs_) input->PromiseReadOnly();
  }

  std::string Origin(size_t row) const override { return inputs_[input_]->Origin(row); }

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    for (input_ = 0; partition >= inputs_[input_]->spec().partitions; ++input_) {
      partition -= inputs_[input_]->spec().partitions;
    }
    return Pull(input_, partition, emit);
  }

  size_t input_ = 0;
};

using SampleSettings = std::pair<double, uint64_t>;

class Sample : public SelectOperator {
 public:
  explicit Sample(OperatorSetup& setup)
      : SelectOperator(setup), settings_(DecodeOrThrow<SampleSettings>(spec_.parameters)) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    const uint32_t slice = task_.spec.range.slice.value_or(Slice{}).begin;
    position_ = KeyDigest{KeyDigest{settings_.second, partition}.Hash(), slice}.Hash();
    return SelectOperator::Run(partition, emit);
  }

  size_t Select(const Batch& batch, RowIndex* kept) override {
    constexpr int kBits = 53;
    const auto threshold = static_cast<uint64_t>(std::ldexp(settings_.first, kBits));
    size_t count = 0;
    for (size_t row = 0; row < batch.size(); ++row) {
      kept[count] = row;
      count += static_cast<size_t>(KeyDigest{position_++, 0}.Hash() >> (64 - kBits) < threshold);
    }
    return count;
  }

  const SampleSettings settings_;
  uint64_t position_ = 0;
};

}  // namespace

std::unique_ptr<Operator> NewStageReader(OperatorSetup& setup, std::unique_ptr<Batch> batch) {
  return std::make_unique<StageReader>(setup, std::move(batch));
}

std::unique_ptr<Operator> NewConcatenation(OperatorSetup& setup) {
  return MakeOperator<Concatenation>(setup);
}

std::unique_ptr<Operator> NewSample(OperatorSetup& setup) { return MakeOperator<Sample>(setup); }

std::string SampleParameters(double fraction, uint64_t seed) {
  return serde::EncodeValue(SampleSettings(fraction, seed));
}

std::string SelectOperator::Origin(size_t row) const {
  return inputs_[0]->Origin(kept_[emitted_ + row]);
}

absl::Status SelectOperator::Run(uint32_t partition, BatchSink emit) {
  return Pull(0, partition, [&](Batch& batch) {
    const size_t count = Select(batch, kept_.data());
    emitted_ = 0;
    if (count == batch.size()) return emit(batch);
    if (scratch_ == nullptr) scratch_ = batch.NewEmpty();
    return EmitRows(batch, {kept_.data(), count}, *scratch_, [&](Batch& rows) {
      const size_t size = rows.size();
      WEIR_RETURN_IF_ERROR(emit(rows));
      emitted_ += size;
      return absl::OkStatus();
    });
  });
}

class PartitionOperator::Rows : public GroupRows {
 public:
  explicit Rows(PartitionOperator& owner)
      : owner_(owner),
        pinned_(owner.workspace_.store->folder(), owner.workspace_.memory_limit),
        reservation_(owner.workspace_.store->budget()) {}

  void Start(uint32_t partition) {
    rows = {};
    stopped_ = false;
    pinned_.Clear();
    pinned_bytes_ = 0;
    fiber_.Start([this, partition] {
      status_ = owner_.Pull(0, partition, [this](Batch& next) {
        batch = &next;
        rows = FirstRows(next.size());
        fiber_.Yield();
        if (stopped_) return absl::AbortedError("no more rows are wanted");
        return reservation_.Cover(std::min(pinned_bytes_, owner_.workspace_.memory_limit));
      });
    });
  }

  bool Refill() override {
    owner_.cursor_.batch = nullptr;
    if (!fiber_.done()) fiber_.Resume();
    owner_.Resume();
    return !fiber_.done();
  }

  std::string_view Pin(std::string_view bytes) override {
    pinned_bytes_ += bytes.size();
    return pinned_.Copy(bytes);
  }

  // Runs the input to its end, which readers and counters rely on.
  void Drain() {
    while (Refill()) {
    }
  }

  void Stop() {
    stopped_ = true;
    Drain();
  }

  // OK until the input fails.
  const absl::Status& status() const { return status_; }

 private:
  PartitionOperator& owner_;
  Fiber fiber_;
  Arena pinned_;
  size_t pinned_bytes_ = 0;
  Reservation reservation_;
  absl::Status status_;
  bool stopped_ = false;
};

PartitionOperator::PartitionOperator(OperatorSetup& setup)
    : Operator(setup), rows_(std::make_unique<Rows>(*this)) {}

PartitionOperator::~PartitionOperator() = default;

absl::Status PartitionOperator::Run(uint32_t partition, BatchSink emit) {
  rows_->Start(partition);
  absl::Status processed;
  try {
    // A failed input looks like the partition's end to the user's function, so its result is void.
    processed = Process(
        *rows_, [&](Batch& batch) { return rows_->status().ok() ? emit(batch) : rows_->status(); });
  } catch (...) {
    processed = Failure();
  }
  if (processed.ok()) rows_->Drain();
  const absl::Status input = rows_->status();
  rows_->Stop();
  return input.ok() ? processed : input;
}

}  // namespace weir
