// A window's input is sorted, and written to a Tape with a mark where each partition and each group
// of peers begins. The functions then go through it, and look ahead and back as far as they need.

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "arrow/type.h"
#include "engine/executor/parameters.h"
#include "engine/table/bad_data.h"
#include "engine/table/operators.h"
#include "engine/table/table_builder.h"
#include "engine/table/table_keys.h"
#include "engine/table/window_functions.h"
#include "serde/status.h"

namespace weir {
namespace {

struct WindowSettings {
  Fields partition;
  Fields order;
  std::vector<WindowCall> calls;
};

// Finds the runs of equal keys in sorted rows.
class Runs {
 public:
  explicit Runs(const Fields& columns) : key_reader_(columns) {}

  void Clear() {
    next_begins_.clear();
    unresolved_ = 0;
    last_key_.reset();
  }

  // Sets `marks[i]` if row i of a new chunk begins a run. It may be set already.
  void Mark(const TableBatch& chunk, int64_t start, char* marks) {
    key_reader_.Read(chunk, keys_);
    const auto compare = [&](auto keys) {
      for (size_t i = 1; i < keys.size(); ++i)
        marks[i] |= static_cast<char>(keys[i] != keys[i - 1]);
    };
    keys_.are_words() ? compare(keys_.words()) : compare(keys_.views());
    uint64_t scratch = 0;
    if (last_key_ != keys_.Bytes(0, scratch)) marks[0] = 1;
    last_key_ = keys_.Bytes(chunk.size() - 1, scratch);
    const char* first = std::find(marks, marks + chunk.size(), 1);
    if (first != marks + chunk.size()) Resolve(start + (first - marks));
    next_begins_.emplace_back();
  }

  // Says that the runs so far end at `row`.
  void Resolve(int64_t row) {
    while (unresolved_ < next_begins_.size()) next_begins_[unresolved_++] = row;
  }

  // Finds the run of each row of a chunk. REQUIRES: chunks are taken in order.
  void Locate(size_t chunk, int64_t start, const Column& marks) {
    const char* begins_run = marks.data();
    int64_t begin = last_begin_;
    for (size_t i = 0; i < marks.size(); ++i) {
      begins_[i] = begin = begins_run[i] != 0 ? start + static_cast<int64_t>(i) : begin;
    }
    last_begin_ = begin;
    int64_t end = next_begins_[chunk];
    for (size_t i = marks.size(); i-- > 0;) {
      ends_[i] = end;
      end = begins_run[i] != 0 ? start + static_cast<int64_t>(i) : end;
    }
  }

  Places begins(size_t offset, size_t count) const { return {&begins_[offset], count}; }
  Places ends(size_t offset, size_t count) const { return {&ends_[offset], count}; }

 private:
  TableKeys key_reader_;
  Keys keys_;
  std::optional<std::string> last_key_;
  std::vector<int64_t> next_begins_;  // By chunk: where the first run after it begins.
  size_t unresolved_ = 0;
  int64_t last_begin_ = 0;
  std::array<int64_t, kBatchRows> begins_;
  std::array<int64_t, kBatchRows> ends_;
};

class WindowOperator final : public Operator {
 public:
  explicit WindowOperator(OperatorSetup& setup)
      : WindowOperator(setup, DecodeOrThrow<WindowSettings>(Argument(setup.spec, 0)),
                       DecodeSchema(Argument(setup.spec, 1))) {}

 private:
  WindowOperator(OperatorSetup& setup, const WindowSettings& settings, const SchemaRef& marked)
      : Operator(setup),
        columns_(marked->num_fields() - 2),
        partitions_(settings.partition),
        peers_(settings.order),
        marked_(marked),
        tape_(workspace_, marked),
        out_(OutputSchema(spec_)) {
    for (const WindowCall& call : settings.calls) {
      functions_.push_back(WindowFunction::Make(call, *marked, tape_, workspace_.memory_limit));
    }
  }

  absl::Status Run(uint32_t partition, BatchSink emit) override {
    tape_.Clear();
    partitions_.Clear();
    peers_.Clear();
    WEIR_RETURN_IF_ERROR(
        Pull(0, partition, [&](Batch& batch) { return Record(TableBatch::From(batch)); }));
    partitions_.Resolve(tape_.Start(tape_.chunks()));
    peers_.Resolve(tape_.Start(tape_.chunks()));
    for (const auto& function : functions_) function->Restart();
    for (size_t chunk = 0; chunk < tape_.chunks(); ++chunk) {
      WEIR_RETURN_IF_ERROR(CatchBadData(spec_.label, [&] { return Play(chunk, emit); }));
    }
    return absl::OkStatus();
  }

  absl::Status Record(const TableBatch& batch) {
    marked_.Clear();
    for (size_t i = 0; i < columns_; ++i) marked_.column(i).View(batch.column(i));
    marked_.SetSize(batch.size());
    char* partition_marks = marked_.column(columns_).AppendValues(batch.size());
    char* peer_marks = marked_.column(columns_ + 1).AppendValues(batch.size());
    std::fill_n(partition_marks, batch.size(), 0);
    partitions_.Mark(batch, tape_.Start(tape_.chunks()), partition_marks);
    std::copy_n(partition_marks, batch.size(), peer_marks);
    peers_.Mark(batch, tape_.Start(tape_.chunks()), peer_marks);
    return tape_.Add(marked_);
  }

