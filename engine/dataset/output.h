#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/dataset/nodes.h"
#include "engine/plan/planner.h"

namespace weir {

class Context;

// One result of a job, for Context::Run(). Made by a dataset's methods that end in `To`.
struct Output {
  // Takes the results of the sink's tasks.
  using Deliver = std::function<absl::Status(Context&, std::vector<std::string>)>;

  Sink sink;
  Deliver deliver;
  // For a sink that writes parts: their folder, and the ending of their names.
  std::string destination;
  std::string extension;
};

namespace internal {

Output CountOutput(Where where, const NodeRef& input, int64_t* count);
// The sink's parameters will be the staging folder's path.
Output PartsOutput(std::string_view name, Where where, const NodeRef& input, FactoryId sink,
                   std::string destination, std::string extension);
Output LinesOutput(Where where, const NodeRef& input, bool views, std::string destination);

// Where collected rows go: they are decoded into a batch, and then passed on.
struct RowCollector {
  std::unique_ptr<Batch> (*new_batch)();
  bool has_views;
  std::function<void(Batch&)> take;
};

Output CollectOutput(Context& context, std::string_view name, Where where, const NodeRef& input,
                     RowCollector collector);
// Runs jobs over more and more partitions until `count` rows are collected, or none are left.
absl::Status TakeRows(Context& context, Where where, const NodeRef& input, int64_t count,
                      const RowCollector& collector);

template <typename T>
RowCollector CollectInto(std::vector<T>* rows) {
  return {TypedBatch<T>::New, serde::kHasViews<T>, [rows](Batch& batch) {
            for (T& row : RowsOf<T>(batch)) rows->push_back(std::move(row));
          }};
}

}  // namespace internal
}  // namespace weir
