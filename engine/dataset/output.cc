#include "engine/dataset/output.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "absl/strings/str_cat.h"
#include "engine/dataset/context.h"
#include "engine/dataset/part_sink.h"
#include "engine/executor/result_sinks.h"
#include "serde/status.h"

namespace weir::internal {
namespace {

template <typename Line>
class LineSink final : public PartSink {
 public:
  using PartSink::PartSink;

 private:
  absl::Status Write(const Batch& batch) override {
    PartWriter& file = part();
    int64_t bytes = 0;
    for (const Line& line : RowsOf<Line>(batch)) {
      WEIR_RETURN_IF_ERROR(file.AppendLine(line));
      bytes += static_cast<int64_t>(line.size()) + 1;
    }
    stats().traffic.bytes += bytes;
    return absl::OkStatus();
  }
};

// Passes on at most `wanted` rows, and counts it down.
absl::Status DecodeRows(Context& context, std::vector<std::string> results,
                        const RowCollector& collector, uint64_t& wanted) {
  const std::unique_ptr<Batch> batch = collector.new_batch();
  const std::unique_ptr<Batch> part = collector.new_batch();
  for (std::string& result : results) {
    std::string owned = std::move(result);  // Freed as soon as it is decoded.
    std::string_view blocks = collector.has_views ? Retain(context, std::move(owned)) : owned;
    while (!blocks.empty() && wanted > 0) {
      WEIR_ASSIGN_OR_RETURN(const serde::Block block, serde::ConsumeBlock(blocks));
      WEIR_RETURN_IF_ERROR(batch->Decode({block}, {}));
      const size_t count = std::min<uint64_t>(batch->size(), wanted);
      wanted -= count;
      WEIR_RETURN_IF_ERROR(EmitRows(*batch, FirstRows(count), *part, [&](Batch& rows) {
        collector.take(rows);
        return absl::OkStatus();
      }));
    }
  }
  return absl::OkStatus();
}

NodeRef CollectSink(Context& context, std::string_view name, Where where, const NodeRef& input,
                    uint64_t most_rows) {
  NodeBuilder builder(name, where, kFactoryId<NewCollectSink>, input->type);
  builder.Read(input);
  Node& node = builder.node();
  node.op.parameters = CollectParameters(most_rows, context.options().max_result_size);
  node.encoded_types.push_back(
      {input->type.descriptor, absl::StrCat("the result of ", node.op.label)});
  return builder.Finish();
}

}  // namespace

Output CountOutput(Where where, const NodeRef& input, int64_t* count) {
  NodeBuilder builder("Count", where, kFactoryId<NewCountSink>, {});
  builder.Read(input);
  return {.sink = {.node = builder.Finish()},
          .deliver = [count](Context&, const std::vector<std::string>& results) {
            *count = 0;
            for (const std::string& result : results) {
              int64_t part = 0;
              WEIR_RETURN_IF_ERROR(serde::DecodeValue(result, part));
              *count += part;
            }
            return absl::OkStatus();
          }};
}

Output PartsOutput(std::string_view name, Where where, const NodeRef& input, FactoryId sink,
                   std::string destination, std::string extension) {
  NodeBuilder builder(name, where, sink, {});
  builder.Read(input);
  return {.sink = {.node = builder.Finish(), .writes_parts = true},
          .destination = std::move(destination),
          .extension = std::move(extension)};
}

Output LinesOutput(Where where, const NodeRef& input, bool views, std::string destination) {
  return PartsOutput("WriteLines", where, input,
                     views ? kFactoryId<MakeOperator<LineSink<std::string_view>>>
                           : kFactoryId<MakeOperator<LineSink<std::string>>>,
                     std::move(destination), ".txt");
}

Output CollectOutput(Context& context, std::string_view name, Where where, const NodeRef& input,
                     RowCollector collector) {
  constexpr uint64_t kAll = std::numeric_limits<uint64_t>::max();
  return {.sink = {.node = CollectSink(context, name, where, input, kAll)},
          .deliver = [collector = std::move(collector)](Context& runner,
                                                        std::vector<std::string> results) {
            uint64_t wanted = kAll;
            return DecodeRows(runner, std::move(results), collector, wanted);
          }};
}

absl::Status TakeRows(Context& context, Where where, const NodeRef& input, int64_t count,
                      const RowCollector& collector) {
  if (count < 0) return absl::InvalidArgumentError(absl::StrCat("Take cannot take ", count));
  auto wanted = static_cast<uint64_t>(count);
  for (PartitionWindow window = {.end = 1}; wanted > 0; window = {window.end, window.end * 8}) {
    Output output = {.sink = {CollectSink(context, "Take", where, input, wanted), window},
                     .deliver = [&](Context& runner, std::vector<std::string> results) {
                       return DecodeRows(runner, std::move(results), collector, wanted);
                     }};
    WEIR_RETURN_IF_ERROR(context.Run({std::move(output)}));
    if (window.end >= input->layout->partitions) break;
  }
  return absl::OkStatus();
}

}  // namespace weir::internal
