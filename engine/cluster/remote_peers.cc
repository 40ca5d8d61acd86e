#include "engine/cluster/remote_peers.h"

#include <atomic>
#include <string_view>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "engine/rpc/packet.h"
#include "engine/rpc/protocol.h"
#include "engine/rpc/transport.h"

namespace weir {
namespace {

struct Peer {
  Peer(const std::string& address, const Credentials& credentials, uint32_t window)
      : window(window), channel(address, credentials, window) {}

  const uint32_t window;
  const Channel channel;
  // A channel that failed to connect refuses calls for a while, even once the worker is back.
  std::atomic<bool> failed = false;
};

class FetchStream final : public ChunkStream {
 public:
  FetchStream(std::shared_ptr<Peer> peer, const wire::Message& request)
      : peer_(std::move(peer)), stream_(peer_->channel.Call(MethodPath(kFetchMethod))) {
    stream_->Write(EncodePacketHead(request, 0));
  }

  absl::StatusOr<std::string_view> Next() override {
    // The peer may be slow to persist; the channel's keepalive notices one that is frozen.
    const absl::StatusOr<std::string_view> bytes = stream_->Read(absl::InfiniteDuration());
    if (!bytes.ok() && !absl::IsCancelled(bytes.status())) peer_->failed = true;
    return bytes;
  }

  void Cancel() override { stream_->Cancel(); }

 private:
  const std::shared_ptr<Peer> peer_;
  const std::unique_ptr<ByteStream> stream_;
};

class RemotePeers final : public PeerClient {
 public:
  RemotePeers(std::string session, Credentials credentials)
      : session_(std::move(session)), credentials_(std::move(credentials)) {}

  std::unique_ptr<ChunkStream> Fetch(const std::string& address,
                                     const FetchRequest& request) override {
    wire::Message message;
    wire::Fetch& fetch = *message.mutable_fetch();
    fetch.set_session(session_);
    fetch.mutable_outputs()->Assign(request.outputs.begin(), request.outputs.end());
    fetch.set_begin(request.begin);
    fetch.set_end(request.end);
    fetch.set_chunk_bytes(request.chunk_bytes);
    return std::make_unique<FetchStream>(PeerAt(address, request.chunk_bytes), message);
  }

 private:
  std::shared_ptr<Peer> PeerAt(const std::string& address, uint32_t window) {
    const absl::MutexLock lock(mu_);
    std::shared_ptr<Peer>& peer = peers_[address];
    if (peer == nullptr || peer->failed || peer->window > 2 * window) {
      peer = std::make_shared<Peer>(address, credentials_, window);
    }
    return peer;
  }

  const std::string session_;
  const Credentials credentials_;
  absl::Mutex mu_;
  absl::flat_hash_map<std::string, std::shared_ptr<Peer>> peers_ ABSL_GUARDED_BY(mu_);
};

}  // namespace

std::unique_ptr<PeerClient> MakeRemotePeers(std::string session, Credentials credentials) {
  return std::make_unique<RemotePeers>(std::move(session), std::move(credentials));
}

}  // namespace weir
