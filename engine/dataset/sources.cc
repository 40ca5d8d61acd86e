#include "engine/dataset/sources.h"

#include <algorithm>
#include <exception>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/strings/str_cat.h"
#include "engine/driver/driver.h"
#include "engine/executor/parameters.h"
#include "engine/io/input.h"
#include "engine/io/line_reader.h"
#include "engine/plan/limits.h"
#include "engine/shuffle/codec_timer.h"
#include "serde/status.h"

namespace weir::internal {
namespace {

// A thinned source yields the first of every so many stretches.
constexpr int64_t kThinning = 64;

// Where part `index` of `parts` starts, when `total` things are shared out evenly.
uint64_t ShareStart(uint64_t total, uint64_t index, uint64_t parts) {
  return static_cast<uint64_t>(absl::uint128(total) * index / parts);
}

class LinesSource final : public Operator {
 public:
  explicit LinesSource(OperatorSetup& setup)
      : Operator(setup), splits_(DecodeOrThrow<std::vector<Split>>(spec_.parameters)) {}

  std::string Origin(size_t row) const override {
    const absl::StatusOr<int64_t> first = reader_.LineNumber(first_line_);
    return first.ok() ? absl::StrCat(split_.file.path, ":", *first + row) : split_.file.path;
  }

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    constexpr int64_t kStretchBytes = int64_t{8} << 10;
    split_ = splits_[partition];
    if (!spec_.thinned) return ReadSplit(emit);
    const int64_t end = split_.offset + split_.length;
    for (; split_.offset < end; split_.offset += kThinning * kStretchBytes) {
      split_.length = std::min(kStretchBytes, end - split_.offset);
      WEIR_RETURN_IF_ERROR(ReadSplit(emit));
    }
    return absl::OkStatus();
  }

  absl::Status ReadSplit(BatchSink emit) {
    WEIR_RETURN_IF_ERROR(reader_.Open(split_));
    stats().bytes_read += split_.length;
    while (true) {
      lines_.Resize(kBatchRows);
      WEIR_ASSIGN_OR_RETURN(const size_t count, reader_.Read(lines_.rows()));
      if (count == 0) return absl::OkStatus();
      lines_.Resize(count);
      first_line_ = lines_.rows()[0];
      WEIR_RETURN_IF_ERROR(emit(lines_));
    }
  }

  const std::vector<Split> splits_;
  Split split_;
  LineReader reader_;
  TypedBatch<std::string_view> lines_;
  std::string_view first_line_;
};

// The first number, and how many there are.
using RangeBounds = std::pair<int64_t, uint64_t>;

class RangeSource final : public Operator {
 public:
  explicit RangeSource(OperatorSetup& setup)
      : Operator(setup), bounds_(DecodeOrThrow<RangeBounds>(spec_.parameters)) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    const auto [first, size] = bounds_;
    const uint64_t end = ShareStart(size, partition + 1, spec_.partitions);
    const uint64_t stretch = spec_.thinned ? 64 : kBatchRows;
    const uint64_t step = spec_.thinned ? kThinning * stretch : stretch;
    for (uint64_t at = ShareStart(size, partition, spec_.partitions); at < end;
         at += std::min(step, end - at)) {
      numbers_.Resize(std::min(stretch, end - at));
      uint64_t number = static_cast<uint64_t>(first) + at;
      for (int64_t& row : numbers_.rows()) row = static_cast<int64_t>(number++);
      WEIR_RETURN_IF_ERROR(emit(numbers_));
    }
    return absl::OkStatus();
  }

  const RangeBounds bounds_;
  TypedBatch<int64_t> numbers_;
};

class ValuesSource final : public Operator {
 public:
  ValuesSource(OperatorSetup& setup, std::unique_ptr<Batch> batch)
      : Operator(setup),
        blobs_(DecodeOrThrow<std::vector<BlobId>>(spec_.parameters)),
        batch_(std::move(batch)) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    const std::shared_ptr<StoredBlob> blob = task_.find_blob(blobs_[partition]);
    stats().bytes_read += static_cast<int64_t>(blob->bytes().size());
    for (std::string_view blocks = blob->bytes(); !blocks.empty();) {
      WEIR_ASSIGN_OR_RETURN(const serde::Block block, serde::ConsumeBlock(blocks));
      WEIR_RETURN_IF_ERROR(batch_->Decode({block}, {}));
      WEIR_RETURN_IF_ERROR(emit(*batch_));
    }
    return absl::OkStatus();
  }

  const std::vector<BlobId> blobs_;
  const std::unique_ptr<Batch> batch_;
};

absl::StatusOr<SourceLayout> LayOutFiles(const std::string& pattern, const absl::Status& if_empty,
                                         uint32_t partitions) {
  constexpr int64_t kLeastSplitBytes = int64_t{64} << 10;
  constexpr int64_t kMostSplitBytes = int64_t{32} << 20;
  constexpr int64_t kOpeningCost = int64_t{8} << 10;
  WEIR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, ListInput(pattern));
  int64_t total = 0;
  for (const InputFile& file : files) {
    if (file.size == 0) WEIR_RETURN_IF_ERROR(Annotate(if_empty, file.path));
    total += file.size;
  }
  const std::vector<Split> splits =
      SplitFiles(files, std::clamp(total / partitions + 1, kLeastSplitBytes, kMostSplitBytes));
  SourceLayout layout = {.parameters = serde::EncodeValue(splits)};
  for (const Split& split : splits) layout.weights.push_back(split.length + kOpeningCost);
  return layout;
}

