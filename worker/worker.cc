#include "worker/worker.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "engine/cluster/program_files.h"
#include "engine/http/server.h"
#include "engine/io/file.h"
#include "engine/rpc/credentials.h"
#include "engine/rpc/crypto.h"
#include "engine/rpc/health_server.h"
#include "engine/rpc/link.h"
#include "engine/rpc/protocol.h"
#include "engine/rpc/transport.h"
#include "engine/shuffle/serve_fetch.h"
#include "engine/storage/scratch_folder.h"
#include "engine/version/version.h"
#include "serde/status.h"
#include "worker/dispatcher.h"
#include "worker/event_log.h"
#include "worker/file_cache.h"
#include "worker/installer.h"
#include "worker/session.h"

namespace weir {
namespace {

constexpr int64_t kCacheCapacity = int64_t{1} << 30;
constexpr int kMostScrapers = 8;

class Daemon final : public Worker {
 public:
  Daemon(WorkerSettings settings, ScratchFolder scratch)
      : settings_(std::move(settings)),
        scratch_(std::move(scratch)),
        cache_(CacheFolder(), kCacheCapacity),
        dispatcher_(settings_.slots, settings_.memory, metrics_) {
    metrics_.slots.Set(settings_.slots);
    metrics_.memory_budget.Set(static_cast<double>(settings_.memory));
  }

  absl::Status Listen(const Credentials& credentials) {
    if (mkdir(CacheFolder().c_str(), S_IRWXU) != 0) {
      return FileError(errno, "create", CacheFolder());
    }
    const auto handler = [this](std::string_view path, ByteStream& stream) {
      return Handle(path, stream);
    };
    WEIR_ASSIGN_OR_RETURN(server_, Server::Start(settings_.listen, credentials, handler));
    if (settings_.monitor.has_value()) WEIR_RETURN_IF_ERROR(Annotate(StartMonitor(), "--monitor"));
    if (settings_.health.has_value()) WEIR_RETURN_IF_ERROR(Annotate(StartHealth(), "--health"));
    LogEvent("started", {{"version", kVersion},
                         {"listen", address().ToString()},
                         {"slots", static_cast<uint64_t>(settings_.slots)},
                         {"memory", static_cast<uint64_t>(settings_.memory)},
                         {"health", health_ == nullptr ? "" : health_->address().ToString()},
                         {"monitor", monitor_ == nullptr ? "" : monitor_->url()}});
    return absl::OkStatus();
  }

  const HostAndPort& address() const override { return server_->address(); }
  int sessions() const override { return dispatcher_.sessions(); }
  void Drain() override {
    if (health_ != nullptr) health_->Drain();
    dispatcher_.Drain();
  }

 private:
  std::string CacheFolder() const { return scratch_.path() + "/cache"; }

  absl::Status StartHealth() {
    WEIR_ASSIGN_OR_RETURN(health_, HealthServer::Start(*settings_.health));
    return absl::OkStatus();
  }

  absl::Status StartMonitor() {
    // It tells only counts, so it may listen anywhere as a guarded server does, but with no secret.
    const http::ServerOptions options = {.listen = settings_.monitor->ToString(),
                                         .is_guarded = true,
                                         .has_pages = true,
                                         .max_body = 0,
                                         .threads = kMostScrapers};
    WEIR_ASSIGN_OR_RETURN(monitor_, http::Server::Start(options, [this](const auto& request) {
                            return Scrape(request);
                          }));
    return absl::OkStatus();
  }

  http::Response Scrape(const http::Request& request) const {
    if (request.path != "/metrics") return http::Error(404, "the metrics are at /metrics");
    if (request.method != "GET" && request.method != "HEAD") return http::Error(405, "use GET");
    std::error_code error;
    const std::filesystem::space_info space = std::filesystem::space(scratch_.path(), error);
    metrics_.scratch_free.Set(error ? 0 : static_cast<double>(space.available));
    dispatcher_.Measure();
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics_.Text()};
  }

  absl::Status Handle(std::string_view path, ByteStream& stream) {
    WEIR_ASSIGN_OR_RETURN(const std::string_view method, ParseMethodPath(path));
    if (method == kSessionMethod) return HandleSession(stream);
    if (method == kFetchMethod) return HandleFetch(stream);
    return absl::UnimplementedError(absl::StrCat("a worker has no method ", method));
  }

