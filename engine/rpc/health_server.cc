#include "engine/rpc/health_server.h"

#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <chrono>
#include <utility>

#include "engine/rpc/crypto.h"

namespace weir {
namespace {

class GrpcHealthServer final : public HealthServer {
 public:
  explicit GrpcHealthServer(HostAndPort address) : address_(std::move(address)) {}

  // With a deadline, since a Watch call never ends by itself.
  ~GrpcHealthServer() override {
    if (server_ != nullptr) server_->Shutdown(std::chrono::system_clock::now());
  }

  bool Listen() {
    constexpr int kMostRequestBytes = 4096;
    grpc::ServerBuilder builder;
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.SetMaxReceiveMessageSize(kMostRequestBytes);
    builder.AddListeningPort(address_.ToString(), grpc::InsecureServerCredentials(),
                             &address_.port);
    builder.RegisterCallbackGenericService(&unimplemented_);
    grpc::EnableDefaultHealthCheckService(true);
    server_ = builder.BuildAndStart();
    grpc::EnableDefaultHealthCheckService(false);
    if (server_ != nullptr) server_->GetHealthCheckService()->SetServingStatus("live", true);
    return server_ != nullptr;
  }

  const HostAndPort& address() const override { return address_; }
  void Drain() override { server_->GetHealthCheckService()->SetServingStatus("", false); }

 private:
  HostAndPort address_;
  grpc::CallbackGenericService unimplemented_;  // gRPC starts no server without a service of ours.
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HealthServer>> HealthServer::Start(const HostAndPort& address) {
  InitializeOpenSsl();
  auto server = std::make_unique<GrpcHealthServer>(address);
  if (!server->Listen()) return CannotListen(address);
  return server;
}

}  // namespace weir
