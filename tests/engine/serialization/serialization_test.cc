// The codecs as a job meets them: strict mode, the report, caches and record files.

#include <array>
#include <bit>
#include <filesystem>
#include <optional>
#include <random>

#include "engine/shuffle/output_store.h"
#include "tests/engine/serialization/job_test.h"

struct Visit {
  int64_t user;
  std::string page;

  bool operator==(const Visit&) const = default;
};
WEIR_REGISTER(Visit);

struct LaterVisit {
  std::string page;
  std::optional<double> score;
  int seconds = 30;
  WEIR_DEFAULTS(seconds);
};

// One unregistered type for each way in which a record meets a codec.
struct Nested {
  int64_t value;
};
struct Shuffled {
  std::vector<Nested> nested;
};
struct Cached {
  int64_t value;
};
struct Sent {
  int64_t value;
};
struct Passed {
  int64_t value;
};
struct Result {
  int64_t value;
};
struct NeverEncoded {
  int64_t value;
};

namespace weir {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

Visit VisitOf(int64_t row) {
  return {row, absl::StrCat("/shop/aisle/", row % 10, "/", std::string(row % 200, 'p'))};
}

Visit MakeVisit(int64_t row, const Counter& made) {
  made.Add();
  return VisitOf(row);
}

Dataset<Visit> Visits(Context& context, int64_t rows) {
  return context.Range(0, rows, 16).Map(fn<MakeVisit>, context.Counter("made"));
}

MATCHER_P(AreTheFirstVisits, rows, "") {
  *result_listener << arg.status();
  if (!arg.ok() || std::ssize(*arg) != rows) return false;
  for (int64_t row = 0; row < rows; ++row) {
    if ((*arg)[row] != VisitOf(row)) return false;
  }
  return true;
}

absl::StatusOr<std::vector<Result>> UseUnregisteredTypes(Context& context) {
  return context.Range(100)
      .Map([](int64_t row) { return Cached{row}; })
      .Cache()
      .Map(
          [](const Cached& cached, const Sent& sent, const Passed& passed) {
            return Shuffled{{{cached.value * sent.value + passed.value}}};
          },
          context.Broadcast(Sent{-2}), Passed{1000})
      .SortBy([](const Shuffled& shuffled) { return shuffled.nested[0].value; })
      .Map([](const Shuffled& shuffled) { return NeverEncoded{shuffled.nested[0].value}; })
      .Map([](const NeverEncoded& record) { return Result{record.value}; })
      .Collect();
}

using RegistrationTest = JobTest;

TEST_F(RegistrationTest, AStrictJobListsEveryUnregisteredTypeBeforeAnyTaskStarts) {
  const std::string error(
      UseUnregisteredTypes(Start({.registration_required = true})).status().message());
  EXPECT_THAT(error, ContainsRegex("Cached: the cache of Map at serialization_test.cc:[0-9]+\n"));
  EXPECT_THAT(error, ContainsRegex("Nested: the shuffle of SortBy .* .inside Shuffled.\n"));
  EXPECT_THAT(
      error,
      AllOf(HasSubstr("Passed: an argument of Map"), HasSubstr("Result: the result of Collect"),
            HasSubstr("Sent: a broadcast for Map"), HasSubstr("Shuffled: the shuffle of SortBy")));
  EXPECT_THAT(error, EndsWith("its type:\n  WEIR_REGISTER(Cached);\n  WEIR_REGISTER(Nested);\n"
                              "  WEIR_REGISTER(Passed);\n  WEIR_REGISTER(Result);\n"
                              "  WEIR_REGISTER(Sent);\n  WEIR_REGISTER(Shuffled);"));
  EXPECT_THAT(Report(), HasSubstr(R"("stages":[])"));
}

TEST_F(RegistrationTest, ATypeThatOnlyASortsSpillWouldEncodeIsListedToo) {
  const auto top = Start({.registration_required = true})
                       .ReadRecords<LaterVisit>(Path("unread"))
                       .Top(1, fn<&LaterVisit::seconds>);
  EXPECT_THAT(top, FailsWith("the shuffle of Top"));
  EXPECT_THAT(top, FailsWith("LaterVisit: the input of ReadRecords"));
}

TEST_F(RegistrationTest, OtherwiseTheJobRunsAndItsReportShowsWhatToRegister) {
  Context& context = Start();
  const std::vector<Result> results = UseUnregisteredTypes(context).value();
  ASSERT_EQ(results.size(), 100);
  EXPECT_EQ(results.front().value, 802);
  EXPECT_EQ(results.back().value, 1000);
  EXPECT_EQ(Visits(context, 100).Repartition(3).Count().value(), 100);

  for (const auto& [type, use, codec] :
       {std::array<std::string_view, 3>{"Cached", "cache", "reflective"},
        {"Shuffled", "shuffle", "reflective"},
        {"Result", "result", "reflective"},
        {"Visit", "shuffle", "registered"}}) {
    EXPECT_EQ(Reported(type, use, codec, "rows"), 100) << Report();
    EXPECT_GT(Reported(type, use, codec, "bytes"), 100);
    EXPECT_GT(Reported(type, use, codec, "seconds"), 0);
  }
}

class CacheTest : public JobTest {
 protected:
  static constexpr int64_t kRows = 200'000;  // Over 20 MiB, unless it is compressed.