  wire::Message Hello() const {
    wire::Message message;
    wire::Hello& hello = *message.mutable_hello();
    hello.set_instance(instance_);
    hello.set_slots(settings_.slots);
    hello.set_memory(settings_.memory);
    hello.set_sessions(dispatcher_.sessions());
    hello.set_draining(dispatcher_.draining());
    for (const auto& [name, path] : libraries_) hello.add_libraries(name);
    return message;
  }

  absl::Status HandleSession(ByteStream& stream) {
    Link driver(&stream);
    driver.Send(Hello());
    // A client that wanted only the Hello hangs up here.
    WEIR_ASSIGN_OR_RETURN(const Packet packet, driver.Receive(kSilenceLimit));
    if (!packet.message.has_open()) return UnexpectedMessage(packet.message);

    const SessionKey key = ++last_session_;
    const absl::Status status = Admit(key, packet.message.open(), driver);
    LogEvent("session_ended", {{"session", key}, {"error", status.message()}});
    return status;
  }

  absl::Status Admit(SessionKey key, const wire::Open& open, Link& driver) {
    WEIR_ASSIGN_OR_RETURN(const ScratchFolder folder,
                          ScratchFolder::CreateNamed(scratch_.path(), "session-", S_IRWXU));
    WEIR_ASSIGN_OR_RETURN(const Installation paths,
                          InstallProgram(open, folder.path(), libraries_, cache_, driver));
    LogEvent("session_started",
             {{"session", key}, {"program", paths.binary.substr(paths.binary.rfind('/') + 1)}});

    wire::Start start;
    *start.mutable_invocation() = open.invocation();
    start.set_scratch_folder(paths.scratch_folder);
    start.set_slots(settings_.slots);
    start.set_memory(settings_.memory);
    wire::Start::OnWorker& on_worker = *start.mutable_on_worker();
    on_worker.set_session(open.session());
    on_worker.set_working_folder(paths.working_folder);
    on_worker.set_library_folder(paths.library_folder);
    on_worker.set_credentials_folder(settings_.credentials);
    return RunSession(key, paths.binary, start, driver, dispatcher_, metrics_);
  }

  absl::Status HandleFetch(ByteStream& stream) {
    WEIR_ASSIGN_OR_RETURN(const Packet packet, PacketReader(&stream).Next(kSilenceLimit));
    if (!packet.message.has_fetch()) return UnexpectedMessage(packet.message);
    const wire::Fetch& fetch = packet.message.fetch();
    const std::optional<SessionOutputs> session = dispatcher_.Find(fetch.session());
    if (!session.has_value()) return absl::NotFoundError("the worker has no such session");

    const FetchRequest request = {.outputs = {fetch.outputs().begin(), fetch.outputs().end()},
                                  .begin = fetch.begin(),
                                  .end = fetch.end(),
                                  .chunk_bytes = fetch.chunk_bytes()};
    std::vector<AttemptId> held;
    std::ranges::copy_if(request.outputs, std::back_inserter(held), [&](AttemptId output) {
      return !OutputIsOnDisk(session->folder, output);
    });
    if (!held.empty()) WEIR_RETURN_IF_ERROR(session->executor->Persist(held));
    metrics_.fetches.Increment();
    return ServeFetch(session->folder, request, [&](std::string_view chunk) {
      metrics_.served_bytes.Increment(static_cast<double>(chunk.size()));
      return stream.Write(chunk);
    });
  }

  const WorkerSettings settings_;
  const ScratchFolder scratch_;
  const std::string instance_ = RandomId();
  const absl::btree_map<std::string, std::string> libraries_ = LoadedLibraries();
  FileCache cache_;
  Metrics metrics_;
  Dispatcher dispatcher_;
  std::atomic<SessionKey> last_session_ = 0;
  // Last, so that their handlers end first.
  std::unique_ptr<Server> server_;
  std::unique_ptr<http::Server> monitor_;
  std::unique_ptr<HealthServer> health_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Worker>> Worker::Start(const WorkerSettings& settings) {
  WEIR_ASSIGN_OR_RETURN(const Credentials credentials, LoadCredentials(settings.credentials));
  ScratchFolder::RemoveAbandoned(settings.scratch);
  WEIR_ASSIGN_OR_RETURN(ScratchFolder scratch, ScratchFolder::Create(settings.scratch));
  auto daemon = std::make_unique<Daemon>(settings, std::move(scratch));
  WEIR_RETURN_IF_ERROR(daemon->Listen(credentials));
  return daemon;
}

}  // namespace weir
