#include "engine/http/policy.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/plan/byte_size.h"
#include "serde/status.h"

namespace weir::http {
namespace {

// By its spelling alone: what a name resolves to is up to whoever owns the name.
bool IsLoopbackHost(const std::string& host) {
  in_addr v4{};
  in6_addr v6{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return absl::EqualsIgnoreCase(host, "localhost");
}

std::string_view Header(const Request& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view() : found->second;
}

// A page can make a browser leave out Origin and Referer, and old browsers lack Sec-Fetch-Site, but
// each names Gecko as its agent. Sec-Fetch-Mode proves nothing: Node's fetch sends it.
bool IsFromBrowser(const Request& request) {
  return request.headers.contains("origin") || request.headers.contains("sec-fetch-site") ||
         request.headers.contains("referer") ||
         absl::StrContains(Header(request, "user-agent"), "Gecko");
}

bool IsOwnUrl(std::string_view url, const Request& request) {
  return (absl::ConsumePrefix(&url, "http://") || absl::ConsumePrefix(&url, "https://")) &&
         absl::EqualsIgnoreCase(url.substr(0, url.find('/')), Header(request, "host"));
}

bool IsFromAnotherSite(const Request& request) {
  const std::string_view site = Header(request, "sec-fetch-site");
  if (!site.empty()) return site != "same-origin" && site != "none";
  return std::ranges::any_of(std::array{"origin", "referer"}, [&](const char* name) {
    return request.headers.contains(name) && !IsOwnUrl(Header(request, name), request);
  });
}

}  // namespace

bool IsLoopback(std::string_view address) {
  absl::StatusOr<HostAndPort> parsed = ParseAddress(address);
  if (!parsed.ok()) parsed = ParseAddress(absl::StrCat(address, ":80"));
  return parsed.ok() && IsLoopbackHost(parsed->host);
}

absl::StatusOr<HostAndPort> CheckOptions(const ServerOptions& options) {
  WEIR_ASSIGN_OR_RETURN(HostAndPort address, ParseAddress(options.listen));
  if (!options.is_guarded && !IsLoopbackHost(address.host)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "other machines can reach ", options.listen,
        ", so listening there needs a token. Give one, or listen on 127.0.0.1:", address.port));
  }
  if (options.certificate.empty() != options.key.empty()) {
    return absl::InvalidArgumentError("TLS needs both a certificate and its key");
  }
  return address;
}

std::optional<Response> Refusal(const ServerOptions& options, const Request& head) {
  if (!options.is_guarded && head.headers.contains("host") && !IsLoopback(Header(head, "host"))) {
    return Error(403,
                 "this server has no token, so it answers only requests whose Host is a loopback "
                 "address. Call it as 127.0.0.1 or localhost, or start it with a token");
  }
  if (!options.has_pages && IsFromBrowser(head)) {
    return Error(403,
                 "this server takes no requests from web browsers. Call it from a program, with no "
                 "Origin, Referer or Sec-Fetch-Site header and no browser's User-Agent");
  }
  if (IsFromAnotherSite(head)) {
    return Error(403, "another site's page made this request. Open the address directly");
  }
  if (head.headers.contains("content-encoding")) {
    return Error(415, "request bodies cannot be compressed. Send it with no Content-Encoding");
  }
  if (head.headers.contains("transfer-encoding") &&
      !absl::EqualsIgnoreCase(Header(head, "transfer-encoding"), "chunked")) {
    return Error(501, "the only Transfer-Encoding is chunked. Use that, or a Content-Length");
  }
  if (head.headers.contains("content-length")) {
    uint64_t length = 0;
    if (!absl::SimpleAtoi(Header(head, "content-length"), &length)) {
      return Error(400, "Content-Length must be one number: the size of the body in bytes");
    }
    if (length > static_cast<uint64_t>(options.max_body)) return TooLarge(options);
  }
  return std::nullopt;
}

Response TooLarge(const ServerOptions& options) {
  return Error(413, absl::StrCat("the request's body is over this server's limit of ",
                                 FormatByteSize(options.max_body),
                                 ". Send less at a time, or start it with a higher limit"));
}

void AddSafetyHeaders(Response& response) {
  response.headers.emplace_back("X-Content-Type-Options", "nosniff");
  response.headers.emplace_back("X-Frame-Options", "DENY");
}

}  // namespace weir::http
