#include "serde/record_file.h"

#include <fstream>
#include <sstream>

#include "absl/strings/escaping.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/serde/blocks.h"
#include "tests/serde/memory_file.h"
#include "tests/serde/random_values.h"

namespace weir::serde::test {
namespace {

using enum absl::StatusCode;

struct Visit {
  int64_t user;
  std::string page;

  bool operator==(const Visit&) const = default;
};
WEIR_REGISTER_AS("Visit", Visit);

template <class T>
std::string Write(const std::vector<T>& records, RecordFileWriter::Options options = {}) {
  std::string file;
  RecordFileWriter writer(
      [&](std::string_view bytes) {
        file.append(bytes);
        return absl::OkStatus();
      },
      options);
  EXPECT_EQ(writer.Append<T>(records), absl::OkStatus());
  EXPECT_EQ(writer.Finish(), absl::OkStatus());
  return file;
}

template <class T>
absl::Status Read(std::string_view file, std::vector<T>& out, uint64_t offset = 0,
                  uint64_t length = ~uint64_t{0}) {
  return ForEachBlock(file, offset, length, [&](const Block& block) {
    out.resize(out.size() + block.rows);
    return DecodeBlock(block, {}, absl::MakeSpan(out).last(block.rows));
  });
}

TEST(RecordFileTest, AnyCutIntoRangesReadsEachRecordOnce) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    RandomValues random(seed);
    const auto visits = random.Many<Visit>(seed * 1500);
    const std::string file =
        Write(visits, {.codec = seed % 3 == 0 ? kReflective : kRegistered,
                       .zstd_level = seed % 2 ? std::optional(1) : std::nullopt,
                       .frame_bytes = 30'000});
    std::vector<Visit> read;
    for (uint64_t offset = 0, length = 0; offset < file.size(); offset += length) {
      length = offset < 16 ? 1 : random.Below(file.size() / 4);
      ASSERT_EQ(Read(file, read, offset, length), absl::OkStatus());
    }
    ASSERT_TRUE(read == visits) << "seed " << seed;
  }
}

TEST(RecordFileTest, EveryRangeOfACutFileFailsAndSoDoesEveryChangedByte) {
  const std::string file = Write<Visit>({{1, "home"}, {2, "cart"}});
  for (size_t at = 0; at < file.size(); ++at) {
    std::vector<Visit> read;
    ASSERT_THAT(Read(file.substr(0, at), read, 0, 1), Fails(kDataLoss, "")) << at;
    std::string changed = file;
    changed[at] ^= 4;
    ASSERT_THAT(Read(changed, read), Fails(kDataLoss, "")) << at;
    ASSERT_TRUE(read.empty());
  }
  std::vector<Visit> read;
  EXPECT_THAT(Read(file + file, read), Fails(kDataLoss, ""));
}

TEST(RecordFileTest, ALaterStructReadsAnEarlierFile) {
  struct NewVisit {
    std::string page;
    int seconds = 30;
    WEIR_DEFAULTS(seconds);
  };
  std::vector<NewVisit> read;
  ASSERT_EQ(Read(Write<Visit>({{1, "home"}}), read), absl::OkStatus());
  EXPECT_EQ(Json(read), R"([{"page":"home","seconds":30}])");
}

TEST(RecordFileTest, ABlockThatClaimsTooManyRecordsIsRefusedThoughItsChecksumIsRight) {
  std::string file = Write(std::vector<int>(2048));
  const size_t payload_start = 8 + kFrameHeaderSize;
  std::string payload =
      file.substr(payload_start, FrameSize(file.substr(8)).value() - kFrameHeaderSize);
  payload[4] = 1;  // 2049 rows.
  const FrameEncoder::Frame frame = FrameEncoder(std::nullopt).Encode(payload);
  file.replace(8, kFrameHeaderSize, frame.header.data(), kFrameHeaderSize);
  file.replace(payload_start, payload.size(), payload);
  std::vector<int> read;
  EXPECT_THAT(Read(file, read), Fails(kDataLoss, "claims 2049 records"));
  EXPECT_TRUE(read.empty());
}

TEST(RecordFileTest, AFailedWriteIsNeverFollowedByASuccess) {
  int writes = 0;
  RecordFileWriter writer(
      [&](std::string_view) {
        return ++writes == 2 ? absl::ResourceExhaustedError("the disk is full") : absl::OkStatus();
      },
      {.frame_bytes = 1});
  EXPECT_THAT(writer.Append<int>({1}), Fails(kResourceExhausted, "full"));
  EXPECT_THAT(writer.Finish(), Fails(kResourceExhausted, "full"));
  EXPECT_EQ(writes, 2);
}

TEST(RecordFileTest, InspectPrintsJsonLinesAndNamesAFileThatItCannotRead) {
  const std::string path = testing::TempDir() + "/visits.weir";
  std::ostringstream out;
  EXPECT_THAT(InspectRecordFile(path, out), Fails(kNotFound, "visits.weir"));
  std::ofstream(path) << "some text";
  EXPECT_THAT(InspectRecordFile(path, out), Fails(kDataLoss, "not a Weir record file"));
  std::ofstream(path) << Write<Visit>({{1, "home"}, {2, "cart"}}, {.zstd_level = 3});
  EXPECT_EQ(InspectRecordFile(path, out), absl::OkStatus());
  EXPECT_EQ(out.view(), "{\"user\":1,\"page\":\"home\"}\n{\"user\":2,\"page\":\"cart\"}\n");
}

TEST(RecordFileTest, BytesAreStable) {
  EXPECT_EQ(absl::BytesToHexString(Write<Visit>({{1, "a"}})),
            "5745495252454301"                                  // The magic.
            "574601003800000038000000e2903182c5f447a6f48a600f"  // A frame's header.
            "380000000100000001036160f6203c290727f6fe12d5"      // A block's header.
            "140000000f0556697369740204757365720504706167650c"  // Its description.
            "00020002610000000000"                              // Its columns and padding.
            "574601000800000008000000ba63a48590afc4fa1050957a0800000000000000"  // The index.
            "58000000000000005745495252454301");
}

}  // namespace
}  // namespace weir::serde::test
