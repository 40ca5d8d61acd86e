#pragma once

#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace weir {

struct HostAndPort {
  std::string host;  // Without the brackets of an IPv6 address.
  int port = 0;

  std::string ToString() const;
};

// Parses "HOST:PORT" or "[IPV6]:PORT". Errors are InvalidArgument.
absl::StatusOr<HostAndPort> ParseAddress(std::string_view text);

// Looks `name` up, and gives each of its addresses in numeric form. A lookup cannot be cancelled,
// so it runs on a thread of its own, which the caller may walk away from.
std::future<absl::StatusOr<std::vector<std::string>>> Resolve(const HostAndPort& name);

}  // namespace weir
