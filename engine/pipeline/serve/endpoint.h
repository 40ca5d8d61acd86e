#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/http/server.h"
#include "engine/pipeline/serve/request_body.h"
#include "engine/pipeline/serve/service.h"

namespace weir::pipeline {

struct EndpointOptions {
  std::string state;  // These two are as for Service::Start().
  bool allow_stale = false;
  std::string token;  // Empty lets anybody in.
  int64_t max_body = 0;
};

// A pipeline's `serve` block over HTTP, as docs/serving.md describes it. Thread-safe.
class Endpoint {
 public:
  // The context and the graph must outlive the endpoint.
  static absl::StatusOr<std::unique_ptr<Endpoint>> Start(Context& context, const Graph& graph,
                                                         EndpointOptions options);

  http::Response Answer(const http::Request& request) const;

  // The names of the ports whose values are the same for every request.
  std::vector<std::string> LoadedNames() const;

 private:
  explicit Endpoint(const Graph& graph) : graph_(graph) {}

  std::string Describe(Context& context) const;
  http::Response Compute(const http::Request& request) const;

  const Graph& graph_;
  EndpointOptions options_;
  std::unique_ptr<Service> service_;
  std::vector<ServedInput> inputs_;
  std::vector<std::string> outputs_;
  std::string description_;
};

}  // namespace weir::pipeline
