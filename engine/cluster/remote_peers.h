#pragma once

#include <memory>
#include <string>

#include "engine/rpc/certificates.h"
#include "engine/shuffle/peer_client.h"

namespace weir {

// Fetches the outputs of `session` from other workers, over one connection to each.
std::unique_ptr<PeerClient> MakeRemotePeers(std::string session, Credentials credentials);

}  // namespace weir
