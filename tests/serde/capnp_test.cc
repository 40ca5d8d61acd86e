#include "serde/capnp.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/serde/blocks.h"
#include "tests/serde/reading.capnp.h"

namespace weir::serde::test {
namespace {

using ::weir::test::Reading;
using Record = CapnpRecord<Reading>;
using enum absl::StatusCode;

Record MakeReading(int i) {
  return Record::Build([&](Reading::Builder reading) {
    reading.setSensor("sensor-" + std::to_string(i));
    reading.setValue(i);
    reading.initHistory(i + 1).set(i, 0.5);
  });
}

TEST(CapnpTest, RecordsAreReadInsideTheirBlock) {
  std::vector<std::pair<std::string, Record>> records;
  for (int i = 0; i < 300; ++i) records.emplace_back(std::string(i % 5, 'k'), MakeReading(i));
  for (const CodecOptions options : {kStrict, kReflective}) {
    const std::string bytes = Encode(records, options);
    const auto decoded = Decode<std::pair<std::string, Record>>(bytes, options).value();
    EXPECT_TRUE(decoded == records);
    const auto last = decoded.back().second.Read();
    EXPECT_EQ(last->getValue(), 299);
    EXPECT_EQ(last->getHistory()[299], 0.5);
    EXPECT_EQ(last->getSensor().cStr(), &bytes[bytes.find("sensor-299")]);
  }
}

TEST(CapnpTest, EqualStructsHaveEqualBytes) {
  const Record rewritten = Record::Build([](Reading::Builder reading) {
    reading.initHistory(1).set(0, 0.5);
    reading.setSensor("a first name that leaves a hole behind");
    reading.setSensor("sensor-0");
    reading.setValue(0);
  });
  EXPECT_TRUE(rewritten == MakeReading(0));
  EXPECT_TRUE(Record() == Record::Build([](Reading::Builder) {}));
  EXPECT_EQ(Record().Read()->getValue(), 7);
}

TEST(CapnpTest, ARecordIsAViewThatCanBeMoved) {
  static_assert(kHasViews<std::optional<Record>>);
  Record record = MakeReading(3);
  std::string arena;
  ForEachView(record, [&](std::string_view& view) { view = arena.assign(view); });
  EXPECT_EQ(record.bytes().data(), arena.data());
  EXPECT_EQ(HeapBytes(record), arena.size());
  EXPECT_EQ(record.Read()->getValue(), 3);
}

TEST(CapnpTest, AnotherStructAnUnalignedBlockAndABadPointerAreErrors) {
  std::string bytes = EncodeValue(MakeReading(1), kReflective);
  EXPECT_THAT(Decode<CapnpRecord<weir::test::Alarm>>(bytes), Fails(kFailedPrecondition, "Cap'n"));
  EXPECT_THAT(Decode<Record>(std::string_view("x" + bytes).substr(1)),
              Fails(kInvalidArgument, "8-aligned"));
  const Record record = Decode<Record>(bytes)->at(0);
  bytes[record.bytes().data() - bytes.data() + 2] = 0x7f;
  EXPECT_THROW(record.Read(), std::exception);
}

}  // namespace
}  // namespace weir::serde::test
