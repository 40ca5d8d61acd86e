#pragma once

// Sinks that leave a stage's output on its worker.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "engine/executor/keyed_operators.h"
#include "engine/executor/operator.h"

namespace weir {

// Keeps each partition as it is, at the stage's CacheLevel.
std::unique_ptr<Operator> NewCacheWriter(OperatorSetup& setup);

std::unique_ptr<Operator> NewRoundRobinShuffle(OperatorSetup& setup);
std::unique_ptr<Operator> NewHashShuffle(OperatorSetup& setup, KernelFactory<KeyReader> keys);
// Combines rows with equal keys on the way.
std::unique_ptr<Operator> NewCombiningShuffle(OperatorSetup& setup,
                                              KernelFactory<AggregateKernel> kernel);

// A sort's shuffle. Its parameters come from ChooseRanges(), given the results of a stage that ends
// in NewKeySampler().
std::unique_ptr<Operator> NewRangeShuffle(OperatorSetup& setup, KernelFactory<KeyReader> keys);
std::unique_ptr<Operator> NewKeySampler(OperatorSetup& setup, KernelFactory<KeyReader> keys);
std::string ChooseRanges(const std::vector<std::string>& samples, uint32_t ranges);

}  // namespace weir
