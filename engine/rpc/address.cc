#include "engine/rpc/address.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace weir {
namespace {

constexpr int kMaxPort = 65535;

absl::StatusOr<std::vector<std::string>> LookUp(const HostAndPort& name) {
  const addrinfo hints = {.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(name.host.c_str(), nullptr, &hints, &found); error != 0) {
    return absl::NotFoundError(
        absl::StrCat("cannot resolve ", name.host, ": ", gai_strerror(error)));
  }
  std::vector<std::string> addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> host = {};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, host.data(), host.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0) {
      std::string address = HostAndPort{host.data(), name.port}.ToString();
      if (!std::ranges::contains(addresses, address)) addresses.push_back(std::move(address));
    }
  }
  freeaddrinfo(found);
  return addresses;
}

}  // namespace

std::string HostAndPort::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

absl::StatusOr<HostAndPort> ParseAddress(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool well_formed = absl::ConsumePrefix(&host, "[") ? absl::ConsumeSuffix(&host, "]")
                                                           : !absl::StrContains(host, ':');
  int port = 0;
  if (colon == std::string_view::npos || !well_formed || host.empty() ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 || port > kMaxPort) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", text, "\" is not HOST:PORT, such as 127.0.0.1:7077 or [::1]:7077"));
  }
  return HostAndPort{std::string(host), port};
}

std::future<absl::StatusOr<std::vector<std::string>>> Resolve(const HostAndPort& name) {
  std::packaged_task lookup([name] { return LookUp(name); });
  auto result = lookup.get_future();
  std::thread(std::move(lookup)).detach();
  return result;
}

}  // namespace weir
