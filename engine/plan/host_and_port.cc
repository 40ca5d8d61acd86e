#include "engine/plan/host_and_port.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace weir {

std::string HostAndPort::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

absl::StatusOr<HostAndPort> ParseAddress(std::string_view text) {
  constexpr int kMaxPort = 65535;
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool well_formed = absl::ConsumePrefix(&host, "[")
                               ? absl::ConsumeSuffix(&host, "]")
                               : host.find_first_of(":/ ") == std::string_view::npos;
  int port = 0;
  if (colon == std::string_view::npos || !well_formed || host.empty() ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 || port > kMaxPort) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", text, "\" is not HOST:PORT, such as 127.0.0.1:7077 or [::1]:7077"));
  }
  return HostAndPort{std::string(host), port};
}

}  // namespace weir
