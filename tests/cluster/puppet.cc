// A job whose arguments are its steps, and whose functions do what a test tells them:
//   puppet SOCKET STEP[=VALUE]...
// tests/cluster/model.py computes the same steps without Weir.

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <weir/weir.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <map>
#include <random>
#include <stdexcept>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"

namespace {

using Row = std::pair<int64_t, double>;
using Rows = weir::Dataset<Row>;

constexpr int64_t kKeys = 20'000;
constexpr int64_t kCueStride = 250;

// Tells the test where this process is, and waits for its order.
std::string Ask(const std::string& socket_path, const std::string& cue, int64_t key) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
  const int test = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  const std::string question = absl::StrCat(cue, " ", key, " ", getpid(), " ", getppid());
  std::array<char, 32> order = {};
  if (connect(test, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
      send(test, question.data(), question.size(), MSG_NOSIGNAL) > 0) {
    TEMP_FAILURE_RETRY(recv(test, order.data(), order.size() - 1, 0));
  }
  close(test);
  return order.data();
}

[[gnu::noinline]] void WriteThroughNull() {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;  // NOLINT(clang-analyzer-core.NullDereference)
}

[[gnu::noinline]] int64_t Recurse(int64_t depth) {  // NOLINT(misc-no-recursion)
  const volatile int64_t kept = depth;
  return depth < 0 ? 0 : Recurse(depth + 1) + kept;
}

absl::Status Obey(std::string_view order) {
  if (order == "throw") throw std::runtime_error("told to throw");
  if (order == "fail") return absl::InvalidArgumentError("told to fail");
  if (order == "crash") WriteThroughNull();
  if (order == "overflow") return absl::InternalError(absl::StrCat(Recurse(0)));
  if (order == "abort") std::abort();
  if (order == "exit") std::exit(3);
  if (order == "spin") {
    for (const absl::Time end = absl::Now() + absl::Seconds(10); absl::Now() < end;) {
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Cue(const Row& row, const std::string& socket_path, const std::string& name,
                         const weir::Counter& rows) {
  rows.Add();
  if (row.first < kKeys && row.first % kCueStride == 0) {
    WEIR_RETURN_IF_ERROR(Obey(Ask(socket_path, name, row.first)));
  }
  return true;
}

Row Numbered(int64_t number) { return {number, static_cast<double>(number)}; }

absl::StatusOr<Row> Parse(std::string_view line) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(line, &number)) return absl::InvalidArgumentError("not a number");
  return Numbered(number);
}

std::string Format(const Row& row) { return absl::StrFormat("%d %.17g", row.first, row.second); }

void Spread(const Row& row, weir::Emitter<Row>& emit) {
  emit(row);
  emit((row.first * 31 + 7) % kKeys, row.second + 1);
}

Row MoveAtRandom(const Row& row) {
  thread_local std::mt19937_64 random(std::random_device{}());
  return {static_cast<int64_t>(random() % kKeys), row.second};
}

// Passes on what it can, whatever goes wrong in reading its input.
void Swallow(weir::Group<Row>& rows, weir::Emitter<Row>& emit) {
  try {
    for (const Row& row : rows) emit(row);
  } catch (...) {
    emit(-1, 0);
  }
}

double AddGroup(int64_t /*key*/, weir::Group<double>& values) {
  double total = 0;
  try {
    for (const double value : values) total += value;
  } catch (...) {
    return -1;
  }
  return total;
}

Rows JoinWithNumbers(const Rows& rows, const Rows& numbers) {
  return rows.Join(numbers).MapValues([](const auto& both) { return both.first + both.second; });
}

// Shuffles the first rows as strings of `size` bytes.
Rows Inflate(const Rows& rows, int64_t size) {
  return rows
      .Map(
          [](const Row& row, int64_t bytes) {
            return std::pair(row, std::string(row.first < 3 ? bytes : 0, 'x'));
          },
          size)
      .Repartition(3)
      .Map([](const auto& padded) {
        const auto kept = static_cast<double>(std::ranges::count(padded.second, 'x'));
        return Row(padded.first.first, padded.first.second + kept);
      });
}

absl::Status Print(const Rows& rows) {
  WEIR_ASSIGN_OR_RETURN(const std::vector<Row> all, rows.Collect());
  for (const Row& row : all) absl::PrintF("%s\n", Format(row));
  absl::PrintF("end\n");
  return absl::OkStatus();
}

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  const std::string& socket_path = args[0];
  const auto numbers = [&](int64_t size) { return context.Range(size).Map(weir::fn<Numbered>); };
  Rows rows = numbers(kKeys);
  std::string text;
  int64_t number = 0;
  absl::Status status;
  const std::map<std::string, std::function<void()>> steps = {
      {"range", [&] { rows = numbers(number); }},
      {"lines", [&] { rows = context.ReadLines(text).Map(weir::fn<Parse>); }},
      {"cue", [&] { rows = rows.Filter(weir::fn<Cue>, socket_path, text, context.Counter(text)); }},
      {"spread", [&] { rows = rows.FlatMap<Row>(weir::fn<Spread>); }},
      {"fold",
       [&] { rows = rows.Map([](const Row& r) { return Row(r.first % 7, r.second / 3); }); }},
      {"randomize", [&] { rows = rows.Map(weir::fn<MoveAtRandom>); }},
      {"swallow", [&] { rows = rows.MapPartitions<Row>(weir::fn<Swallow>); }},
      {"sample", [&] { rows = rows.Sample(0.5, number); }},
      {"reduce", [&] { rows = rows.ReduceByKey(std::plus<>()); }},
      {"group", [&] { rows = rows.GroupByKey(weir::fn<AddGroup>); }},
      {"join", [&] { rows = JoinWithNumbers(rows, numbers(kKeys)); }},
      {"sort", [&] { rows = rows.SortBy([](const Row& row) { return row.first; }); }},
      {"repartition", [&] { rows = rows.Repartition(number); }},
      {"inflate", [&] { rows = Inflate(rows, number); }},
      {"cache", [&] { rows.Cache(static_cast<weir::CacheLevel>(number)); }},
      {"ask", [&] { status = Obey(Ask(socket_path, text, 0)); }},
      {"count", [&] { status = rows.Count().status(); }},
      {"print", [&] { status = Print(rows); }},
      {"try", [&] { absl::FPrintF(stderr, "tried: %s\n", Print(rows).ToString()); }},
      {"write", [&] { status = rows.Map(weir::fn<Format>).WriteLines(text); }},
  };
  for (const std::string& word : args.subspan(1)) {
    const std::pair<std::string, std::string> step = absl::StrSplit(word, absl::MaxSplits('=', 1));
    text = step.second;
    if (!absl::SimpleAtoi(text, &number)) number = 0;
    steps.at(step.first)();
    WEIR_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
