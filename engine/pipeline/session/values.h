#pragma once

// Values in messages. Each has a part, and an item in the header's `values` with its encoding:
// "arrow" for an IPC stream, or that of an Object.

#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/value.h"
#include "engine/pipeline/session/connection.h"

namespace weir::pipeline::session {

// The request's `values`, as Rows and Objects.
absl::StatusOr<std::vector<Value>> TakeValues(const Message& request);

// A product is only described, as "stored": the caller's unserializer decides who reads it.
absl::StatusOr<Message> GiveValues(Context& context, const std::vector<Value>& values);

}  // namespace weir::pipeline::session
