// Cap'n Proto structs as records. Shuffles made-up readings into order, caches them, and prints the
// first three and the sum of all samples: capnp_readings ROWS
//
// No reading is ever decoded: Read() looks at its bytes where they lie in a shuffle or cache block.

#include <weir/weir.h>

#include "absl/strings/str_format.h"
#include "examples/made_up.h"
#include "examples/reading.capnp.h"
#include "serde/capnp.h"

using Record = weir::serde::CapnpRecord<Reading>;

Record MakeReading(int64_t row) {
  return Record::Build([&](Reading::Builder reading) {
    reading.setSensor(row % 1000);
    reading.setSite(absl::StrCat("site-", row % 7));
    auto samples = reading.initSamples(8);
    for (unsigned i = 0; i < samples.size(); ++i) samples.set(i, (row + i) % 100);
  });
}

int64_t SumOfSamples(const Record& record) {
  const auto reading = record.Read();
  int64_t sum = 0;
  for (const int32_t sample : reading->getSamples()) sum += sample;
  return sum;
}

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  WEIR_ASSIGN_OR_RETURN(const int64_t rows, InputSize(args, "ROWS"));
  const auto readings = context.Range(rows)
                            .Map(weir::fn<MakeReading>)
                            .SortBy([](const Record& record) { return record.Read()->getSensor(); })
                            .Cache();
  WEIR_ASSIGN_OR_RETURN(const int64_t sum,
                        readings.Map(weir::fn<SumOfSamples>).Reduce(std::plus<>()));
  WEIR_ASSIGN_OR_RETURN(const std::vector<Record> first, readings.Take(3));
  for (const Record& record : first) {
    const auto reading = record.Read();
    absl::PrintF("sensor %d at %s\n", reading->getSensor(), reading->getSite().cStr());
  }
  absl::PrintF("sum %d\n", sum);
  return absl::OkStatus();
}

int main(int argc, char** argv) {
  return weir::Main(argc, argv, Run, {.registration_required = true});
}
