#include "engine/python/pieces.h"

#include <memory>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "engine/executor/narrow_operators.h"
#include "engine/python/rows.h"
#include "engine/shuffle/sequential_writer.h"
#include "engine/table/table_builder.h"
#include "serde/block.h"
#include "serde/status.h"

namespace weir::python {
namespace {

class PieceReader : public Operator {
 public:
  explicit PieceReader(OperatorSetup& setup) : Operator(setup) { inputs_[0]->PromiseReadOnly(); }

 protected:
  virtual absl::Status Process(const Piece& piece, BatchSink emit) = 0;

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) final {
    return Pull(0, partition, [&](Batch& batch) {
      for (size_t row = 0; row < batch.size(); ++row) {
        WEIR_RETURN_IF_ERROR(Process(Piece::At(TableBatch::From(batch), row), emit));
      }
      return absl::OkStatus();
    });
  }
};

class Summarizer final : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  absl::Status Process(const Piece& piece, BatchSink emit) override {
    if (piece.verb != "rows" && piece.verb != "called") return writer_.Write(piece, emit);
    if (!seen_.insert(absl::StrCat(piece.output, "/", piece.filled, piece.detail)).second) {
      return absl::OkStatus();
    }
    return writer_.Write({piece.verb, piece.output, piece.detail, piece.filled, ""}, emit);
  }

  PieceWriter writer_;
  std::set<std::string> seen_;
};

class Unpacker final : public PieceReader {
 public:
  using PieceReader::PieceReader;

 private:
  absl::Status Process(const Piece& piece, BatchSink emit) override {
    if (piece.verb != "rows" || piece.output != Argument(spec_, 0)) return absl::OkStatus();
    if (piece.detail != encoded_) {
      encoded_ = piece.detail;
      had_ = DecodeSchema(encoded_);
      decoded_ = std::make_unique<TableBatch>(had_);
    }
    const bool fits = had_->Equals(*schema_);
    for (std::string_view blocks = piece.data; !blocks.empty();) {
      WEIR_ASSIGN_OR_RETURN(const serde::Block block, serde::ConsumeBlock(blocks));
      WEIR_RETURN_IF_ERROR(decoded_->Decode({block}, {}));
      WEIR_RETURN_IF_ERROR(fits ? emit(*decoded_) : EmitFitted(emit));
    }
    return absl::OkStatus();
  }

  absl::Status EmitFitted(BatchSink emit) {
    const auto rows = Fit(*decoded_->CopyToArrow(had_), schema_);
    return rows.ok() ? fitted_.Emit(**rows, emit) : Annotate(rows.status(), spec_.label);
  }

  const SchemaRef schema_ = OutputSchema(spec_);
  TableBatch fitted_{schema_};
  // Of the last piece.
  std::string encoded_;
  SchemaRef had_;
  std::unique_ptr<TableBatch> decoded_;
};

// The total is unknown, so partitions grow: 256 of them hold a terabyte before the last overflows.
class Spreader final : public Operator {
 public:
  explicit Spreader(OperatorSetup& setup)
      : Operator(setup),
        out_(workspace_, task_.attempt, 0, stats().traffic),
        writer_(out_, false) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    return Pull(0, partition, [&](Batch& batch) {
      if (taken_ >= room_ && target_ + 1 < spec_.partitions) {
        ++target_;
        taken_ = 0;
        room_ += room_ / 24;
      }
      taken_ += batch.MeasureRows(batch.size());
      return writer_.Add(batch, target_);
    });
  }

  absl::Status Commit() override {
    WEIR_RETURN_IF_ERROR(writer_.Flush());
    WEIR_ASSIGN_OR_RETURN(task_.outcome.output, out_.Commit());
    return absl::OkStatus();
  }

  OutputWriter out_;
  SequentialWriter writer_;
  uint32_t target_ = 0;
  size_t taken_ = 0;
  size_t room_ = size_t{2} << 20;
};

}  // namespace

SchemaRef Piece::Schema() {
  arrow::FieldVector fields;
  for (const char* name : {"verb", "output", "detail", "filled", "data"}) {
    fields.push_back(arrow::field(name, arrow::binary()));
  }
  return arrow::schema(std::move(fields));
}

Piece Piece::At(const TableBatch& pieces, size_t row) {
  const auto field = [&](size_t column) { return pieces.column(column).Bytes(row); };
  return {field(0), field(1), field(2), field(3), field(4)};
}

absl::Status PieceWriter::Write(const Piece& piece, BatchSink emit) {
  out_.Clear();
  size_t column = 0;
  for (const auto field : {piece.verb, piece.output, piece.detail, piece.filled, piece.data}) {
    out_.column(column++).AppendBytes(field);
  }
  out_.SetSize(1);
  return emit(out_);
}

absl::Status PieceWriter::WriteRows(std::string_view output, const arrow::RecordBatch& rows,
                                    BatchSink emit) {
  const std::string schema = EncodeSchema(*rows.schema());
  const std::string filled = FilledColumns(rows);
  const auto flush = [&] {
    const absl::Status status = Write({"rows", output, schema, filled, blocks_.view()}, emit);
    blocks_.Clear();
    return status;
  };
  TableBatch view(rows.schema());
  WEIR_RETURN_IF_ERROR(view.Emit(rows, [&](Batch& batch) {
    if (blocks_.size() >= kBatchBytes / 2) WEIR_RETURN_IF_ERROR(flush());
    batch.Encode({}, blocks_);
    return absl::OkStatus();
  }));
  return flush();
}

TableNode Spread(const TableNode& pieces) {
  TableBuilder builder(pieces.node->op.label, kFactoryId<NewConcatenation>, pieces.schema);
  builder.Shuffle(pieces, Exchange::kRoundRobin, kFactoryId<MakeOperator<Spreader>>);
  return builder.Finish();
}

TableNode Summarize(std::string label, const TableNode& pieces) {
  TableBuilder builder(std::move(label), kFactoryId<MakeOperator<Summarizer>>, pieces.schema);
  builder.Read(pieces, {});
  return builder.Finish();
}

TableNode Unpack(std::string label, const TableNode& pieces, const std::string& output,
                 const SchemaRef& schema) {
  TableBuilder builder(std::move(label), kFactoryId<MakeOperator<Unpacker>>, schema);
  builder.AddArgument(output);
  builder.Read(pieces, {});
  return builder.Finish();
}

}  // namespace weir::python
