#pragma once

// Results that wait for the end of their job, in the order of their arrival.
//
//   journal := (id " " result "\n")*

#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "engine/io/file.h"
#include "engine/ledger/encoder.h"

namespace weir::ledger {

std::string JournalLines(absl::Span<const Result> results);

// Passes on the results in the first `size` bytes, by ascending id, in bounded memory.
absl::Status ReadJournalInOrder(const File& journal, int64_t size,
                                absl::FunctionRef<absl::Status(absl::Span<const Result>)> take);

}  // namespace weir::ledger