  // Reads a cache twice, and returns the bytes that it then has on disk.
  int64_t UseCache(CacheLevel level, int64_t memory, int64_t rows = kRows) {
    Context& context = Start({.memory = memory});
    const Dataset<Visit> visits = Visits(context, rows).Cache(level);
    EXPECT_EQ(visits.Count().value(), rows);
    EXPECT_THAT(visits.Collect(), AreTheFirstVisits(rows));
    EXPECT_EQ(context.Counter("made").value(), rows);
    return BytesOnDisk();
  }

  int64_t BytesOnDisk() {
    int64_t bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(Path("scratch"))) {
      if (entry.path().extension() == ".out") bytes += entry.file_size();
    }
    return bytes;
  }

  double CachedBytes() { return Reported("Visit", "cache", "registered", "bytes"); }
};

TEST_F(CacheTest, EveryLevelComputesOnceAndOnlyTheLastUsesTheDisk) {
  constexpr int64_t kPlenty = 1 << 30;
  EXPECT_EQ(UseCache(CacheLevel::kObjects, kPlenty, 20'000), 0);
  EXPECT_EQ(UseCache(CacheLevel::kSerialized, kPlenty, 20'000), 0);
  const double serialized = CachedBytes();
  EXPECT_EQ(UseCache(CacheLevel::kCompressed, kPlenty, 20'000), 0);
  EXPECT_THAT(CachedBytes(), AllOf(testing::Gt(0), testing::Lt(serialized / 4)));
  EXPECT_GE(UseCache(CacheLevel::kDisk, kPlenty, 20'000), serialized);
}

TEST_F(CacheTest, WhatDoesNotFitGoesToDiskAndIsNotComputedAgain) {
  for (const CacheLevel level : {CacheLevel::kObjects, CacheLevel::kSerialized}) {
    const int64_t on_disk = UseCache(level, kLeastMemory);
    EXPECT_GT(CachedBytes(), kLeastMemory);
    EXPECT_GE(on_disk, CachedBytes() - kLeastMemory);
  }
}

TEST_F(CacheTest, CompressedBlocksGoToDiskToo) {
  Context& context = Start({.memory = kLeastMemory});
  const auto noise = [](int64_t row, const Counter& made) {
    made.Add();
    std::mt19937_64 random(row);
    Visit visit = {row, ""};
    while (visit.page.size() < 8000)
      visit.page.append(std::bit_cast<std::array<char, 8>>(random()).data(), 8);
    return visit;
  };
  const auto visits = context.Range(0, 3000, 16).Map(noise, context.Counter("made"));
  const std::vector<Visit> computed = visits.Collect().value();
  EXPECT_EQ(visits.Cache(CacheLevel::kCompressed).Count().value(), 3000);
  EXPECT_TRUE(visits.Collect().value() == computed);
  EXPECT_EQ(context.Counter("made").value(), 2 * 3000);
  EXPECT_GE(BytesOnDisk(), 3000 * 8000 - kLeastMemory);
}

TEST_F(CacheTest, TheLeastRecentlyUsedGoesFirst) {
  OutputStore store(Path(""), 250);
  for (const AttemptId output : {1, 2}) ASSERT_TRUE(store.Hold(output, {.bytes = 100}).ok());
  ASSERT_NE(store.FindHeld(1), nullptr);
  ASSERT_TRUE(store.Hold(3, {.bytes = 100}).ok());
  EXPECT_THAT(Names(), ElementsAre("2.out"));
}

class RecordFilesTest : public JobTest {
 protected:
  static constexpr int64_t kRows = 50'000;

  // Returns the path of the only part.
  std::string WriteOneFile(Options options = {}) {
    const auto visits = Visits(Start(std::move(options)), kRows).Repartition(1);
    EXPECT_EQ(visits.WriteRecords(Path("kept")), absl::OkStatus());
    return Path("kept/" + Names("kept").back());
  }

  absl::StatusOr<std::vector<Visit>> Read(Options options = {}) {
    return Start(std::move(options)).ReadRecords<Visit>(Path("kept")).Collect();
  }
};

TEST_F(RecordFilesTest, ALaterJobReadsOneFileInSeveralSplits) {
  const uintmax_t plain = fs::file_size(WriteOneFile());
  EXPECT_THAT(Read({.registration_required = true}), AreTheFirstVisits(kRows));
  EXPECT_GT(ReportedSum("partitions"), 1);
  EXPECT_LT(fs::file_size(WriteOneFile({.compression = {Compression::Mode::kZstd}})), plain / 4);
  EXPECT_THAT(Read({.codec = CodecChoice::kReflective}), AreTheFirstVisits(kRows));
}

TEST_F(RecordFilesTest, AnEmptyDatasetIsKeptToo) {
  ASSERT_EQ(Visits(Start(), 0).WriteRecords(Path("kept")), absl::OkStatus());
  EXPECT_THAT(Read(), AreTheFirstVisits(0));
}

TEST_F(RecordFilesTest, AStrictJobRefusesReflectiveBlocks) {
  WriteOneFile({.codec = CodecChoice::kReflective});
  EXPECT_THAT(Read(), AreTheFirstVisits(kRows));
  EXPECT_THAT(Read({.registration_required = true}), FailsWith("the reflective codec wrote it"));
}

TEST_F(RecordFilesTest, FieldsAreMatchedByNameAndAnotherTypeIsRefused) {
  const std::string file = WriteOneFile();
  Context& context = Start();
  EXPECT_THAT(context.ReadRecords<LaterVisit>(file).Take(2).value(),
              ElementsAre(FieldsAre("/shop/aisle/0/", std::nullopt, 30),
                          FieldsAre("/shop/aisle/1/p", std::nullopt, 30)));
  EXPECT_THAT(context.ReadRecords<Result>(file).Count(),
              AllOf(FailsWith(file), FailsWith("Result::value was not written")));
  EXPECT_THAT(context.ReadRecords<int64_t>(file).Count(),
              FailsWith("written as struct and is read as int64"));
}

TEST_F(RecordFilesTest, ADamagedFileFailsTheJobAndIsNamed) {
  const std::string file = WriteOneFile();
  const std::string sound = ReadFile(file).value();
  std::string changed = sound;
  changed[changed.size() / 2] ^= 1;
  for (const auto& [content, cause] : {std::pair{changed, "checksum does not match"},
                                       {sound.substr(0, sound.size() / 2), "cut short"},
                                       {"", "not a Weir record file"},
                                       {"user,page\n1,home\n", "not a Weir record file"}}) {
    Put(file, content);
    EXPECT_THAT(Read(), AllOf(FailsWith(file), FailsWith(cause)));
    const Outcome inspected = RunShell("engine/cli/weir inspect " + file);
    EXPECT_EQ(inspected.status, 1);
    EXPECT_THAT(inspected.errors, AllOf(HasSubstr(file), HasSubstr(cause)));
  }
}

TEST_F(RecordFilesTest, InspectPrintsAFolderInOrder) {
  ASSERT_EQ(Visits(Start(), 40).WriteRecords(Path("kept")), absl::OkStatus());
  std::string lines;
  for (int row = 0; row < 40; ++row) {
    absl::StrAppend(&lines, R"({"user":)", row, R"(,"page":")", VisitOf(row).page, "\"}\n");
  }
  const std::string inspect = "engine/cli/weir inspect ";
  EXPECT_THAT(RunShell(inspect + Path("kept")), FieldsAre(0, lines, ""));
  EXPECT_THAT(RunShell(inspect + Path("kept") + " >/dev/full"),
              FieldsAre(1, "", HasSubstr("cannot write")));
  EXPECT_THAT(RunShell(inspect + Path("missing")), FieldsAre(1, "", HasSubstr("missing")));
  EXPECT_THAT(RunShell(inspect), FieldsAre(2, "", HasSubstr("Usage")));
}

TEST_F(RecordFilesTest, InspectEndsQuietlyWhenItsReaderLeaves) {
  EXPECT_THAT(RunShell("trap '' PIPE; engine/cli/weir inspect " + WriteOneFile() + " | head -1"),
              FieldsAre(0, "{\"user\":0,\"page\":\"/shop/aisle/0/\"}\n", ""));
}

}  // namespace
}  // namespace weir

int main(int argc, char** argv) {
  weir::RunExecutorIfAsked();
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
