#pragma once

// Results as the bytes of an output.

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/io/file.h"
#include "engine/ledger/spec.h"

namespace weir::ledger {

struct Result {
  bool has_output() const { return json != "null"; }

  int64_t id = 0;
  std::string_view json;  // Valid.
};

// The bytes to append to CSV or JSON Lines; for any other format, the lines for WriteAsTable().
// InvalidArgument if a result does not fit.
//
// `columns` is what CSV's rows so far have settled, and is updated: empty if nothing, "[]" for rows
// with no header, or the header as a JSON array.
absl::StatusOr<std::string> Encode(const OutputSpec& spec, absl::Span<const Result> results,
                                   bool starts_file, std::string& columns);

// The `columns` of an output that has rows already. Fails if the job asks for others.
absl::StatusOr<std::string> ColumnsOf(const OutputSpec& spec, const File& file);

// Writes `lines` in the output's format, with types that are inferred from all of them.
absl::Status WriteAsTable(const OutputSpec& spec, const File& lines, File& out);

// Fails if the format's writer refuses its options.
absl::Status CheckWriter(const OutputSpec& spec);

}  // namespace weir::ledger
