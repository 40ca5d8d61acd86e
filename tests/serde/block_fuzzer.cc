// Feeds blocks to every decoder: registered, reflective, evolving, protobuf, Cap'n Proto and JSON.

#include <fuzzer/FuzzedDataProvider.h>

#include <array>
#include <spanstream>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "absl/log/globals.h"
#include "serde/capnp.h"
#include "serde/json.h"
#include "serde/protobuf.h"
#include "tests/serde/forged_block.h"
#include "tests/serde/order.pb.h"
#include "tests/serde/random_values.h"
#include "tests/serde/reading.capnp.h"
#include "tests/serde/records.h"

WEIR_REGISTER(weir::test::Order);

namespace weir::serde::test {
namespace {

using Reading = CapnpRecord<weir::test::Reading>;

struct Evolved {
  std::optional<int> added;
  std::string_view text;
  std::map<std::string_view, int64_t> ordered;
  Tree tree;
};

// A sound block may still stand for far more records than a fuzzer has time for.
constexpr size_t kMostRows = 1000;
constexpr size_t kMostJsonBytes = 1 << 14;

template <class T>
std::vector<T> DecodeAs(const Block& block) {
  std::vector<T> records(block.rows);
  if (!DecodeBlock(block, {}, absl::MakeSpan(records)).ok()) return {};
  // Whatever is accepted must survive another round trip.
  ByteBuffer bytes;
  EncodeBlock<T>(records, {.codec = block.codec, .always_describe = !block.description.empty()},
                 bytes);
  std::string_view rest = bytes.view();
  std::vector<T> again(block.rows);
  CHECK_OK(DecodeBlock(ConsumeBlock(rest).value(), {}, absl::MakeSpan(again)));
  return records;
}

bool ReadsInPlace(const Reading& record) try {
  (void)record.Read()->totalSize();
  return true;
} catch (const std::exception&) {
  return false;  // The right answer to a bad pointer.
}

void DecodeEveryWay(std::string_view input, size_t type) {
  const std::vector<char> exact(input.begin(), input.end());  // So that any overrun is caught.
  std::string_view rest(exact.data(), exact.size());
  const absl::StatusOr<Block> block = ConsumeBlock(rest);
  if (!block.ok() || block->rows > kMostRows) return;
  static std::array<char, kMostJsonBytes> json;
  std::ospanstream out(json);
  WriteJsonLines(*block, out).IgnoreError();
  if (type < 2) DecodeAs<Everything>(*block);
  if (type == 1) DecodeAs<Evolved>(*block);
  if (type == 2 || type == 3) DecodeAs<weir::test::Order>(*block);
  if (type == 4) std::ranges::for_each(DecodeAs<Reading>(*block), ReadsInPlace);
}

std::array<std::string, 5> SoundBlocks() {
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);  // Protobuf logs text that isn't UTF-8.
  const auto everything = RandomValues(4).Many<Everything>(3);
  ByteBuffer registered, reflective;
  EncodeBlock<Everything>(everything, {}, registered);
  EncodeBlock<Everything>(everything, {.codec = Codec::kReflective}, reflective);
  weir::test::Order order;
  order.add_lines()->set_item("tea");
  (*order.mutable_parent()->mutable_prices())["tea"] = 2;
  const Reading reading = Reading::Build([](auto builder) { builder.setSensor("roof"); });
  return {std::string(registered.view()), std::string(reflective.view()), EncodeValue(order),
          EncodeValue(order, {.codec = Codec::kReflective}),
          EncodeValue(reading, {.codec = Codec::kReflective})};
}

void Fuzz(FuzzedDataProvider input) {
  static const std::array<std::string, 5> sound = SoundBlocks();
  const auto type = input.ConsumeIntegralInRange<size_t>(0, sound.size() - 1);
  std::string bytes = sound[type];
  if (input.ConsumeBool()) {
    // Edits to a sound block reach deep into it at once.
    while (input.remaining_bytes() > 0) {
      const auto at = input.ConsumeIntegralInRange<size_t>(0, bytes.size() - 1);
      bytes[at] = input.ConsumeIntegral<char>();
    }
  } else {
    std::string_view rest = bytes;
    std::string description(ConsumeBlock(rest)->description);
    const auto rows = input.ConsumeIntegralInRange<size_t>(0, 300);
    if (description.empty()) description = input.ConsumeRandomLengthString();
    bytes = ReflectiveBlock(rows, description, input.ConsumeRemainingBytesAsString());
  }
  DecodeEveryWay(bytes, type);
}

}  // namespace
}  // namespace weir::serde::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  weir::serde::test::Fuzz({data, size});
  return 0;
}
