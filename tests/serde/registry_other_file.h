#pragma once

#include <string>

#include "serde/codec.h"

namespace weir::serde::test {

struct WellSeen {
  int x;
};
WEIR_REGISTER(WellSeen);

struct HalfSeen {
  int x;
};

std::string EncodeInOtherFile();

}  // namespace weir::serde::test