  absl::Status Play(size_t index, BatchSink emit) {
    const TableBatch& chunk = tape_.Read(index, slot_);
    const int64_t start = tape_.Start(index);
    partitions_.Locate(index, start, chunk.column(columns_));
    peers_.Locate(index, start, chunk.column(columns_ + 1));
    for (size_t offset = 0, count = 0; offset < chunk.size(); offset += count) {
      count = std::min(step_, chunk.size() - offset);
      const WindowRows rows = {chunk,
                               offset,
                               start + static_cast<int64_t>(offset),
                               partitions_.begins(offset, count),
                               partitions_.ends(offset, count),
                               peers_.begins(offset, count),
                               peers_.ends(offset, count)};
      out_.Clear();
      for (size_t i = 0; i < columns_; ++i)
        out_.column(i).View(chunk.column(i), offset, offset + count);
      size_t result_bytes = 1;
      for (size_t i = 0; i < functions_.size(); ++i) {
        functions_[i]->Compute(rows, out_.column(columns_ + i));
        result_bytes += out_.column(columns_ + i).VariableBytes(0, count);
      }
      out_.SetSize(count);
      step_ = std::clamp<size_t>(count * kBatchBytes / result_bytes, 1,
                                 std::min(2 * step_, kBatchRows));
      WEIR_RETURN_IF_ERROR(out_.EmitInParts(emit));
    }
    return absl::OkStatus();
  }

  const size_t columns_;  // Of the input.
  Runs partitions_;
  Runs peers_;
  TableBatch marked_;
  Tape tape_;
  Tape::Slot slot_;
  std::vector<std::unique_ptr<WindowFunction>> functions_;
  size_t step_ = 1;  // Rows at a time. It follows the size of the results, which may be long lists.
  TableBatch out_;
};

TableNode AddWindow(const std::string& label, const TableNode& input, const Fields& partition,
                    const std::vector<SortKey>& order, const std::vector<WindowCall>& calls) {
  arrow::FieldVector results = input.schema->fields();
  for (const WindowCall& call : calls) {
    results.push_back(arrow::field(call.call.function, WindowType(call, *input.schema).value()));
  }
  arrow::FieldVector marked = input.schema->fields();
  marked.insert(marked.end(), 2, arrow::field("", arrow::boolean()));
  WindowSettings settings = {.partition = partition, .calls = calls};
  for (const SortKey& key : order) settings.order.push_back(key.column);

  TableBuilder builder(label, kFactoryId<MakeOperator<WindowOperator>>, arrow::schema(results));
  builder.AddArgument(serde::EncodeValue(settings));
  builder.AddArgument(EncodeSchema(arrow::Schema(marked)));
  builder.node().op.takes_memory = true;
  builder.Read(SortWithin("Sort for " + label, input, partition, order), AllFields(input));
  return builder.Finish();
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): as for the other operators.
TableNode Window(std::string label, const TableNode& input, const std::vector<int>& partition,
                 const std::vector<SortKey>& order, const std::vector<WindowCall>& calls) {
  TableNode result = input;
  Fields columns = AllFields(input);
  const size_t first_result = columns.size();
  columns.resize(first_result + calls.size(), -1);
  // Computes all the calls that are `wanted` in one pass.
  const auto add = [&](const std::vector<SortKey>& by, auto wanted, std::optional<int> masked) {
    std::vector<WindowCall> members;
    for (size_t i = 0; i < calls.size(); ++i) {
      if (!wanted(calls[i].call)) continue;
      columns[first_result + i] = result.schema->num_fields() + static_cast<int>(members.size());
      members.push_back(calls[i]);
      if (!masked.has_value()) continue;
      members.back().call.arguments[0] = *masked;
      members.back().call.filter.reset();
    }
    if (!members.empty()) result = AddWindow(label, result, partition, by, members);
  };
  for (size_t i = 0; i < calls.size(); ++i) {
    const AggregateCall& call = calls[i].call;
    if (!NeedsOwnOrder(call) || columns[first_result + i] >= 0) continue;
    const auto ordered_by = [](const AggregateCall& of) {
      return IsQuantile(of.function) ? Fields{of.arguments[0]} : of.arguments;
    };
    std::vector<SortKey> by;
    for (const int column : ordered_by(call)) by.push_back({column});
    std::optional<int> masked;
    if (call.filter.has_value()) {
      result = AddMasked(result, call.arguments[0], *call.filter);
      masked = by[0].column = result.schema->num_fields() - 1;
    }
    const auto is_alike = [&](const AggregateCall& other) {
      return NeedsOwnOrder(other) && ordered_by(other) == ordered_by(call) &&
             other.filter == call.filter;
    };
    add(by, is_alike, masked);
  }
  add(order, [](const AggregateCall& call) { return !NeedsOwnOrder(call); }, std::nullopt);
  return Select("Project for " + label, result, columns);
}

}  // namespace weir
