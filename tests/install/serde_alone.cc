// A program that uses serde and nothing else of Weir.

#include <cstdio>
#include <string>
#include <tuple>

#include "serde/byte_buffer.h"
#include "serde/frame.h"
#include "serde/key.h"

int main() {
  weir::serde::ByteBuffer keys;
  for (int i = 0; i < 1000; ++i) weir::serde::AppendKey(std::tuple(i, std::string("weir")), keys);

  weir::serde::FrameEncoder encoder(/*zstd_level=*/1);
  const auto [header, body] = encoder.Encode(keys.view());
  const std::string frame = std::string(header.begin(), header.end()).append(body);

  weir::serde::FrameDecoder decoder;
  const auto payload = decoder.Decode(frame);
  std::printf("round trip: %s\n", payload.ok() && *payload == keys.view() ? "ok" : "failed");
}
