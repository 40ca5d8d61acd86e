#include "engine/rpc/transport.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/generic/generic_stub_callback.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <array>
#include <chrono>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/rpc/crypto.h"
#include "engine/rpc/grpc_call.h"
#include "engine/rpc/protocol.h"

namespace weir {
namespace {

constexpr int Milliseconds(absl::Duration duration) {
  return static_cast<int>(absl::ToInt64Milliseconds(duration));
}

struct Setting {
  const char* name;
  int value;
};

// For both ends, since a server hangs up on a client that pings more often than it allows.
constexpr std::array kSettings = std::to_array<Setting>({
    {GRPC_ARG_KEEPALIVE_TIME_MS, Milliseconds(kHeartbeatInterval)},
    {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, Milliseconds(kSilenceLimit)},
    {"grpc.http2.ping_timeout_ms", Milliseconds(kSilenceLimit)},
    {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
    {GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0},
    // Despite its name, this limits the time to connect.
    {GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, Milliseconds(kSilenceLimit)},
    // The least there is. After a failed dial, this timer keeps the process from exiting.
    {GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100},
    {GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, Milliseconds(kSilenceLimit)},
    {GRPC_ARG_ALLOW_REUSEPORT, 0},
    {GRPC_ARG_ENABLE_HTTP_PROXY, 0},
    {GRPC_ARG_ENABLE_RETRIES, 0},
    {GRPC_ARG_ENABLE_CHANNELZ, 0},
    // A new channel must not inherit an old one's wait before it reconnects.
    {GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1},
    {GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 2 * kMaxChunkSize},
    {GRPC_ARG_TCP_READ_CHUNK_SIZE, 256 << 10},
});

// Error texts travel as metadata, which is escaped and limited to 8 KB.
constexpr size_t kMaxErrorSize = 2000;

// Puts the failures that users can cure in plain words.
absl::Status Explain(const grpc::Status& status) {
  const std::string& text = status.error_message();
  if (status.error_code() == grpc::StatusCode::UNAVAILABLE) {
    if (absl::StrContains(text, "certificate verify failed")) {
      return absl::UnauthenticatedError(
          "it has the certificate of another cluster; give the driver and all workers copies of "
          "one --credentials folder");
    }
    if (absl::StrContains(text, "Connection refused")) {
      return absl::UnavailableError("connection refused");
    }
  }
  return {static_cast<absl::StatusCode>(status.error_code()), text};
}

class ClientCall final
    : public GrpcCall<grpc::ClientBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>> {
 public:
  // The call owns itself until gRPC is done with it, so that its user never waits for a frozen
  // peer in a destructor.
  static std::shared_ptr<ClientCall> Start(grpc::GenericStubCallback& stub,
                                           const std::string& path) {
    auto call = std::make_shared<ClientCall>();
    call->self_ = call;
    stub.PrepareBidiStreamingCall(&call->context_, path, grpc::StubOptions(), call.get());
    call->AddHold();
    call->ReadAhead();
    call->StartCall();
    return call;
  }

  void Cancel() override {
    WakeCallers();
    context_.TryCancel();
  }

  void Release() {
    if (Close()) RemoveHold();
  }

  void OnDone(const grpc::Status& status) override {
    const std::shared_ptr<ClientCall> last = std::move(self_);
    const absl::MutexLock lock(mu_);
    outcome_ = Explain(status);
  }

 private:
  absl::Status AwaitEnd() override {
    Release();
    const auto ended = [this] { return outcome_.has_value() || cancelled_; };
    const absl::MutexLock lock(mu_, absl::Condition(&ended));
    if (cancelled_ || !outcome_.has_value()) return absl::CancelledError("the call was cancelled");
    return *outcome_;
  }

  grpc::ClientContext context_;
  std::shared_ptr<ClientCall> self_;
  std::optional<absl::Status> outcome_;
};

class ClientStream final : public ByteStream {
 public:
  explicit ClientStream(std::shared_ptr<ClientCall> call) : call_(std::move(call)) {}
  ~ClientStream() override {
    call_->Cancel();
    call_->Release();
  }

  absl::StatusOr<std::string_view> Read(absl::Duration timeout) override {
    return call_->Read(timeout);
  }
  bool Write(std::string_view bytes) override { return call_->Write(bytes); }
  void Cancel() override { call_->Cancel(); }

 private:
  const std::shared_ptr<ClientCall> call_;
};

// Deletes itself once it is finished.
class ServerCall final : public GrpcCall<grpc::ServerGenericBidiReactor> {
 public:
  explicit ServerCall(grpc::GenericCallbackServerContext* context) : context_(context) {}

  void Serve(const Server::Handler& handler) {
    ReadAhead();
    const absl::Status status = handler(context_->method(), *this);
    AwaitLastWrite();
    Finish(grpc::Status(static_cast<grpc::StatusCode>(status.code()),
                        std::string(status.message().substr(0, kMaxErrorSize))));
  }

  void Cancel() override {
    WakeCallers();
    context_->TryCancel();
  }

  void OnCancel() override { WakeCallers(); }
  void OnDone() override { delete this; }

 private:
  absl::Status AwaitEnd() override { return CheckNotCancelled(); }

  grpc::GenericCallbackServerContext* const context_;
};

class GrpcServer final : public Server, private grpc::CallbackGenericService {
 public:
  GrpcServer(HostAndPort address, Server::Handler handler)
      : address_(std::move(address)), handler_(std::move(handler)) {}

  ~GrpcServer() override {
    // The moment lets calls that have just ended deliver their status.
    constexpr std::chrono::milliseconds kMoment(100);
    if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now() + kMoment);
    const auto idle = [this]() ABSL_SHARED_LOCKS_REQUIRED(mu_) { return handlers_ == 0; };
    const absl::MutexLock lock(mu_, absl::Condition(&idle));
  }

  bool Listen(const Credentials& credentials) {
    grpc::SslServerCredentialsOptions tls(
        GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
    tls.pem_root_certs = credentials.authority;
    tls.pem_key_cert_pairs.push_back({credentials.key, credentials.certificate});

    grpc::ServerBuilder builder;
    for (const auto& [name, value] : kSettings) builder.AddChannelArgument(name, value);
    builder.AddListeningPort(address_.ToString(), grpc::SslServerCredentials(tls), &address_.port);
    builder.RegisterCallbackGenericService(this);
    server_ = builder.BuildAndStart();
    return server_ != nullptr;
  }

  const HostAndPort& address() const override { return address_; }

 private:
  // There is no cap on threads: a reader may need its last stream before it drains its first.
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    auto* call = new ServerCall(context);
    CountHandlers(1);
    try {
      std::thread([this, call] {
        call->Serve(handler_);
        CountHandlers(-1);
      }).detach();
    } catch (const std::system_error&) {
      CountHandlers(-1);
      call->Finish({grpc::StatusCode::RESOURCE_EXHAUSTED, "the worker cannot start a thread"});
    }
    return call;
  }

  void CountHandlers(int change) {
    const absl::MutexLock lock(mu_);
    handlers_ += change;
  }

  HostAndPort address_;
  const Server::Handler handler_;
  absl::Mutex mu_;
  int handlers_ ABSL_GUARDED_BY(mu_) = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

struct Channel::Impl {
  grpc::GenericStubCallback stub;
};

Channel::Channel(const std::string& address, const Credentials& credentials,
                 std::optional<int> window) {
  InitializeOpenSsl();
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kSettings) arguments.SetInt(name, value);
  if (window.has_value()) {
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, *window);
  }
  arguments.SetSslTargetNameOverride(kCertificateName);
  const auto tls =
      grpc::SslCredentials({credentials.authority, credentials.key, credentials.certificate});
  const std::string target = absl::StrCat(address.starts_with('[') ? "ipv6:" : "ipv4:", address);
  impl_ = std::make_shared<Impl>(
      grpc::GenericStubCallback(grpc::CreateCustomChannel(target, tls, arguments)));
}

std::unique_ptr<ByteStream> Channel::Call(const std::string& path) const {
  return std::make_unique<ClientStream>(ClientCall::Start(impl_->stub, path));
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const HostAndPort& address,
                                                      const Credentials& credentials,
                                                      Handler handler) {
  InitializeOpenSsl();
  auto server = std::make_unique<GrpcServer>(address, std::move(handler));
  if (!server->Listen(credentials)) return CannotListen(address);
  return server;
}

}  // namespace weir
