#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace weir::cli {

// `weir ledger status`. Takes the words after those.
absl::Status ShowLedgerStatus(absl::Span<const std::string> words);
std::string LedgerStatusHelp();

}  // namespace weir::cli
