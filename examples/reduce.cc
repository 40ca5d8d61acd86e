// Finds the count, sum and maximum of each user's sales, and prints their totals: reduce ROWS

#include <weir/weir.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_format.h"
#include "examples/sales.h"

struct Spending {
  int64_t count;
  int64_t cents;
  int64_t most;
};
WEIR_REGISTER(Spending);

Spending Combine(const Spending& a, const Spending& b) {
  return {a.count + b.count, a.cents + b.cents, std::max(a.most, b.most)};
}

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  WEIR_ASSIGN_OR_RETURN(const int64_t rows, InputSize(args, "ROWS"));
  const auto by_user =
      MakeSales(context, rows)
          .Map([](const Sale& s) { return std::pair(s.user, Spending{1, s.cents, s.cents}); })
          .ReduceByKey(weir::fn<Combine>);

  using Totals = std::array<int64_t, 4>;
  const auto totals = by_user.Map([](const auto& user) {
    return Totals{1, user.second.count, user.second.cents, user.second.most};
  });
  WEIR_ASSIGN_OR_RETURN(const Totals sum, totals.Reduce([](Totals& a, const Totals& b) {
    for (size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  }));
  absl::PrintF("%d %d %d %d\n", sum[0], sum[1], sum[2], sum[3]);
  return absl::OkStatus();
}

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
