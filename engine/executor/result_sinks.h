#pragma once

// Sinks whose result goes to the driver.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "engine/executor/operator.h"

namespace weir {

// Its result is an int64_t, as serde::EncodeValue() writes it.
std::unique_ptr<Operator> NewCountSink(OperatorSetup& setup);

// Its result is blocks that hold at least the task's first `most_rows` rows, or all of them.
std::unique_ptr<Operator> NewCollectSink(OperatorSetup& setup);
std::string CollectParameters(uint64_t most_rows, int64_t most_bytes);

absl::Status ResultTooLarge(int64_t most_bytes);

}  // namespace weir
