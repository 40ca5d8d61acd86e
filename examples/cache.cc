// Caches sales in serialized form and scans them five times: cache ROWS

#include <weir/weir.h>

#include "absl/strings/str_format.h"
#include "examples/sales.h"

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  WEIR_ASSIGN_OR_RETURN(const int64_t rows, InputSize(args, "ROWS"));
  const auto sales = MakeSales(context, rows).Cache();
  for (int32_t scan = 0; scan < 5; ++scan) {
    const auto values =
        sales.Filter([](const Sale& sale, int32_t rest) { return sale.item % 5 == rest; }, scan)
            .Map([](const Sale& sale) -> int64_t { return sale.cents + std::ssize(sale.store); });
    WEIR_ASSIGN_OR_RETURN(const int64_t sum, values.Reduce(std::plus<>()));
    absl::PrintF("%d\n", sum);
  }
  return absl::OkStatus();
}

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
