#include "tests/serde/registry_other_file.h"

namespace weir::serde::test {

std::string EncodeInOtherFile() { return EncodeValue(std::pair<WellSeen, HalfSeen>()); }

}  // namespace weir::serde::test
