#include "engine/ledger/routes.h"

#include <algorithm>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "engine/ledger/json.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

using Reply = absl::StatusOr<http::Response>;
using JobRef = std::shared_ptr<Job>;
using enum Ledger::Purpose;

constexpr int64_t kMaxBatch = 100'000;
constexpr int64_t kMaxNumber = std::numeric_limits<int64_t>::max();

// As FastAPI does for a request of the wrong shape, this gives 422.
constexpr std::string_view kMalformed = "weir.ledger.malformed";

absl::Status Malformed(std::string_view message) {
  absl::Status status = absl::InvalidArgumentError(message);
  status.SetPayload(kMalformed, absl::Cord());
  return status;
}

int HttpStatus(const absl::Status& status) {
  if (status.GetPayload(kMalformed).has_value()) return 422;
  switch (status.code()) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
      return 400;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kDataLoss:
    case absl::StatusCode::kOutOfRange:
      return 409;
    case absl::StatusCode::kResourceExhausted:
      return 507;
    default:
      return 503;
  }
}

http::Response Ok(std::string json = "null") { return {.body = std::move(json)}; }

std::string ReportInJson(const Job& job, const Report& report) {
  const auto text_or_null = [](const std::string& text) {
    return text.empty() ? "null" : Quote(text);
  };
  return absl::StrFormat(
      R"({"served":%d,"received":%d,"status":"%s","name":%s,"owner":%s,"total":%s,"waiting":%d,)"
      R"("skipped":%d,"failed":%d,"rate":%.3f,"seconds_left":%s,"warning":%s,"problem":%s})",
      report.served, report.received, report.is_complete ? "COMPLETE" : "IN_PROGRESS",
      Quote(job.name()), text_or_null(job.owner()),
      report.total ? absl::StrCat(*report.total) : "null", report.waiting, report.skipped,
      report.failed, report.rate,
      report.seconds_left ? absl::StrFormat("%.1f", *report.seconds_left) : "null",
      text_or_null(report.warning), text_or_null(report.problem));
}

// One request.
class Call {
 public:
  Call(const Routes& routes, const http::Request& request)
      : routes_(routes), request_(request), caller_(routes.tokens.Identify(GivenTokens())) {}

  Reply Scramble() {
    using enum Opening::IfExists;
    Opening opening;
    WEIR_ASSIGN_OR_RETURN(opening.name, Required("job_name"));
    WEIR_RETURN_IF_ERROR(Required("reader_name").status());
    WEIR_RETURN_IF_ERROR(Required("writer_name").status());
    const std::string mode = Text("mode");
    opening.request = {Text("reader_name"), Text("writer_name"), mode.empty() ? "read-write" : mode,
                       std::string(request_.body)};
    for (const auto& [name, meaning] : {std::pair("join", kJoin), std::pair("cont", kRepair),
                                        std::pair("clean_start", kReplace)}) {
      WEIR_ASSIGN_OR_RETURN(const bool is_set, Switch(name, false));
      if (is_set) opening.if_exists = meaning;
    }
    WEIR_ASSIGN_OR_RETURN(opening.receipt, Key("receipt"));
    WEIR_ASSIGN_OR_RETURN(opening.takes_output, Switch("force_overwrite", false));
    WEIR_RETURN_IF_ERROR(routes_.ledgers.front()->Start(caller_, opening).status());
    return Ok();
  }

  Reply Serve() {
    constexpr int64_t kMaxWaitSeconds = 5;
    WEIR_ASSIGN_OR_RETURN(const JobRef job, FindJob());
    WEIR_ASSIGN_OR_RETURN(const int64_t size, Number("batch_size", 100, 1));
    WEIR_ASSIGN_OR_RETURN(const int64_t wait, Number("wait", 0, 0));
    WEIR_ASSIGN_OR_RETURN(const std::string lease, Key("lease"));
    // Results tend to be larger than their records, and must fit in a request.
    WEIR_ASSIGN_OR_RETURN(Batch batch,
                          job->Serve({.records = std::min(size, kMaxBatch),
                                      .bytes = std::max<int64_t>(routes_.max_request / 4, 2),
                                      .lease = lease,
                                      .wait = absl::Seconds(std::min(wait, kMaxWaitSeconds))}));
    http::Response response = Ok(std::move(batch.json));
    response.headers = {{"Weir-Job-Id", absl::StrCat(job->id())}};
    if (!batch.lease.empty()) {
      response.headers.emplace_back("Weir-Lease", batch.lease);
      response.headers.emplace_back("Weir-Lease-Seconds", absl::StrCat(batch.lease_ms / 1000.0));
    }
    return response;
  }

