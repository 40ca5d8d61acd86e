#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "serde/descriptor.h"

namespace weir::serde::internal {

// Returns null if the struct has no field of that name.
const FieldDescriptor* FindField(const TypeDescriptor& type, std::string_view name);

// Checks that every value stored as `stored` can be read as `type` with nothing lost but dropped
// fields. The error is FailedPrecondition, and names the field.
absl::Status CheckReadable(const TypeDescriptor& stored, const TypeDescriptor& type);

}  // namespace weir::serde::internal
