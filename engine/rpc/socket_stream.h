#pragma once

#include <memory>

#include "engine/rpc/byte_stream.h"

namespace weir {

// A stream over a connected socket, which it closes on destruction.
std::unique_ptr<ByteStream> MakeSocketStream(int socket);

}  // namespace weir
