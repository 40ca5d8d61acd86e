#pragma once

#include <string_view>

#include "engine/executor/operator.h"
#include "serde/codec.h"

namespace weir {

// Decodes what serde::EncodeValue() made on the driver. Views in the value point into `bytes`.
template <typename T>
T DecodeOrThrow(std::string_view bytes) {
  T value{};
  if (absl::Status status = serde::DecodeValue(bytes, value); !status.ok()) ThrowStatus(status);
  return value;
}

}  // namespace weir