  Reply Receive() {
    constexpr std::string_view kShape = "[[id, result], ...]";
    WEIR_ASSIGN_OR_RETURN(const JobRef job, FindJob());
    // Planchet needs it, and writes duplicates if it is true. Here it changes nothing.
    WEIR_RETURN_IF_ERROR(Required("overwrite").status());
    WEIR_RETURN_IF_ERROR(Switch("overwrite", false).status());
    if (Text("mode") == "write" && !job->input().empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the job ", job->name(), " has an input, so it takes only the results of its batches"));
    }
    Delivery delivery;
    WEIR_ASSIGN_OR_RETURN(delivery.lease, Key("lease"));
    WEIR_ASSIGN_OR_RETURN(delivery.receipt, Key("receipt"));
    WEIR_ASSIGN_OR_RETURN(delivery.is_partial, Switch("partial", false));
    WEIR_ASSIGN_OR_RETURN(const Json pairs, BodyArray(kShape));
    for (const Json& pair : pairs.items) {
      int64_t id = 0;
      if (!IsPair(pair, id)) return BadItem(kShape, delivery.results.size());
      delivery.results.push_back({id, pair.items[1].text});
    }
    WEIR_RETURN_IF_ERROR(job->Receive(std::move(delivery)));
    return Ok();
  }

  Reply MarkErrors() {
    constexpr std::string_view kShape = "[id, ...] or [[id, reason], ...]";
    WEIR_ASSIGN_OR_RETURN(const JobRef job, FindJob());
    WEIR_ASSIGN_OR_RETURN(const Json items, BodyArray(kShape));
    std::vector<Failure> failures;
    for (const Json& item : items.items) {
      Failure failure = {.reason = "a worker marked it as an error"};
      if (IsPair(item, failure.id) && item.items[1].is_string()) {
        failure.reason = Reason(item.items[1].text);
      } else if (!IsId(item, failure.id)) {
        return BadItem(kShape, failures.size());
      }
      failures.push_back(std::move(failure));
    }
    WEIR_RETURN_IF_ERROR(job->MarkFailed(std::move(failures), Text("lease")));
    return Ok();
  }

  Reply Renew() {
    WEIR_ASSIGN_OR_RETURN(const JobRef job, FindJob());
    WEIR_ASSIGN_OR_RETURN(const std::string lease, RequiredLease());
    WEIR_ASSIGN_OR_RETURN(const int64_t held, job->Renew(lease));
    return Ok(absl::StrCat("{\"held\":", held, "}"));
  }

  Reply Release() {
    WEIR_ASSIGN_OR_RETURN(const JobRef job, FindJob());
    WEIR_ASSIGN_OR_RETURN(const std::string lease, RequiredLease());
    WEIR_RETURN_IF_ERROR(job->Release(lease));
    return Ok();
  }

  Reply ShowReport() {
    const absl::StatusOr<JobRef> job = FindJob(kLook);
    const absl::StatusOr<Report> report = job.ok() ? (*job)->MakeReport() : job.status();
    if (absl::IsNotFound(report.status())) return Ok("{}");
    WEIR_RETURN_IF_ERROR(report.status());
    return Ok(ReportInJson(**job, *report));
  }

  Reply ShowJobs() {
    const std::vector<JobRef> jobs = AllJobs(caller_);
    if (jobs.empty() && !caller_.MayCreate()) return NeedsToken();
    std::vector<std::string> reports;
    for (const JobRef& job : jobs) {
      const absl::StatusOr<Report> report = job->MakeReport();
      if (absl::IsNotFound(report.status())) continue;
      WEIR_RETURN_IF_ERROR(report.status());
      reports.push_back(ReportInJson(*job, *report));
    }
    return Ok(absl::StrCat("[", absl::StrJoin(reports, ","), "]"));
  }

  Reply ShowFailures() {
    constexpr int64_t kPage = 1000;
    WEIR_ASSIGN_OR_RETURN(const JobRef job, FindJob());
    WEIR_ASSIGN_OR_RETURN(const int64_t from, Number("from", -kMaxNumber, -kMaxNumber));
    WEIR_ASSIGN_OR_RETURN(const std::vector<Span> spans, job->Failures(from, kPage));
    const auto format = [&](std::string* out, const Span& span) {
      absl::StrAppendFormat(out, R"({"first":%d,"last":%d,"attempts":%d,"reason":%s})",
                            std::max(span.first, from), span.stop - 1, span.attempts,
                            Quote(span.reason));
    };
    return Ok(absl::StrCat("[", absl::StrJoin(spans, ",", format), "]"));
  }

