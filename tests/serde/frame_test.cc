#include "serde/frame.h"

#include <random>
#include <string>

#include "absl/strings/escaping.h"
#include "gtest/gtest.h"

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace weir::serde {
namespace {

std::string Join(const FrameEncoder::Frame& frame) {
  return std::string(frame.header.data(), frame.header.size()).append(frame.body);
}

std::string RandomBytes(size_t size, unsigned alphabet) {
  std::mt19937 random(size);
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random() % alphabet);
  return bytes;
}

TEST(FrameTest, PayloadsSurviveOneReusedEncoderAndDecoder) {
  for (const std::optional<int> level : {std::optional<int>(), {-5}, {3}}) {
    FrameEncoder encoder(level);
    FrameDecoder decoder;
    for (const size_t size : {0, 8, 13, 100'000, 1001, 64}) {
      for (const unsigned alphabet : {1, 3, 256}) {
        const std::string payload = RandomBytes(size, alphabet);
        const std::string frame = Join(encoder.Encode(payload));
        EXPECT_EQ(frame.size() % 8, 0);
        EXPECT_EQ(FrameSize(frame).value(), frame.size());
        EXPECT_TRUE(decoder.Decode(frame).value() == payload);
      }
    }
  }
}

TEST(FrameTest, CompressesOnlyWhenItHelps) {
  FrameEncoder encoder(1);
  const std::string noise = RandomBytes(4096, 256);
  EXPECT_EQ(encoder.Encode(noise).body.data(), noise.data());
  EXPECT_LT(encoder.Encode(RandomBytes(4096, 2)).body.size(), 2048);
}

TEST(FrameTest, EveryFlippedBitAndEveryCutIsDetected) {
  FrameDecoder decoder;
  for (const std::optional<int> level : {std::optional<int>(), {1}}) {
    const std::string frame = Join(FrameEncoder(level).Encode(RandomBytes(400, 3)));
    for (size_t bit = 0; bit < 8 * frame.size(); ++bit) {
      std::string damaged = frame;
      damaged[bit / 8] ^= static_cast<char>(1 << bit % 8);
      ASSERT_TRUE(absl::IsDataLoss(decoder.Decode(damaged).status())) << bit;
      if (bit < 8 * 16) ASSERT_FALSE(FrameSize(damaged).ok()) << bit;
      ASSERT_TRUE(absl::IsDataLoss(decoder.Decode(frame.substr(0, bit / 8)).status())) << bit;
    }
    EXPECT_FALSE(decoder.Decode(frame + frame).ok());
  }
}

TEST(FrameTest, BytesAreStable) {
  EXPECT_EQ(absl::BytesToHexString(Join(FrameEncoder(std::nullopt).Encode("12345678"))),
            "574601000800000008000000ba63a485bd06f02f5ed0fae03132333435363738");
}

TEST(ChecksumTest, IsXxh3AtEverySize) {
  for (const size_t size : {0, 3, 240, 241, 5000}) {
    const std::string bytes = RandomBytes(size, 256);
    EXPECT_EQ(Checksum(bytes, size), XXH3_64bits_withSeed(bytes.data(), size, size));
  }
}

}  // namespace
}  // namespace weir::serde
