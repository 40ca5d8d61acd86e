// Records become a table, SQL ranks the stores, and its rows become records again.
//
// Usage: sql_sales ROWS [OUTPUT.parquet]

#include <weir/sql.h>

#include <cstdint>
#include <iostream>
#include <string>

#include "absl/strings/numbers.h"
#include "examples/sales.h"

struct StoreTotal {
  std::string store;
  int64_t sales;
  int64_t cents;
};
WEIR_REGISTER(StoreTotal);

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  int64_t rows = 0;
  if (args.empty() || args.size() > 2 || !absl::SimpleAtoi(args[0], &rows) ||
      rows < kSalesPerUser) {
    return weir::UsageError("give the number of sales, at least 10, and perhaps a file to write");
  }
  const weir::Table totals = weir::Sql(context,
                                       "SELECT store, count(*) AS sales, sum(cents) AS cents "
                                       "FROM sales GROUP BY store",
                                       {{"sales", weir::ToTable(MakeSales(context, rows))}})
                                 .Cache();
  if (args.size() == 2) WEIR_RETURN_IF_ERROR(totals.Write(args[1]).status());

  const weir::Table best =
      weir::Sql(context, "FROM totals ORDER BY cents DESC, store LIMIT 3", {{"totals", totals}});
  WEIR_ASSIGN_OR_RETURN(const auto stores, best.ToDataset<StoreTotal>().Collect());
  for (const StoreTotal& total : stores) {
    std::cout << total.store << "\t" << total.sales << "\t" << total.cents << "\n";
  }
  return absl::OkStatus();
}

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
