// Registered protobuf messages as records. Prints the largest made-up order of each customer:
// protobuf_orders ROWS

#include <weir/weir.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "examples/made_up.h"
#include "examples/order.pb.h"
#include "serde/protobuf.h"

// This covers the messages inside an Order too.
WEIR_REGISTER(shop::Order);

shop::Order MakeOrder(int64_t row) {
  shop::Order order;
  order.set_id(row);
  order.set_customer(absl::StrCat("customer-", row % 3));
  for (int32_t item = 0; item <= row % 4; ++item) {
    shop::Order::Line& line = *order.add_lines();
    line.set_item(item);
    line.set_cents(row + item);
  }
  return order;
}

int64_t Total(const shop::Order& order) {
  int64_t cents = 0;
  for (const shop::Order::Line& line : order.lines()) cents += line.cents();
  return cents;
}

void KeepLarger(shop::Order& kept, const shop::Order& other) {
  if (Total(other) > Total(kept)) kept = other;
}

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  WEIR_ASSIGN_OR_RETURN(const int64_t rows, InputSize(args, "ROWS"));
  WEIR_ASSIGN_OR_RETURN(auto largest,
                        context.Range(rows)
                            .Map(weir::fn<MakeOrder>)
                            .KeyBy([](const shop::Order& order) { return order.customer(); })
                            .ReduceByKey(weir::fn<KeepLarger>)
                            .Collect());
  std::ranges::sort(largest, {}, &std::pair<std::string, shop::Order>::first);
  for (const auto& [customer, order] : largest) {
    absl::PrintF("%s: order %d, %d cents\n", customer, order.id(), Total(order));
  }
  return absl::OkStatus();
}

int main(int argc, char** argv) {
  return weir::Main(argc, argv, Run, {.registration_required = true});
}
