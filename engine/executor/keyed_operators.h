#pragma once

// Operators that work by key on partitions that are already in place. Each is given its typed part.

#include <cstdint>
#include <memory>
#include <string>

#include "engine/executor/operator.h"
#include "engine/keyed/kernels.h"

namespace weir {

// Makes the typed part of an operator, which reports the user's function's record to `cursor`.
template <typename Kernel>
using KernelFactory = std::unique_ptr<Kernel> (*)(OperatorSetup&, RecordCursor& cursor);

std::unique_ptr<Operator> NewAggregate(OperatorSetup& setup, KernelFactory<AggregateKernel> kernel);
std::unique_ptr<Operator> NewGroup(OperatorSetup& setup, KernelFactory<GroupKernel> kernel);
std::unique_ptr<Operator> NewJoin(OperatorSetup& setup, KernelFactory<JoinKernel> kernel,
                                  JoinRules rules);

// Sorts each partition, and yields at most its first `limit` rows.
std::unique_ptr<Operator> NewSort(OperatorSetup& setup, KernelFactory<KeyReader> keys);
std::string SortParameters(uint64_t limit);

}  // namespace weir
