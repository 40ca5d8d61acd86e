// Cap'n Proto structs and protobuf messages in jobs.

#include <optional>
#include <tuple>

#include "examples/order.pb.h"
#include "examples/reading.capnp.h"
#include "serde/capnp.h"
#include "serde/protobuf.h"
#include "tests/cluster/test_cluster.h"
#include "tests/engine/serialization/job_test.h"

WEIR_REGISTER(shop::Order);

namespace weir {
namespace {

using ::testing::FieldsAre;
using Both = std::pair<serde::CapnpRecord<Reading>, shop::Order>;
using Keyed = std::pair<int64_t, Both>;

// Each record is large, and nearly all have one key, whose group outgrows a task's memory.
constexpr int64_t kRows = 12'000;
int64_t KeyOf(int64_t row) { return row < 10 ? row : 10; }
std::string TextOf(int64_t row) { return absl::StrCat(row, std::string(500 + row % 500, 'x')); }

Keyed MakeRecord(int64_t row) {
  shop::Order order;
  order.set_id(row);
  order.set_customer(TextOf(row));
  order.add_lines()->set_cents(-row);
  const auto fill = [&](Reading::Builder reading) {
    reading.setSensor(row);
    reading.setSite(TextOf(row));
  };
  return {KeyOf(row), {serde::CapnpRecord<Reading>::Build(fill), order}};
}

// Returns the row that `record` was made from, or -1 if it has changed.
int64_t RowOf(const Both& record) {
  const auto reading = record.first.Read();
  const shop::Order& order = record.second;
  const int64_t row = order.id();
  const bool intact = order.customer() == TextOf(row) && order.lines(0).cents() == -row &&
                      reading->getSensor() == row && reading->getSite().cStr() == TextOf(row);
  return intact ? row : -1;
}

int64_t SumOfRows(int64_t /*key*/, Group<Both>& records) {
  int64_t sum = 0;
  for (const Both& record : records) sum += RowOf(record);
  return sum;
}

class LibraryRecordsTest : public JobTest,
                           public testing::WithParamInterface<std::tuple<int, CodecChoice>> {};

INSTANTIATE_TEST_SUITE_P(, LibraryRecordsTest,
                         testing::Combine(testing::Values(0, 2),
                                          testing::Values(CodecChoice::kRegistered,
                                                          CodecChoice::kReflective)));

TEST_P(LibraryRecordsTest, SurviveCacheShuffleSpillFilesAndCollect) {
  const auto [workers, codec] = GetParam();
  const TestCluster cluster({.workers = workers, .slots = 1, .memory = "16MiB"});
  Options options = workers > 0 ? cluster.JobOptions() : Options{.memory = kLeastMemory};
  options.codec = codec;
  options.registration_required = codec == CodecChoice::kRegistered;
  Context& context = Start(options);
  std::vector<std::pair<int64_t, int64_t>> sums(11);
  for (int64_t row = 0; row < kRows; ++row) {
    sums[KeyOf(row)] = {KeyOf(row), sums[KeyOf(row)].second + row};
  }

  for (const CacheLevel level : {CacheLevel::kObjects, CacheLevel::kCompressed}) {
    const auto records = context.Range(kRows).Map(fn<MakeRecord>).Cache(level);
    EXPECT_THAT(records.GroupByKey(fn<SumOfRows>).Collect().value(),
                testing::UnorderedElementsAreArray(sums));
    ASSERT_EQ(records.WriteRecords(Path("kept")), absl::OkStatus());
    const auto collected = context.ReadRecords<Keyed>(Path("kept")).Collect().value();
    ASSERT_EQ(collected.size(), kRows);
    for (int64_t row = 0; row < kRows; ++row) ASSERT_EQ(RowOf(collected[row].second), row);
  }
  EXPECT_GT(ReportedSum("bytes_spilled"), 0);
  EXPECT_GT(Reported(serde::Describe<Keyed>().name, "shuffle",
                     codec == CodecChoice::kRegistered ? "registered" : "reflective", "bytes"),
            0);
  End();
  EXPECT_EQ(cluster.AwaitClean(), absl::OkStatus());
}

TEST(LibraryRecordsExamplesTest, PrintTheRightAnswers) {
  // Rows 0, 1000 and 2000 are from sensor 0. Each of the 8 samples takes 0 to 99 thirty times.
  EXPECT_THAT(RunShell("examples/capnp_readings 3000"),
              FieldsAre(0,
                        absl::StrCat("sensor 0 at site-0\nsensor 0 at site-6\nsensor 0 at site-5\n",
                                     "sum ", 8 * 30 * 4950, "\n"),
                        ""));
  // Each customer's last order of four lines, which cost 4 * id + 6.
  EXPECT_THAT(RunShell("examples/protobuf_orders 1000"),
              FieldsAre(0,
                        "customer-0: order 999, 4002 cents\ncustomer-1: order 991, 3970 cents\n"
                        "customer-2: order 995, 3986 cents\n",
                        ""));
}

}  // namespace
}  // namespace weir
