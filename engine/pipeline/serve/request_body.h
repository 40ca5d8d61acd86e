#pragma once

// The tables in the body of a request. Every error here is the client's.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/value.h"

namespace weir::pipeline {

// What is known of the table that a request replaces.
struct ServedInput {
  std::string name;
  SchemaRef schema;                  // Null if each request's types must be inferred.
  bool needs_every_column = false;   // Otherwise one that is left out is null.
  bool drops_other_columns = false;  // Otherwise an unknown one is taken for a misspelling.
};

// Takes a row, a list of rows, or a map from each input's name to either. Returns Rows, by input.
// ResourceExhausted if they take more than `most_bytes` once decoded.
absl::StatusOr<std::vector<Value>> ReadJsonBody(std::string_view body,
                                                const std::vector<ServedInput>& inputs,
                                                int64_t most_bytes);

// Takes an IPC stream or file, whose types stay.
absl::StatusOr<Rows> ReadArrowBody(std::string_view body, const ServedInput& input,
                                   int64_t most_bytes);

}  // namespace weir::pipeline
