#include "engine/rpc/address.h"

#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace weir {
namespace {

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

std::future<absl::StatusOr<std::vector<std::string>>> Resolve(const HostAndPort& name) {
  std::packaged_task lookup([name] { return LookUp(name); });
  auto result = lookup.get_future();
  std::thread(std::move(lookup)).detach();
  return result;
}

absl::Status CannotListen(const HostAndPort& address) {
  return absl::UnavailableError(
      absl::StrCat("cannot listen on ", address.ToString(),
                   ": the port is taken, or the address is not this machine's"));
}

}  // namespace weir
