#pragma once

// Media types, and a pipeline's outputs in them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/http/server.h"
#include "engine/pipeline/model/value.h"

namespace weir::pipeline {

enum class Encoding : uint8_t { kJson, kArrowStream, kArrowFile };

// In lower case, and without its parameters.
std::string MediaType(std::string_view header);
std::optional<Encoding> EncodingNamed(std::string_view media_type);
std::string KnownMediaTypes();
// The encoding that an Accept header likes best, which is `usual` if it likes any.
std::optional<Encoding> Negotiate(std::string_view accept, Encoding usual);

// Values are Rows or Objects. InvalidArgument means that the client must ask in another way.
absl::StatusOr<http::Response> RespondWith(const std::string& name, const Value& value,
                                           Encoding encoding);
// A JSON map by name.
absl::StatusOr<http::Response> RespondWithAll(const std::vector<std::string>& names,
                                              const std::vector<Value>& values);

}  // namespace weir::pipeline
