#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace weir {

struct HostAndPort {
  std::string host;  // Without the brackets of an IPv6 address.
  int port = 0;

  std::string ToString() const;
};

// Parses "HOST:PORT" or "[IPV6]:PORT". Errors are InvalidArgument.
absl::StatusOr<HostAndPort> ParseAddress(std::string_view text);

}  // namespace weir
