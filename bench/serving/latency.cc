// Times calls of pipeline.yaml, each with one of its orders: latency FOLDER CALLS.

#include <unistd.h>
#include <weir/pipeline.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "arrow/array/array_base.h"
#include "arrow/table.h"
#include "serde/status.h"

namespace {

int64_t ResidentBytes() {
  int64_t mapped = 0;
  int64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * getpagesize();
}

absl::Status Measure(const std::string& folder, int64_t calls) {
  WEIR_ASSIGN_OR_RETURN(const auto context, weir::Context::Create({.in_memory = true}));
  WEIR_ASSIGN_OR_RETURN(const auto pipeline, weir::Pipeline::Load(folder + "/pipeline.yaml"));
  WEIR_ASSIGN_OR_RETURN(const auto service, pipeline.Serve(*context));
  WEIR_ASSIGN_OR_RETURN(
      const auto orders,
      weir::ReadFiles(*context, {.patterns = {folder + "/orders.parquet"}}).Collect());
  for (int64_t row = 0; row < orders->num_rows(); ++row) {
    WEIR_RETURN_IF_ERROR(service.Call({orders->Slice(row, 1)}).status());
  }

  std::vector<float> microseconds(calls, 1);
  const int64_t warm_bytes = ResidentBytes();
  int64_t total = 0;
  for (int64_t call = 0; call < calls; ++call) {
    const auto order = orders->Slice(call % orders->num_rows(), 1);
    const auto start = std::chrono::steady_clock::now();
    WEIR_ASSIGN_OR_RETURN(const auto answer, service.Call({order}));
    microseconds[call] =
        std::chrono::duration<float, std::micro>(std::chrono::steady_clock::now() - start).count();
    total += *answer[0]->column(0)->chunk(0)->data()->GetValues<int64_t>(1);
  }
  const int64_t grown_bytes = ResidentBytes() - warm_bytes;
  std::ranges::sort(microseconds);
  absl::PrintF("{\"median_us\": %.1f, \"p99_us\": %.1f, \"grown_bytes\": %d, \"total\": %d}\n",
               microseconds[calls / 2], microseconds[calls * 99 / 100], grown_bytes, total);
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  int64_t calls = 0;
  if (argc != 3 || !absl::SimpleAtoi(argv[2], &calls) || calls < 1) {
    absl::FPrintF(stderr, "usage: latency FOLDER CALLS\n");
    return 2;
  }
  const absl::Status status = Measure(argv[1], calls);
  if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.message());
  return status.ok() ? 0 : 1;
}
