#include "engine/sql/spool.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "arrow/record_batch.h"
#include "engine/dataset/context.h"
#include "engine/executor/parameters.h"
#include "engine/table/table_batch.h"
#include "serde/status.h"

namespace weir::sql {
namespace {

constexpr int64_t kPageBytes = int64_t{16} << 20;

// Whole batches of one partition.
struct Piece {
  uint32_t partition;
  int64_t first_row;
  int64_t rows;
  int64_t bytes;
};
WEIR_REGISTER(Piece);

// Cuts each partition into pieces of about half a page.
class PieceSink final : public Operator {
 public:
  explicit PieceSink(OperatorSetup& setup)
      : Operator(setup), page_bytes_(DecodeOrThrow<int64_t>(spec_.parameters)) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    int64_t row = 0;
    return Pull(0, partition, [&](Batch& batch) {
      if (row == 0 || pieces_.back().bytes >= page_bytes_ / 2) {
        pieces_.push_back({partition, row, 0, 0});
      }
      row += batch.size();
      pieces_.back().rows += batch.size();
      pieces_.back().bytes += batch.MeasureRows(batch.size());
      return absl::OkStatus();
    });
  }

  absl::Status Commit() override {
    task_.outcome.result = serde::EncodeValue(pieces_);
    return absl::OkStatus();
  }

  const int64_t page_bytes_;
  std::vector<Piece> pieces_;
};

// A partition and a row of it.
using Place = std::pair<uint32_t, int64_t>;

// Returns the rows from one place up to another. REQUIRES: a batch starts at the first.
class PageSink final : public Operator {
 public:
  explicit PageSink(OperatorSetup& setup) : Operator(setup) {
    std::tie(begin_, end_) = DecodeOrThrow<std::pair<Place, Place>>(spec_.parameters);
  }

 private:
  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    int64_t row = 0;
    return Pull(0, partition, [&](Batch& batch) {
      const int64_t size = batch.size();
      const int64_t wanted = partition == end_.first ? std::min(size, end_.second - row) : size;
      if (Place(partition, row) >= begin_) {
        block_.Clear();
        batch.Encode(FirstRows(wanted), {}, block_);
        task_.outcome.result += block_.view();
      }
      row += size;
      task_.satisfied = Place(partition, row) >= end_;
      return task_.satisfied ? absl::AbortedError("the page is full") : absl::OkStatus();
    });
  }

  Place begin_;
  Place end_;
  serde::ByteBuffer block_;
};

template <typename SinkOperator>
absl::Status RunSink(Context& context, const NodeRef& input, const std::string& label,
                     const std::string& parameters, PartitionWindow window,
                     absl::FunctionRef<absl::Status(std::string_view)> take) {
  const NodeRef sink = Seal({.op = {.factory = kFactoryId<MakeOperator<SinkOperator>>,
                                    .label = label,
                                    .parameters = parameters},
                             .inputs = {{.node = input}}});
  const auto deliver = [&](Context&, const std::vector<std::string>& results) {
    for (const std::string& result : results) WEIR_RETURN_IF_ERROR(take(result));
    return absl::OkStatus();
  };
  return context.Run({{.sink = {sink, window}, .deliver = deliver}});
}

absl::Status PrintPage(Context& context, const TableNode& table, Place begin, Place end,
                       ResultPrinter& printer) {
  TableBatch batch(table.schema);
  return RunSink<PageSink>(
      context, table.node, "Print", serde::EncodeValue(std::pair(begin, end)),
      {begin.first, end.first + 1}, [&](std::string_view blocks) -> absl::Status {
        while (!blocks.empty()) {
          WEIR_ASSIGN_OR_RETURN(const serde::Block block, serde::ConsumeBlock(blocks));
          WEIR_RETURN_IF_ERROR(batch.Decode({&block, 1}, {}));
          WEIR_RETURN_IF_ERROR(printer.Add(*batch.ToArrow(table.schema)));
        }
        return absl::OkStatus();
      });
}

}  // namespace

absl::Status Spool(Context& context, const TableNode& table, ResultPrinter& printer) {
  internal::SetCacheLevel(context, *table.node, CacheLevel::kDisk);
  const absl::Cleanup free = [&] { internal::SetCacheLevel(context, *table.node, std::nullopt); };

  const int64_t page_bytes = std::min(kPageBytes, context.options().max_result_size / 2);
  std::vector<Piece> pieces;
  WEIR_RETURN_IF_ERROR(RunSink<PieceSink>(context, table.node, "Count",
                                          serde::EncodeValue(page_bytes), {},
                                          [&](std::string_view result) {
                                            std::vector<Piece> more;
                                            absl::Status status = serde::DecodeValue(result, more);
                                            pieces.append_range(more);
                                            return status;
                                          }));
  int64_t rows = 0;
  for (const Piece& piece : pieces) rows += piece.rows;

  WEIR_ASSIGN_OR_RETURN(int64_t wanted, printer.Begin(table.schema, rows, false));
  for (auto next = pieces.begin(); wanted > 0;) {
    const Place begin = {next->partition, next->first_row};
    Place end;
    for (int64_t bytes = 0; wanted > 0 && bytes < page_bytes / 2; ++next) {
      const int64_t taken = std::min(wanted, next->rows);
      end = {next->partition, next->first_row + taken};
      wanted -= taken;
      bytes += next->bytes;
    }
    WEIR_RETURN_IF_ERROR(PrintPage(context, table, begin, end, printer));
  }
  return printer.End();
}

}  // namespace weir::sql