// Throws if a value cannot be encoded.
SourceLayout EncodeValues(Driver& driver, Batch& values, uint64_t partitions, Traffic& traffic) {
  const CodecTimer timer(traffic);
  traffic.rows = static_cast<int64_t>(values.size());
  SourceLayout layout;
  std::vector<BlobId> ids;
  const std::unique_ptr<Batch> scratch = values.NewEmpty();
  std::vector<RowIndex> rows;
  serde::ByteBuffer blocks;
  for (uint64_t partition = 0; partition < partitions; ++partition) {
    const uint64_t begin = ShareStart(values.size(), partition, partitions);
    rows.resize(ShareStart(values.size(), partition + 1, partitions) - begin);
    std::ranges::iota(rows, begin);
    blocks.Clear();
    EmitRows(values, rows, *scratch, [&](Batch& batch) {
      batch.Encode({}, blocks);
      return absl::OkStatus();
    }).IgnoreError();
    traffic.bytes += static_cast<int64_t>(blocks.size());
    layout.weights.push_back(static_cast<int64_t>(blocks.size() + rows.size() * values.row_size()));
    ids.push_back(layout.blobs.emplace_back(driver.NewBlob(std::string(blocks.view())))->id);
  }
  layout.parameters = serde::EncodeValue(ids);
  return layout;
}

}  // namespace

NodeRef FilesNode(std::string_view name, Where where, FactoryId factory, RecordType type,
                  std::string pattern, const absl::Status& if_empty) {
  NodeBuilder builder(name, where, factory, std::move(type));
  Node& node = builder.node();
  node.input_pattern = pattern;
  node.lay_out = [pattern = std::move(pattern), if_empty](uint32_t partitions) {
    return LayOutFiles(pattern, if_empty, partitions);
  };
  return builder.Finish();
}

NodeRef LinesNode(Where where, std::string pattern) {
  return FilesNode("ReadLines", where, kFactoryId<MakeOperator<LinesSource>>,
                   TypeOf<std::string_view>(), std::move(pattern));
}

NodeRef RangeNode(Where where, int64_t begin, int64_t end, std::optional<int64_t> partitions) {
  NodeBuilder builder("Range", where, kFactoryId<MakeOperator<RangeSource>>, TypeOf<int64_t>());
  Node& node = builder.node();
  if (partitions.has_value()) ChoosePartitions(*partitions, node);
  const uint64_t size = end > begin ? static_cast<uint64_t>(end) - static_cast<uint64_t>(begin) : 0;
  node.lay_out = [=, chosen = node.chosen_partitions](uint32_t usual) {
    constexpr uint64_t kMostRowsPerPartition = uint64_t{1} << 20;
    // Each number usually becomes a record, which is what later stages are sized for.
    constexpr uint64_t kBytesPerRow = 32;
    const uint64_t wanted = std::clamp<uint64_t>(size / kMostRowsPerPartition, usual,
                                                 std::max(usual, kMaxChosenPartitions));
    const uint64_t count = chosen > 0 ? chosen : std::min(size, wanted);
    SourceLayout layout = {.parameters = serde::EncodeValue(RangeBounds(begin, size))};
    for (uint64_t i = 0; i < count; ++i) {
      const uint64_t rows = ShareStart(size, i + 1, count) - ShareStart(size, i, count);
      layout.weights.push_back(
          static_cast<int64_t>(std::min(rows, uint64_t{1} << 32) * kBytesPerRow));
    }
    return layout;
  };
  return builder.Finish();
}

NodeRef ValuesNode(Where where, Driver& driver, RecordType type, FactoryId factory, Batch& values,
                   std::optional<int64_t> partitions) {
  const serde::TypeDescriptor* descriptor = type.descriptor;
  NodeBuilder builder("Parallelize", where, factory, std::move(type));
  Node& node = builder.node();
  node.encoded_types.push_back({descriptor, absl::StrCat("the values of ", node.op.label)});
  if (partitions.has_value()) ChoosePartitions(*partitions, node);
  try {
    const uint64_t count = node.chosen_partitions > 0
                               ? node.chosen_partitions
                               : std::min<uint64_t>(values.size(), driver.SourcePartitions());
    Traffic traffic;
    node.lay_out = [layout = EncodeValues(driver, values, count, traffic)](uint32_t) {
      return layout;
    };
    if (descriptor != nullptr) driver.NoteEncoded(*descriptor, "values", traffic);
  } catch (const std::exception& error) {
    node.error = absl::InvalidArgumentError(
        absl::StrCat(node.op.label, ": a value cannot be encoded: ", error.what()));
  }
  return builder.Finish();
}

std::unique_ptr<Operator> NewValuesSource(OperatorSetup& setup, std::unique_ptr<Batch> batch) {
  return std::make_unique<ValuesSource>(setup, std::move(batch));
}

}  // namespace weir::internal
