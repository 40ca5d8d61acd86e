// Joins sales with their users, and prints the sum of cents times region: join ROWS

#include <weir/weir.h>

#include "absl/strings/str_format.h"
#include "examples/sales.h"

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  WEIR_ASSIGN_OR_RETURN(const int64_t rows, InputSize(args, "ROWS"));
  const auto sales = MakeSales(context, rows).KeyBy(weir::fn<&Sale::user>);
  const auto users =
      context.Range(rows / kSalesPerUser).Map(weir::fn<MakeUser>).KeyBy(weir::fn<&User::user>);
  const auto weighted = sales.Join(users).Map([](const auto& joined) {
    const auto& [sale, user] = joined.second;
    return sale.cents * user.region;
  });
  WEIR_ASSIGN_OR_RETURN(const int64_t sum, weighted.Reduce(std::plus<>()));
  absl::PrintF("%d\n", sum);
  return absl::OkStatus();
}

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