  Reply Clean() {
    WEIR_ASSIGN_OR_RETURN(const JobRef job, FindJob());
    WEIR_ASSIGN_OR_RETURN(const bool removes_output, Switch("output", true));
    WEIR_RETURN_IF_ERROR(job->Clean(removes_output));
    return Ok();
  }

  Reply Delete() {
    const absl::StatusOr<JobRef> job = FindJob();
    if (absl::IsNotFound(job.status())) return Ok();
    WEIR_RETURN_IF_ERROR(job.status());
    WEIR_RETURN_IF_ERROR(ledger_->Erase(*job, false));
    return Ok();
  }

  Reply Purge() {
    if (!routes_.tokens.master.empty() && !caller_.is_master) {
      return absl::PermissionDeniedError(
          "/purge needs the master token; to drop one job, use /delete");
    }
    if (!caller_.MayCreate()) return NeedsToken();
    WEIR_ASSIGN_OR_RETURN(const bool removes_outputs, Switch("output", false));
    for (Ledger* ledger : routes_.ledgers) {
      for (const JobRef& job : ledger->List(caller_, kUse)) {
        WEIR_RETURN_IF_ERROR(ledger->Erase(job, removes_outputs));
      }
    }
    return Ok();
  }

  Reply Health() {
    const std::vector<JobRef> jobs = AllJobs(caller_);
    return Ok(absl::StrFormat(
        R"({"Redis status":"Online","Number of jobs":%d,"Number of finished jobs":%d})",
        jobs.size(), std::ranges::count_if(jobs, &Job::is_complete)));
  }

 private:
  // Planchet's client can send a header only by a URL such as http://user:TOKEN@host.
  std::vector<std::string> GivenTokens() const {
    std::vector<std::string> tokens = {std::string(request_.BearerToken().value_or("")), "",
                                       Text("token")};
    const auto header = request_.headers.find("authorization");
    std::string pair;
    if (header != request_.headers.end() && absl::StartsWithIgnoreCase(header->second, "Basic ") &&
        absl::Base64Unescape(header->second.substr(6), &pair)) {
      tokens[1] = pair.substr(pair.find(':') + 1);
    }
    std::erase(tokens, "");
    return tokens;
  }

  // Empty if it is missing, or Python's None.
  std::string Text(const std::string& name) const {
    const auto found = request_.query.find(name);
    return found == request_.query.end() || found->second == "None" ? "" : found->second;
  }

  absl::StatusOr<std::string> Required(const std::string& name) const {
    const auto found = request_.query.find(name);
    if (found != request_.query.end()) return found->second;
    return Malformed(
        absl::StrCat(request_.path, " needs the parameter ", name, "; put it in the query string"));
  }

  absl::StatusOr<bool> Switch(const std::string& name, bool value) const {
    const std::string text = Text(name);
    if (text.empty() || absl::SimpleAtob(text, &value)) return value;
    return Malformed(absl::StrCat("the parameter ", name, " must be true or false"));
  }

  absl::StatusOr<int64_t> Number(const std::string& name, int64_t value, int64_t least) const {
    const std::string text = Text(name);
    if (text.empty() || (absl::SimpleAtoi(text, &value) && value >= least)) return value;
    return Malformed(
        absl::StrCat("the parameter ", name, " must be a whole number of at least ", least));
  }

  absl::StatusOr<std::string> Key(const std::string& name) const {
    constexpr size_t kMaxSize = 64;
    std::string text = Text(name);
    const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
    if (text.size() <= kMaxSize && std::ranges::all_of(text, is_plain)) return text;
    return Malformed(
        absl::StrCat("the parameter ", name, " must be at most 64 letters, digits, - and _"));
  }

  absl::StatusOr<std::string> RequiredLease() const {
    if (!Text("lease").empty()) return Key("lease");
    return Malformed(absl::StrCat(
        request_.path, " needs the parameter lease; /serve gives it in the header Weir-Lease"));
  }

  absl::StatusOr<Json> BodyArray(std::string_view shape) {
    absl::StatusOr<Json> body = parser_.Parse(request_.body, 2, kMaxNesting + 2);
    if (body.ok() && body->is_array()) return body;
    return Malformed(absl::StrCat("the body must be ", shape, " in JSON, but ",
                                  body.ok() ? "it is no array" : body.status().message()));
  }

