#include "serde/codec.h"

#include <flat_map>
#include <limits>
#include <list>
#include <unordered_set>

#include "absl/container/inlined_vector.h"
#include "absl/strings/escaping.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/serde/blocks.h"
#include "tests/serde/random_values.h"
#include "tests/serde/records.h"

namespace weir::serde::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using enum absl::StatusCode;

class CodecTest : public testing::TestWithParam<Codec> {
 protected:
  CodecOptions options() const { return {.codec = GetParam()}; }

  template <class T>
  void ExpectRoundTrip(const std::vector<T>& records) {
    const std::string bytes = Encode(records, options());
    EXPECT_EQ(bytes.size() % 8, 0);
    const auto decoded = Decode<T>(bytes, options());
    ASSERT_TRUE(decoded.ok()) << decoded.status();
    EXPECT_TRUE(*decoded == records) << Describe<T>().name;
  }
};

INSTANTIATE_TEST_SUITE_P(, CodecTest, testing::Values(Codec::kRegistered, Codec::kReflective));

TEST_P(CodecTest, RandomRecordsOverwriteUsedObjectsAndEncodeAlikeAgain) {
  std::vector<Everything> decoded;
  for (uint64_t seed = 0; seed < 40; ++seed) {
    RandomValues random(seed);
    const size_t sizes[] = {0, 1, 2, 30, 255, 256, 257, 520};
    const auto records = random.Many<Everything>(sizes[seed % 8]);
    const std::string bytes = Encode(records, options());
    std::string_view rest = bytes;
    const Block block = ConsumeBlock(rest).value();
    EXPECT_EQ(block.codec, GetParam());
    decoded.resize(block.rows);
    ASSERT_EQ(DecodeBlock(block, options(), absl::MakeSpan(decoded)), absl::OkStatus());
    ASSERT_TRUE(decoded == records) << "seed " << seed;
    ASSERT_TRUE(Encode(decoded, options()) == bytes) << "seed " << seed;
  }
}

TEST_P(CodecTest, IntegersOfEveryWidthAndAtTheirLimitsSurvive) {
  using Limits = std::numeric_limits<int64_t>;
  ExpectRoundTrip<int64_t>({Limits::min(), Limits::max(), 0, -1});
  ExpectRoundTrip<int64_t>({Limits::min()});
  ExpectRoundTrip<uint64_t>({~uint64_t{0}, 0});
  ExpectRoundTrip<int8_t>({-128, 127});
  for (int bits = 0; bits < 63; ++bits) {
    ExpectRoundTrip<int64_t>({-5, (int64_t{1} << bits) - 6, (int64_t{1} << bits) - 5});
  }
}

TEST_P(CodecTest, OneOutlierSurvivesWhereverItLies) {
  for (size_t at = 0; at < 40; ++at) {
    for (const size_t size : {0, 16, 17, 33, 64, 65, 300}) {
      std::vector<std::tuple<int64_t, std::string, std::string>> records;
      for (size_t i = 0; i < 40; ++i) records.emplace_back(7, "same", std::string(i % 3, 'v'));
      std::string text;
      while (text.size() < size) text.push_back(static_cast<char>(text.size()));
      records[at] = {size << 30, text, text};
      ExpectRoundTrip(records);
    }
  }
}

TEST_P(CodecTest, FloatsKeepTheirBits) {
  const std::vector<double> values = {-0.0, std::bit_cast<double>(0xfff8000000000123)};
  const auto decoded = Decode<double>(Encode(values, options())).value();
  EXPECT_EQ(std::bit_cast<uint64_t>(decoded[0]), uint64_t{1} << 63);
  EXPECT_EQ(std::bit_cast<uint64_t>(decoded[1]), 0xfff8000000000123);
}

