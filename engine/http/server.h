#pragma once

// An HTTP server with the rules that all of Weir's share.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace weir::http {

// Valid during the handler's call.
struct Request {
  std::string_view method;
  std::string_view path;                       // Decoded.
  std::map<std::string, std::string> query;    // Decoded.
  std::map<std::string, std::string> headers;  // By lower-case name.
  std::string_view body;

  // Of an Authorization: Bearer header.
  std::optional<std::string_view> BearerToken() const;
};

struct Response {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

// Its body is {"detail": message}.
Response Error(int status, std::string_view message);

// In constant time.
bool IsSameSecret(std::string_view given, std::string_view expected);

// Of HOST or HOST:PORT.
bool IsLoopback(std::string_view address);

struct ServerOptions {
  std::string listen;  // HOST:PORT. Port 0 takes a free one.
  // The handler asks for a secret. Otherwise only a loopback address is allowed, and a request
  // whose Host is not one is refused.
  bool is_guarded = false;
  // A person may open it in a browser. Requests that another site's page makes are always refused.
  bool has_pages = false;
  int64_t max_body = int64_t{16} << 20;
  std::string certificate;  // With `key`, PEM files that turn TLS on.
  std::string key;
  int threads = 0;  // The most connections at a time. Zero takes a default.
};

class Server {
 public:
  using Handler = std::function<Response(const Request&)>;

  // Listens at once, and calls `handler` from threads of its own.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                       Handler handler);
  // Stops listening, and waits for the requests under way.
  virtual ~Server() = default;

  // "http://127.0.0.1:5005", with the real port.
  virtual std::string url() const = 0;
};

}  // namespace weir::http
