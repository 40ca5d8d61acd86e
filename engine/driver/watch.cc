#include "engine/driver/watch.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "engine/driver/page/page.h"
#include "engine/http/server.h"
#include "engine/io/file.h"
#include "engine/plan/flags.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr char kTokenVariable[] = "WEIR_UI_TOKEN";
constexpr int kMostConnections = 32;
// A page that has not asked for this long is closed or hidden, and is not waited for.
constexpr absl::Duration kViewerPatience = absl::Milliseconds(1500);

// The report is written last, when it is too late to correct its path.
absl::Status CheckReportFolder(const std::string& report) {
  if (std::error_code absent; std::filesystem::is_directory(report, absent)) {
    return Annotate(FileError(EISDIR, "create", report), "--report");
  }
  if (report.empty() || access(report.c_str(), W_OK) == 0) return absl::OkStatus();
  const std::string folder = report.substr(0, report.rfind('/') + 1) + ".";
  if (errno == ENOENT && access(folder.c_str(), W_OK) == 0) return absl::OkStatus();
  return Annotate(FileError(errno, "create", report), "--report");
}

// A slip, such as `--report input.csv`, must not cost the file.
absl::Status CheckIsReport(const std::string& path) {
  constexpr std::array<std::string_view, 2> kStarts = {R"({"version":1,"error":)",
                                                       "<!doctype html>\n<!-- A run of Weir -->"};
  if (std::error_code absent;
      path.starts_with("/dev/std") || !std::filesystem::is_regular_file(path, absent)) {
    return absl::OkStatus();
  }
  std::array<char, 64> buffer;
  WEIR_ASSIGN_OR_RETURN(const File file, File::OpenForRead(path));
  WEIR_ASSIGN_OR_RETURN(const size_t size, file.ReadUpTo(0, absl::MakeSpan(buffer)));
  const std::string_view head(buffer.data(), size);
  if (head.empty() ||
      std::ranges::any_of(kStarts, [&](auto start) { return head.starts_with(start); })) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      absl::StrCat(path, " is not an earlier report; choose another name, or remove it"));
}

class DriverWatch final : public Watch {
 public:
  DriverWatch(Options options, const std::vector<std::string>& argv)
      : options_(std::move(options)),
        // Only its name: arguments may hold secrets, and reports are passed around.
        program_(argv.empty() ? program_invocation_short_name
                              : argv[0].substr(argv[0].rfind('/') + 1)) {}

  ~DriverWatch() override {
    const absl::MutexLock lock(mu_);
    leaving_ = true;
    mu_.AwaitWithDeadline(absl::Condition(&end_seen_), last_visit_ + kViewerPatience);
  }

  absl::Status Serve() {
    if (const char* token = std::getenv(kTokenVariable)) token_ = token;
    http::ServerOptions settings = {.listen = options_.ui,
                                    .is_guarded = !token_.empty(),
                                    .has_pages = true,
                                    .max_body = 0,
                                    .threads = kMostConnections};
    const auto handler = [this](const http::Request& request) { return Answer(request); };
    auto server = http::Server::Start(settings, handler);
    if (absl::IsUnavailable(server.status()) && options_.ui == kDefaultUi) {
      settings.listen = "127.0.0.1:0";  // Another driver has the usual port.
      server = http::Server::Start(settings, handler);
    }
    if (absl::IsInvalidArgument(server.status())) {
      return absl::InvalidArgumentError(absl::StrCat("--ui: ", server.status().message(),
                                                     ". The token goes in ", kTokenVariable));
    }
    WEIR_RETURN_IF_ERROR(Annotate(server.status(), "--ui"));
    server_ = *std::move(server);
    absl::FPrintF(stderr, "weir: watch this run at %s\n", server_->url());
    return absl::OkStatus();
  }

  void Follow(std::function<Report()> source) override {
    const absl::MutexLock lock(mu_);
    source_ = std::move(source);
  }

  StepBoard& steps() override { return steps_; }

  absl::Status Conclude(const absl::Status& outcome) override {
    const absl::MutexLock lock(mu_);
    error_ = outcome.message();
    if (options_.report.empty()) return absl::OkStatus();
    page::Run run = Snapshot(/*running=*/false);
    const std::string text = IsPagePath(options_.report) ? page::Html(page::Json(std::move(run)))
                                                         : ReportJson(std::move(run.report));
    return Annotate(WriteFile(options_.report, text), "--report");
  }

 private:
  page::Run Snapshot(bool running) const ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    page::Run run = {.program = program_,
                     .started = started_,
                     .running = running,
                     .report = source_ == nullptr ? Report() : source_(),
                     .steps = steps_.entries()};
    run.report.error = error_;
    return run;
  }

  http::Response Answer(const http::Request& request) {
    if (request.method != "GET" && request.method != "HEAD") {
      return http::Error(405, "this page only shows a run. Use GET");
    }
    // It holds nothing of the run, and asks for the token if there is one.
    if (request.path == "/") return {.content_type = "text/html", .body = page::Html("null")};
    if (request.path != "/run.json") return http::Error(404, "the page is at /");
    if (!token_.empty() && !http::IsSameSecret(request.BearerToken().value_or(""), token_)) {
      return http::Error(401, absl::StrCat("send the driver's ", kTokenVariable,
                                           " in the header Authorization: Bearer TOKEN"));
    }
    const absl::MutexLock lock(mu_);
    http::Response response = {.body = page::Json(Snapshot(!leaving_)),
                               .headers = {{"Cache-Control", "no-store"}}};
    last_visit_ = absl::Now();
    end_seen_ = leaving_;
    return response;
  }

  const Options options_;
  const std::string program_;
  const int64_t started_ = absl::ToUnixSeconds(absl::Now());
  std::string token_;
  StepBoard steps_;

  absl::Mutex mu_;  // Held while a snapshot is made, so that many viewers cost the driver no more.
  std::function<Report()> source_ ABSL_GUARDED_BY(mu_);
  std::string error_ ABSL_GUARDED_BY(mu_);
  absl::Time last_visit_ ABSL_GUARDED_BY(mu_) = absl::InfinitePast();
  bool leaving_ ABSL_GUARDED_BY(mu_) = false;
  bool end_seen_ ABSL_GUARDED_BY(mu_) = false;

  std::unique_ptr<http::Server> server_;  // Last, so that its handlers end first.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Watch>> Watch::Start(const Options& options,
                                                    const std::vector<std::string>& argv) {
  if (!IsWatched(options)) return nullptr;
  WEIR_RETURN_IF_ERROR(CheckReportFolder(options.report));
  WEIR_RETURN_IF_ERROR(Annotate(CheckIsReport(options.report), "--report"));
  auto watch = std::make_unique<DriverWatch>(options, argv);
  absl::Status served = options.ui.empty() ? absl::OkStatus() : watch->Serve();
  if (served.ok()) return watch;
  watch->Conclude(served).IgnoreError();  // An earlier run's report must not pass for this one's.
  return served;
}

}  // namespace weir