TEST_P(CodecTest, EmptyAndUnusualTypesSurvive) {
  struct Local {
    int x;
    int pair[2];
    bool operator==(const Local&) const = default;
  };
  ExpectRoundTrip<Local>({{1, {2, 3}}, {4, {5, 6}}});
  ExpectRoundTrip(std::vector<Nothing>(1000));
  ExpectRoundTrip(std::vector<std::tuple<>>(3));
  ExpectRoundTrip(std::vector<std::array<int, 0>>(3));
  ExpectRoundTrip<std::vector<std::monostate>>({std::vector<std::monostate>(100'000)});
  ExpectRoundTrip<std::list<std::u16string>>({{u"wide", u""}});
  ExpectRoundTrip<absl::InlinedVector<bool, 2>>({{true}, {false, true, true}});
  ExpectRoundTrip<std::flat_map<int, std::string>>({{{2, "b"}, {1, "a"}}, {}});
  ExpectRoundTrip<Descending<int>>({{4}});
  ExpectRoundTrip<absl::Duration>(
      {absl::InfiniteDuration(), -absl::InfiniteDuration(), absl::Nanoseconds(-0.25),
       absl::Seconds(std::numeric_limits<int64_t>::min()),
       absl::Seconds(std::numeric_limits<int64_t>::max()) + absl::Milliseconds(999)});
}

TEST_P(CodecTest, GatheringEqualsCopyingFirstAndBlocksCanBeJoined) {
  RandomValues random(1);
  const auto sales = random.Many<Sale>(100);
  std::vector<uint32_t> rows;
  std::vector<Sale> copied;
  for (int i = 0; i < 700; ++i) copied.push_back(sales[rows.emplace_back(random.Below(100))]);
  ByteBuffer bytes;
  EncodeBlock(sales.data(), rows, options(), bytes);
  EncodeBlock<Sale>(sales, options(), bytes);
  std::string_view rest = bytes.view();
  EXPECT_EQ(ConsumeBlock(rest)->bytes, Encode(copied, options()));
  EXPECT_EQ(ConsumeBlock(rest)->bytes, Encode(sales, options()));
  EXPECT_TRUE(rest.empty());
}

TEST_P(CodecTest, ViewsShareTheBytesOfStringsAndPointIntoAnUnalignedBlock) {
  std::vector<std::pair<std::string, int>> strings;
  for (int size = 0; size < 40; ++size) strings.emplace_back(std::string(size, 'a' + size), size);
  const std::vector<std::pair<std::string_view, int>> views(strings.begin(), strings.end());
  const std::string bytes = "x" + Encode(strings, options());
  EXPECT_EQ(bytes.substr(1), Encode(views, options()));
  const auto decoded =
      Decode<std::pair<std::string_view, int>>(std::string_view(bytes).substr(1)).value();
  EXPECT_EQ(decoded, views);
  EXPECT_EQ(decoded[1].first.data(), &bytes[bytes.find("bccddd")]);
}

TEST_P(CodecTest, UnorderedContainersEncodeAlikeWhateverTheirHistory) {
  std::pair<std::unordered_set<int64_t>, absl::flat_hash_map<std::pair<int, int>, int>> up, down;
  down.first.reserve(1000);
  for (int i = 0; i < 50; ++i) {
    up.first.insert(i * 977);
    down.first.insert((49 - i) * 977);
    up.second[{i % 7, i}] = i;
    down.second[{(49 - i) % 7, 49 - i}] = 49 - i;
  }
  EXPECT_EQ(EncodeValue(up, options()), EncodeValue(down, options()));
}

TEST_P(CodecTest, NestingStopsAtTheLimitAndLeavesTheBufferAsItWas) {
  std::vector<Link> chain(1);
  Link* last = chain.data();
  for (int i = 0; i < kMaxDepth; ++i) last = (last->next = std::make_unique<Link>()).get();
  ExpectRoundTrip(chain);
  last->next = std::make_unique<Link>();
  ByteBuffer bytes;
  bytes.Append("earlier.");
  EXPECT_THAT([&] { EncodeBlock<Link>(chain, options(), bytes); },
              ThrowsMessage<std::length_error>(HasSubstr("more than 100 levels")));
  EXPECT_EQ(bytes.view(), "earlier.");
}

TEST_P(CodecTest, AnOversizedBlockNamesTheLimit) {
  const std::string text(16 << 20, 'x');
  const std::vector<std::string_view> views(128, text);
  EXPECT_THAT([&] { Encode(views, options()); },
              ThrowsMessage<std::length_error>(HasSubstr("2 GiB")));
}

TEST_P(CodecTest, ACustomCodecCanFailInBothDirections) {
  EXPECT_THAT([&] { EncodeValue(Shared("unwritable"), options()); },
              ThrowsMessage<std::runtime_error>(HasSubstr("cannot be written")));
  EXPECT_THAT(Decode<Shared>(EncodeValue(Shared("unreadable"), options())),
              Fails(kInvalidArgument, "Shared: this text cannot be read"));
}

TEST(DescribeTest, NamesTypesAsAUserWritesThem) {
  EXPECT_EQ((Describe<std::pair<int64_t, std::vector<Tree>>>().name),
            "std::pair<int64_t, std::vector<weir::serde::test::Tree>>");
  EXPECT_EQ((Describe<absl::flat_hash_map<std::string, std::array<uint8_t, 3>>>().name),
            "absl::flat_hash_map<std::string, std::array<uint8_t, 3>>");
  EXPECT_EQ(Describe<Link>().fields[1].type->name, "std::unique_ptr<weir::serde::test::Link>");
}

TEST(FootprintTest, CountsWhatLiesOutsideTheObject) {
  static_assert(!kHasHeap<std::pair<int, std::optional<absl::Time>>> && kHasHeap<Tree>);
  EXPECT_EQ(HeapBytes(Sale{.store = "short"}), 0);
  EXPECT_EQ(HeapBytes(Sale{.store = std::string(100, 'x')}), 116);
  EXPECT_EQ(HeapBytes(Shared(std::string(100, 'x'))), 116);
  EXPECT_EQ(HeapBytes(std::string_view("abc")), 3);
  Tree tree{.children = {Tree(), Tree{.children = {Tree()}}}};
  tree.children.reserve(100);
  EXPECT_EQ(HeapBytes(tree), 3 * sizeof(Tree) + 2 * 16);
  EXPECT_GT(HeapBytes(RandomValues(1).Make<Everything>()), 0);
}

TEST(FootprintTest, RepointsEveryView) {
  static_assert(!kHasViews<Everything>);
  struct Views {
    std::optional<std::string_view> one;
    std::map<std::string_view, std::variant<int, std::string_view>> more;
  };
  std::string text = "abc";
  const std::string_view all = text;
  Views views = {all.substr(0, 1), {{all.substr(1, 1), all.substr(2)}}};
  std::deque<std::string> arena;
  ForEachView(views, [&](std::string_view& view) { view = arena.emplace_back(view); });
  text.assign("xyz");
  EXPECT_EQ(Json(views), R"({"one":"a","more":{"b":"c"}})");
}

TEST(JsonTest, PrintsEveryKind) {
  Everything value{.flag = true,
                   .integers = {-1, 255, -2, 3, -4, 5, -6, ~uint64_t{0}},
                   .floats = {0.1F, -std::numeric_limits<double>::infinity()},
                   .colour = Colour::kRed,
                   .text = "\"é\\\n\1\xff",
                   .bytes = {std::byte{1}, std::byte{2}},
                   .bits = {true, false},
                   .matrix = {{1.5}, {}},
                   .choice = "two",
                   .ordered = {{"k", 7}},
                   .hashed = {{1, "one"}},
                   .instant = absl::FromUnixSeconds(9),
                   .tree = {1, {{2, {}}}},
                   .account = Account(8, "ann"),
                   .shared = Shared("s")};
  EXPECT_EQ(Json(value),
            R"({"flag":true,"integers":[-1,255,-2,3,-4,5,-6,18446744073709551615],)"
            R"("floats":[0.1,"-Infinity"],"colour":-1,"text":"\"é\\\n\u0001\u00ff","bytes":"AQI=",)"
            R"("bits":[true,false],"sales":[{"user":0,"item":0,"cents":0,"store":""},)"
            R"({"user":0,"item":0,"cents":0,"store":""}],"matrix":[[1.5],[]],"note":null,)"
            R"("choice":"two","queue":[],"ordered":{"k":7},"repeated":[],"hashed":[[1,"one"]],)"
            R"("flat":{},"btree":[],"when":0,"instant":[9,0],)"
            R"("tree":{"value":1,"children":[{"value":2,"children":[]}]},)"
            R"("chain":{"name":"","next":null},)"
            R"("account":{"Entity":{"id_":8},"owner_":"ann","pin_":[1,2]},"shared":"s"})");
  EXPECT_THAT(Json(Shared("unwritable")), HasSubstr("cannot be written"));
}

}  // namespace
}  // namespace weir::serde::test
