// A job with something of everything that the page shows:
//   exhibit skew|throw|crash|tasks|jobs NUMBER [TEXT]

#include <weir/weir.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"

namespace {

using Row = std::pair<std::string, int64_t>;

// Half of the rows have the key `hot`, an eighth "warm", and each other row a key of its own.
Row Skewed(int64_t number, const std::string& hot, weir::Counter& rows) {
  rows.Add();
  return {number % 2 == 0 ? hot : (number % 8 == 1 ? "warm" : absl::StrCat("k", number)), number};
}

int64_t CountGroup(const std::string& /*key*/, weir::Group<int64_t>& values) {
  int64_t count = 0;
  for ([[maybe_unused]] const int64_t value : values) ++count;
  return count;
}

// Logs `lines` lines and then `text`, before it fails on the first record.
bool Fail(int64_t number, bool crash, int64_t lines, const std::string& text) {
  if (number != 0) return true;
  for (int64_t line = 0; line < lines; ++line) absl::FPrintF(stderr, "line %d\n", line);
  absl::FPrintF(stderr, "last words: %s\n", text);
  if (crash) std::abort();
  throw std::runtime_error(text);
}

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  int64_t number = 0;
  if (args.size() < 2 || !absl::SimpleAtoi(args[1], &number)) return weir::UsageError("see above");
  const std::string& mode = args[0];
  const std::string text = args.size() > 2 ? args[2] : "hot";
  if (mode == "skew") {
    auto rows = context.Range(number).Map(weir::fn<Skewed>, text, context.Counter(text));
    rows.Cache();
    return rows.GroupByKey(weir::fn<CountGroup>).Count().status();
  }
  if (mode == "tasks") return context.Range(0, number, number).WriteRecords(text);
  if (mode == "jobs") {
    for (int64_t job = 0; job < number; ++job) {
      WEIR_RETURN_IF_ERROR(context.Range(0, 1, 1).Count().status());
    }
    return absl::OkStatus();
  }
  const auto numbers = context.Range(1000).Filter(weir::fn<Fail>, mode == "crash", number, text);
  return numbers.Repartition(2).Count().status();
}

}  // namespace

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
