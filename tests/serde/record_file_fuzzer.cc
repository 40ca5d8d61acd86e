// Feeds the record file reader files whose frames are sound, but whose payloads, index and trailer
// may not be.

#include <fuzzer/FuzzedDataProvider.h>

#include <string>
#include <vector>

#include "absl/log/check.h"
#include "serde/record_file.h"
#include "tests/serde/memory_file.h"

namespace weir::serde::test {
namespace {

void AppendFrame(std::string_view payload, std::string& file) {
  const FrameEncoder::Frame frame =
      FrameEncoder(std::nullopt).Encode(payload.substr(0, payload.size() / 8 * 8));
  file.append(frame.header.data(), frame.header.size()).append(frame.body);
}

void AppendOffset(uint64_t right, FuzzedDataProvider& input, std::string& out) {
  const uint64_t offset = input.ConsumeBool() ? input.ConsumeIntegral<uint64_t>() : right;
  out.append(reinterpret_cast<const char*>(&offset), sizeof(offset));
}

std::string ForgeFile(FuzzedDataProvider& input) {
  static const std::string block = EncodeValue(7);
  std::string file = "WEIRREC\1";
  std::string index;
  while (input.ConsumeBool()) {
    AppendOffset(file.size(), input, index);
    AppendFrame(input.ConsumeBool() ? input.ConsumeRandomLengthString() : block, file);
  }
  const uint64_t index_offset = file.size();
  AppendFrame(index, file);
  AppendOffset(index_offset, input, file);
  return file + "WEIRREC\1";
}

void Fuzz(FuzzedDataProvider input) {
  const auto cut = input.ConsumeIntegral<uint16_t>();
  const std::string file =
      input.ConsumeBool() ? input.ConsumeRemainingBytesAsString() : ForgeFile(input);
  int64_t balance = 0;
  const auto count = [&](uint64_t offset, uint64_t length, int step) {
    const auto add = [&](const Block&) {
      balance += step;
      return absl::OkStatus();
    };
    return ForEachBlock(file, offset, length, add).ok();
  };
  const bool whole = count(0, file.size(), 1);
  CHECK_EQ(whole, count(0, cut, -1) && count(cut, ~uint64_t{0}, -1));
  if (whole) CHECK_EQ(balance, 0);
}

}  // namespace
}  // namespace weir::serde::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  weir::serde::test::Fuzz({data, size});
  return 0;
}