  static bool IsId(const Json& value, int64_t& id) {
    return absl::SimpleAtoi(value.text, &id) && id < kMaxNumber;
  }

  static bool IsPair(const Json& value, int64_t& id) {
    return value.is_array() && value.items.size() == 2 && IsId(value.items[0], id);
  }

  static absl::Status BadItem(std::string_view shape, size_t index) {
    return Malformed(absl::StrCat("the body must be ", shape,
                                  " with whole numbers as ids, but item ", index,
                                  " is not so. Nothing in this request was stored"));
  }

  std::string Reason(std::string_view quoted) {
    constexpr size_t kMaxBytes = 1000;
    std::string reason = parser_.Unquote(quoted).value_or(std::string(quoted)).substr(0, kMaxBytes);
    while (!IsUtf8(reason)) reason.pop_back();
    return reason;
  }

  absl::StatusOr<JobRef> FindJob(Ledger::Purpose purpose = kUse) {
    WEIR_ASSIGN_OR_RETURN(const std::string name, Required("job_name"));
    absl::StatusOr<JobRef> job = caller_.MayCreate() ? UnknownJob(name) : NeedsToken();
    for (Ledger* ledger : routes_.ledgers) {
      ledger_ = ledger;
      job = ledger->Find(caller_, name, purpose);
      if (job.ok()) break;
    }
    const std::string id = Text("job_id");
    if (!job.ok() || id.empty() || id == absl::StrCat((*job)->id())) return job;
    return absl::FailedPreconditionError(absl::StrCat(
        "the job ", name, " has been replaced since this batch was served; drop the batch"));
  }

  std::vector<JobRef> AllJobs(const Caller& caller) const {
    std::vector<JobRef> jobs;
    for (const Ledger* ledger : routes_.ledgers) jobs.append_range(ledger->List(caller, kLook));
    return jobs;
  }

  const Routes& routes_;
  const http::Request& request_;
  const Caller caller_;
  Ledger* ledger_ = nullptr;  // That FindJob() found the job in.
  JsonParser parser_;
};

struct Route {
  std::string_view path;
  std::string_view method;
  Reply (Call::*answer)();
  bool manages_jobs = false;
};

constexpr Route kRoutes[] = {
    {"/scramble", "POST", &Call::Scramble, true},
    {"/serve", "POST", &Call::Serve},
    {"/receive", "POST", &Call::Receive},
    {"/mark-errors", "POST", &Call::MarkErrors},
    {"/renew", "POST", &Call::Renew},
    {"/release", "POST", &Call::Release},
    {"/report", "GET", &Call::ShowReport},
    {"/failures", "GET", &Call::ShowFailures},
    {"/jobs", "GET", &Call::ShowJobs},
    {"/clean", "GET", &Call::Clean, true},
    {"/delete", "GET", &Call::Delete, true},
    {"/purge", "GET", &Call::Purge, true},
    {"/health", "GET", &Call::Health},
};

http::Response Dispatch(const Routes& routes, const http::Request& request) {
  const Route* route = std::ranges::find(kRoutes, request.path, &Route::path);
  if (route == std::end(kRoutes)) {
    const auto name = [](std::string* out, const Route& each) { out->append(each.path); };
    return http::Error(404,
                       "there is no such route; there are " + absl::StrJoin(kRoutes, ", ", name));
  }
  // What destroys is a GET only for Planchet's sake.
  if (request.method != route->method && !(route->manages_jobs && request.method == "POST")) {
    http::Response refusal =
        http::Error(405, absl::StrCat("call ", route->path, " with ", route->method));
    refusal.headers.emplace_back("Allow", route->method);
    return refusal;
  }
  if (route->manages_jobs && routes.only_for_workers) {
    return http::Error(403,
                       "a pipeline runs this ledger and manages its jobs; join one by its name, "
                       "with no input or output");
  }
  Call call(routes, request);
  Reply reply = (call.*route->answer)();
  return reply.ok() ? *std::move(reply)
                    : http::Error(HttpStatus(reply.status()), reply.status().message());
}

}  // namespace

http::Response Routes::Answer(const http::Request& request) const {
  http::Response response = Dispatch(*this, request);
  response.headers.emplace_back("Cache-Control", "no-store");
  return response;
}

void DecideGuard(Tokens& tokens, http::ServerOptions& server) {
  tokens.is_required |=
      !tokens.users.empty() || (!tokens.master.empty() && !http::IsLoopback(server.listen));
  server.is_guarded = tokens.is_required;
}

}  // namespace weir::ledger
