#include "serde/protobuf.h"

#include "gmock/gmock.h"
#include "google/protobuf/text_format.h"
#include "google/protobuf/util/message_differencer.h"
#include "gtest/gtest.h"
#include "tests/serde/blocks.h"
#include "tests/serde/order.pb.h"

WEIR_REGISTER(weir::test::Order);
// One type, as two versions of a program declare it.
WEIR_REGISTER_AS("Old", weir::test::OldOrder);
WEIR_REGISTER_AS("Old", weir::test::RenumberedOrder);

namespace weir::serde::test {
namespace {

using ::google::protobuf::util::MessageDifferencer;
using ::weir::test::OldOrder;
using ::weir::test::Order;

Order Parse(std::string_view text) {
  Order order;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &order));
  return order;
}

Order FullOrder() {
  return Parse(R"pb(id: -3
                    discount: 0
                    state: PAID
                    token: "\000\377"
                    lines { item: "tea" count: 2 }
                    lines {}
                    flags: [ true, false ]
                    prices { key: "b" value: 2 }
                    prices { key: "a" value: 0 }
                    parent { account: "ann" })pb");
}

TEST(ProtobufTest, MessagesOverwriteUsedOnesUnderBothCodecs) {
  for (const CodecOptions options : {kStrict, kReflective}) {
    std::vector<std::pair<int, Order>> orders(600);
    for (size_t i = 0; i < orders.size(); i += 3) orders[i] = {i, FullOrder()};
    std::vector<std::pair<int, Order>> decoded(600, {1, FullOrder()});
    ASSERT_EQ(DecodeValue(EncodeValue(orders, options), decoded, options), absl::OkStatus());
    for (size_t i = 0; i < orders.size(); ++i) {
      ASSERT_TRUE(MessageDifferencer::Equals(decoded[i].second, orders[i].second)) << i;
    }
    EXPECT_TRUE(EncodeValue(decoded, options) == EncodeValue(orders, options));
  }
}

TEST(ProtobufTest, OnlyAnUndescribedBlockHoldsProtobufsOwnBytes) {
  const std::string line = FullOrder().lines(0).SerializeAsString();
  EXPECT_TRUE(EncodeValue(FullOrder()).contains(line));
  const std::string described = EncodeValue(FullOrder(), {.always_describe = true});
  EXPECT_FALSE(described.contains(line));
  EXPECT_TRUE(MessageDifferencer::Equals(Decode<Order>(described, kStrict)->at(0), FullOrder()));
}

TEST(ProtobufTest, TheRegisteredCodecRefusesOtherFieldNumbers) {
  const std::string bytes = EncodeValue(OldOrder());
  EXPECT_TRUE(Decode<OldOrder>(bytes).ok());
  EXPECT_THAT(Decode<weir::test::RenumberedOrder>(bytes),
              Fails(absl::StatusCode::kFailedPrecondition, "written with other fields"));
}

TEST(ProtobufTest, MapsEncodeAlikeWhateverTheirHistory) {
  Order up, down;
  for (int i = 0; i < 50; ++i) {
    (*up.mutable_prices())[std::to_string(i)] = i;
    (*down.mutable_prices())[std::to_string(49 - i)] = 49 - i;
  }
  EXPECT_EQ(EncodeValue(up), EncodeValue(down));
  EXPECT_EQ(EncodeValue(up, kReflective), EncodeValue(down, kReflective));
}

TEST(ProtobufTest, UnknownFieldsAreKept) {
  OldOrder old;
  ASSERT_TRUE(old.ParseFromString(FullOrder().SerializeAsString()));
  for (const CodecOptions options : {kStrict, kReflective}) {
    Order order;
    ASSERT_TRUE(order.ParseFromString(
        Decode<OldOrder>(EncodeValue(old, options))->at(0).SerializeAsString()));
    EXPECT_TRUE(MessageDifferencer::Equals(order, FullOrder()));
  }
}

TEST(ProtobufTest, FieldsHaveNamesThatOtherTypesCanMatch) {
  EXPECT_EQ(Json(FullOrder().lines(0)), R"j({"item":"tea","count":2,"(unknown)":null})j");
  struct Line {
    uint32_t count;
  };
  struct Summary {
    std::vector<Line> lines;
  };
  const std::string bytes = EncodeValue(FullOrder(), kReflective);
  EXPECT_EQ(Json(Decode<Summary>(bytes)->at(0)), R"({"lines":[{"count":2},{"count":0}]})");
  const auto old = Decode<OldOrder>(bytes).value();
  EXPECT_EQ(old[0].id(), -3);
  EXPECT_EQ(Decode<Order>(EncodeValue(old[0], kReflective))->at(0).id(), -3);
}

TEST(ProtobufTest, RegistrationCoversNestedMessages) {
  EXPECT_EQ(CodecFor(Describe<Order>(), {}), Codec::kRegistered);
  EXPECT_THAT(
      RequireRegistered({{&Describe<Order::Line>(), "the cache"}}),
      Fails(absl::StatusCode::kFailedPrecondition, "WEIR_REGISTER(weir::test::Order_Line);"));
}

}  // namespace
}  // namespace weir::serde::test
