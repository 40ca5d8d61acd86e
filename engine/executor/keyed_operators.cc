#include "engine/executor/keyed_operators.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/executor/parameters.h"
#include "engine/keyed/aggregator.h"
#include "engine/keyed/grouper.h"
#include "engine/keyed/joiner.h"
#include "engine/keyed/sorter.h"
#include "serde/status.h"

namespace weir {
namespace {

class Aggregate : public Operator {
 public:
  Aggregate(OperatorSetup& setup, KernelFactory<AggregateKernel> kernel)
      : Operator(setup), kernel_(kernel(setup, cursor_)), aggregator_(workspace_, *kernel_) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    return aggregator_.Reduce([&](BatchSink sink) { return Pull(0, partition, sink); },
                              spec_.after_shuffle, emit);
  }

  std::unique_ptr<AggregateKernel> kernel_;
  Aggregator aggregator_;
};

class Group : public Operator {
 public:
  Group(OperatorSetup& setup, KernelFactory<GroupKernel> kernel)
      : Operator(setup),
        kernel_(kernel(setup, cursor_)),
        grouper_(workspace_, *kernel_, static_cast<int>(inputs_.size())) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    return grouper_.Run([&](int side, BatchSink sink) { return Pull(side, partition, sink); },
                        emit);
  }

  std::unique_ptr<GroupKernel> kernel_;
  Grouper grouper_;
};

class Join : public Operator {
 public:
  Join(OperatorSetup& setup, KernelFactory<JoinKernel> kernel, JoinRules rules)
      : Operator(setup),
        build_(static_cast<int>(spec_.broadcast_input.value_or(
            inputs_[0]->spec().bytes < inputs_[1]->spec().bytes ? 0 : 1))),
        kernel_(kernel(setup, cursor_)),
        joiner_(workspace_, *kernel_, build_, rules) {}

  void Open(uint32_t begin, uint32_t end) override {
    if (!spec_.broadcast_input.has_value()) return Operator::Open(begin, end);
    inputs_[build_]->Open(0, inputs_[build_]->spec().partitions);
    inputs_[1 - build_]->Open(begin, end);
  }

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    const auto probe = [&](BatchSink sink) { return Pull(1 - build_, partition, sink); };
    if (!spec_.broadcast_input.has_value()) {
      return joiner_.Run([&](BatchSink sink) { return Pull(build_, partition, sink); }, probe,
                         emit);
    }
    if (!std::exchange(built_whole_, true)) {
      WEIR_RETURN_IF_ERROR(BuildWhole());
    }
    return joiner_.Probe(probe, emit);
  }

  absl::Status BuildWhole() {
    const auto build = [&](BatchSink sink) {
      for (uint32_t part = 0; part < inputs_[build_]->spec().partitions; ++part) {
        WEIR_RETURN_IF_ERROR(Pull(build_, part, sink));
      }
      return absl::OkStatus();
    };
    if (spec_.after_shuffle) return joiner_.BuildWhole(build);

    // The side is a chain of operators from a cache, so equal chains give equal tables.
    std::string recipe;
    const auto add = [&](const OperatorSpec& op) {
      absl::StrAppend(&recipe, op.factory, " ", op.arguments.size(), " ", op.parameters.size(), ":",
                      op.parameters);
      for (const std::string& argument : op.arguments) {
        absl::StrAppend(&recipe, argument.size(), ":", argument);
      }
    };
    add(spec_);
    const OperatorSpec* op = &inputs_[build_]->spec();
    for (; !op->reads.has_value(); op = &task_.stage->operators[op->inputs[0]]) add(*op);
    const std::vector<OutputTable::Entry>& cache = task_.tables.at(*op->reads)->entries;
    if (cache.empty()) return joiner_.BuildWhole(build);
    absl::StrAppend(&recipe, build_, " ", cache[0].output);
    return joiner_.BuildShared(recipe, cache[0].output, build);
  }

  const int build_;
  std::unique_ptr<JoinKernel> kernel_;
  Joiner joiner_;
  bool built_whole_ = false;
};

class Sort : public Operator {
 public:
  Sort(OperatorSetup& setup, KernelFactory<KeyReader> keys)
      : Operator(setup),
        keys_(keys(setup, cursor_)),
        sorter_(workspace_, *keys_, DecodeOrThrow<uint64_t>(spec_.parameters)) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    return sorter_.Run([&](BatchSink sink) { return Pull(0, partition, sink); }, emit);
  }

  std::unique_ptr<KeyReader> keys_;
  Sorter sorter_;
};

}  // namespace

std::unique_ptr<Operator> NewAggregate(OperatorSetup& setup,
                                       KernelFactory<AggregateKernel> kernel) {
  return std::make_unique<Aggregate>(setup, kernel);
}

std::unique_ptr<Operator> NewGroup(OperatorSetup& setup, KernelFactory<GroupKernel> kernel) {
  return std::make_unique<Group>(setup, kernel);
}

std::unique_ptr<Operator> NewJoin(OperatorSetup& setup, KernelFactory<JoinKernel> kernel,
                                  JoinRules rules) {
  return std::make_unique<Join>(setup, kernel, rules);
}

std::unique_ptr<Operator> NewSort(OperatorSetup& setup, KernelFactory<KeyReader> keys) {
  return std::make_unique<Sort>(setup, keys);
}

std::string SortParameters(uint64_t limit) { return serde::EncodeValue(limit); }

}  // namespace weir
