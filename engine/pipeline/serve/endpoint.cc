#include "engine/pipeline/serve/endpoint.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/type.h"
#include "engine/pipeline/model/problems.h"
#include "engine/pipeline/serve/constants.h"
#include "engine/pipeline/serve/response_body.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// How much larger than its body a request may be once decoded.
constexpr int64_t kMostGrowth = 16;

std::string_view Header(const http::Request& request, const std::string& name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view() : found->second;
}

// curl calls a body a form unless it is told otherwise.
std::optional<Encoding> EncodingOfBody(std::string_view content_type) {
  const std::string type = MediaType(content_type);
  if (type.empty() || type == "application/x-www-form-urlencoded" || type == "text/plain") {
    return Encoding::kJson;
  }
  return EncodingNamed(type);
}

// Rows that the steps cannot take are the client's fault.
int StatusFor(const absl::Status& error) {
  const bool is_from_data = absl::IsInvalidArgument(error) || absl::IsOutOfRange(error) ||
                            absl::IsFailedPrecondition(error);
  return is_from_data ? 422 : 500;
}

http::Response WithHeader(http::Response response, std::string name, std::string value) {
  response.headers.emplace_back(std::move(name), std::move(value));
  return response;
}

Param ColumnsOf(const SchemaRef& schema) {
  if (schema == nullptr) return {};
  Param columns = Param::Map();
  for (const auto& field : schema->fields()) columns.Set(field->name(), TypeName(*field->type()));
  return columns;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Endpoint>> Endpoint::Start(Context& context, const Graph& graph,
                                                          EndpointOptions options) {
  if (!graph.served.has_value()) {
    return absl::FailedPreconditionError(
        absl::StrCat(graph.file, " does not say what to serve; add a block such as ",
                     "`serve: {inputs: [STEP], outputs: [STEP]}`"));
  }
  std::unique_ptr<Endpoint> endpoint(new Endpoint(graph));
  WEIR_ASSIGN_OR_RETURN(endpoint->service_, Service::Start(context, graph, *graph.served,
                                                           options.state, options.allow_stale));
  std::vector<SchemaRef> schemas;
  for (const PortId port : graph.served->inputs) {
    schemas.push_back(FindSchema(context, graph, port, options.state));
    const std::optional<Contract>& contract = graph.port(port).contract;
    endpoint->inputs_.push_back(
        {.name = graph.NameOf(port),
         .schema = schemas.back(),
         .needs_every_column = contract.has_value(),
         .drops_other_columns = contract.has_value() && contract->mode != Contract::Mode::kStrict});
  }
  WEIR_RETURN_IF_ERROR(endpoint->service_->Rehearse(schemas));
  for (const PortId port : graph.served->outputs) endpoint->outputs_.push_back(graph.NameOf(port));
  endpoint->options_ = std::move(options);
  endpoint->description_ = endpoint->Describe(context);
  return endpoint;
}

std::vector<std::string> Endpoint::LoadedNames() const {
  std::vector<std::string> names;
  for (const PortId port : service_->loaded()) names.push_back(graph_.NameOf(port));
  return names;
}

std::string Endpoint::Describe(Context& context) const {
  Param inputs = Param::Map();
  for (const ServedInput& input : inputs_) inputs.Set(input.name, ColumnsOf(input.schema));
  Param outputs = Param::Map();
  for (const PortId port : graph_.served->outputs) {
    outputs.Set(graph_.NameOf(port), ColumnsOf(FindSchema(context, graph_, port, options_.state)));
  }
  const std::vector<std::string> loaded = LoadedNames();
  Param description = Param::Map();
  description.Set("inputs", std::move(inputs));
  description.Set("outputs", std::move(outputs));
  description.Set("loaded", Param::List({loaded.begin(), loaded.end()}));
  return description.Json() + "\n";
}

http::Response Endpoint::Answer(const http::Request& request) const {
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (reads && request.path == "/health") return {.body = "{\"status\":\"ok\"}\n"};
  if (!options_.token.empty() &&
      !http::IsSameSecret(request.BearerToken().value_or(""), options_.token)) {
    return WithHeader(http::Error(401,
                                  "the token is missing or wrong; send the server's as "
                                  "`Authorization: Bearer TOKEN`"),
                      "WWW-Authenticate", "Bearer");
  }
  if (request.path != "/") {
    return http::Error(404, "there is no such path; POST rows to /, or GET / or /health");
  }
  if (reads) return {.body = description_};
  if (request.method == "POST") return Compute(request);
  return WithHeader(http::Error(405, "POST rows, or GET a description"), "Allow",
                    "GET, HEAD, POST");
}

http::Response Endpoint::Compute(const http::Request& request) const {
  const std::optional<Encoding> in = EncodingOfBody(Header(request, "content-type"));
  if (!in.has_value()) {
    return http::Error(415, absl::StrCat("Content-Type must be one of ", KnownMediaTypes()));
  }
  if (*in != Encoding::kJson && inputs_.size() != 1) {
    return http::Error(415, "Arrow holds one table, and this pipeline takes several; send JSON");
  }
  std::optional<size_t> chosen = outputs_.size() == 1 ? std::optional<size_t>(0) : std::nullopt;
  for (const auto& [name, value] : request.query) {
    if (name != "output") return http::Error(400, Unknown("query parameter", name, {"output"}));
    chosen = std::ranges::find(outputs_, value) - outputs_.begin();
    if (*chosen == outputs_.size()) return http::Error(400, Unknown("output", value, outputs_));
  }
  const std::optional<Encoding> out =
      Negotiate(Header(request, "accept"), chosen.has_value() ? *in : Encoding::kJson);
  if (!out.has_value()) {
    return http::Error(406, absl::StrCat("Accept must allow one of ", KnownMediaTypes()));
  }
  if (*out != Encoding::kJson && !chosen.has_value()) {
    return http::Error(406, absl::StrCat("Arrow holds one table; add ?output= and one of ",
                                         absl::StrJoin(outputs_, ", "), ", or accept JSON"));
  }

  const int64_t most_bytes = kMostGrowth * options_.max_body;
  const auto read = [&]() -> absl::StatusOr<std::vector<Value>> {
    if (*in == Encoding::kJson) return ReadJsonBody(request.body, inputs_, most_bytes);
    WEIR_ASSIGN_OR_RETURN(Rows rows, ReadArrowBody(request.body, inputs_[0], most_bytes));
    return std::vector<Value>{std::move(rows)};
  };
  absl::StatusOr<std::vector<Value>> values = read();
  if (!values.ok()) {
    return http::Error(absl::IsResourceExhausted(values.status()) ? 413 : 400,
                       values.status().message());
  }
  values = service_->Call(*std::move(values));
  if (!values.ok()) return http::Error(StatusFor(values.status()), values.status().message());
  absl::StatusOr<http::Response> response =
      chosen.has_value() ? RespondWith(outputs_[*chosen], (*values)[*chosen], *out)
                         : RespondWithAll(outputs_, *values);
  if (response.ok()) return *std::move(response);
  return http::Error(absl::IsInvalidArgument(response.status()) ? 406 : 500,
                     response.status().message());
}

}  // namespace weir::pipeline
