// Feeds the frame decoder raw bytes, and forged frames whose checksums are right.

#include <fuzzer/FuzzedDataProvider.h>

#include <string>

#include "absl/log/check.h"
#include "serde/bytes.h"
#include "serde/frame.h"

namespace weir::serde {
namespace {

void RepairChecksums(std::string& frame) {
  const std::string_view bytes = frame;
  const uint64_t hash = Checksum(bytes.substr(0, 12));
  internal::Store(&frame[12], static_cast<uint32_t>(hash));
  internal::Store(&frame[16], Checksum(bytes.substr(kFrameHeaderSize), hash));
}

void Fuzz(FuzzedDataProvider input) {
  static FrameEncoder encoder(1);
  static FrameDecoder decoder;
  const std::string payload = input.ConsumeRandomLengthString();
  decoder.Decode(payload).IgnoreError();

  const FrameEncoder::Frame parts = encoder.Encode(payload);
  std::string frame = std::string(parts.header.data(), parts.header.size()).append(parts.body);
  CHECK(decoder.Decode(frame).value() == payload);

  const std::string sound = frame;
  while (input.remaining_bytes() > 0) {
    const auto at = input.ConsumeIntegralInRange<size_t>(0, frame.size() - 1);
    frame[at] = input.ConsumeIntegral<char>();
  }
  CHECK_EQ(decoder.Decode(frame).ok(), frame == sound);
  RepairChecksums(frame);
  if (decoder.Decode(frame).ok()) CHECK_EQ(FrameSize(frame).value(), frame.size());
}

}  // namespace
}  // namespace weir::serde

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  weir::serde::Fuzz({data, size});
  return 0;
}
