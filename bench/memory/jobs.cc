// Jobs whose records take a chosen amount of memory, and which print a digest of their result:
// jobs NAME MEBIBYTES

#include <weir/weir.h>

#include <functional>
#include <map>

#include "absl/strings/str_format.h"
#include "examples/sales.h"

namespace {

using KeyedSale = std::pair<int64_t, Sale>;

// `hot` in every hundred of them belong to user 0.
weir::Dataset<KeyedSale> Sales(weir::Context& context, int64_t rows, int64_t users, int hot = 0) {
  return context.Range(rows).Map(
      [](int64_t row, int64_t user_count, int hot_share) {
        Sale sale = MakeSale(row, user_count);
        if (row % 100 < hot_share) sale.user = 0;
        return KeyedSale(sale.user, std::move(sale));
      },
      users, hot);
}

absl::StatusOr<uint64_t> Sort(const weir::Dataset<KeyedSale>& sales) {
  // A polynomial hash of the order: (the hash, its base to the power of the length).
  using Digest = std::pair<uint64_t, uint64_t>;
  WEIR_ASSIGN_OR_RETURN(const Digest digest,
                        sales.SortBy(weir::fn<&KeyedSale::first>)
                            .Map([](const KeyedSale& s) { return Digest(s.second.item, 31); })
                            .Reduce([](const Digest& a, const Digest& b) {
                              return Digest(a.first * b.second + b.first, a.second * b.second);
                            }));
  return digest.first;
}

absl::StatusOr<uint64_t> Reduce(const weir::Dataset<KeyedSale>& sales) {
  return sales.ReduceByKey([](Sale& total, const Sale& sale) { total.cents += sale.cents; })
      .Map([](const KeyedSale& total) { return Mix(total.second.cents); })
      .Reduce(std::plus<>());
}

absl::StatusOr<uint64_t> Group(const weir::Dataset<KeyedSale>& sales) {
  return sales
      .GroupByKey([](int64_t user, weir::Group<Sale>& group) {
        uint64_t digest = user;
        for (const Sale& sale : group) digest = digest * 31 + sale.cents + sale.store.size();
        return digest;
      })
      .Map([](const auto& digest) { return digest.second; })
      .Reduce(std::plus<>());
}

absl::StatusOr<uint64_t> Join(const weir::Dataset<KeyedSale>& sales,
                              const weir::Dataset<KeyedSale>& others) {
  return sales.Join(others)
      .Map([](const auto& row) -> uint64_t {
        return row.second.first.cents * row.second.second.item;
      })
      .Reduce(std::plus<>());
}

// Nearly all of its memory is on the heap, in totals that grow.
absl::StatusOr<uint64_t> GatherText(weir::Context& context, int64_t mebibytes) {
  using Texts = std::vector<std::string>;
  return context.Range(mebibytes << 10)
      .Map([](int64_t row) {
        return std::pair(Mix(row) % 10'000, std::string(1024, 'a' + row % 26));
      })
      .AggregateByKey(
          Texts(), [](Texts& texts, const std::string& text) { texts.push_back(text); },
          [](Texts& texts, const Texts& more) { texts.append_range(more); })
      .Map([](const auto& texts) { return Mix(texts.second.size() + texts.second.back()[0]); })
      .Reduce(std::plus<>());
}

absl::StatusOr<uint64_t> ScanTwice(const weir::Dataset<KeyedSale>& sales) {
  WEIR_RETURN_IF_ERROR(sales.Cache(weir::CacheLevel::kObjects).Count().status());
  return sales.Map([](const KeyedSale& sale) { return Mix(sale.first); }).Reduce(std::plus<>());
}

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  if (args.empty()) return weir::UsageError("give two arguments: NAME MEBIBYTES");
  WEIR_ASSIGN_OR_RETURN(const int64_t mebibytes, InputSize(args.subspan(1), "MEBIBYTES"));
  const int64_t rows = (mebibytes << 20) / int64_t{sizeof(KeyedSale)};
  const int64_t users = rows / kSalesPerUser;
  const auto one_each = [&](int64_t count) {
    return context.Range(count).Map(
        [](int64_t user) { return KeyedSale(user, MakeSale(user, 1)); });
  };
  const std::map<std::string, std::function<absl::StatusOr<uint64_t>()>> jobs = {
      {"sort", [&] { return Sort(Sales(context, rows, users)); }},
      {"sort-one-key", [&] { return Sort(Sales(context, rows, 1)); }},
      {"reduce", [&] { return Reduce(Sales(context, rows, 100 * rows)); }},
      {"reduce-strings", [&] { return GatherText(context, mebibytes); }},
      {"cache", [&] { return ScanTwice(Sales(context, rows, users)); }},
      {"group", [&] { return Group(Sales(context, rows, users)); }},
      {"group-one-key", [&] { return Group(Sales(context, rows, 1)); }},
      {"join", [&] { return Join(Sales(context, rows / 2, rows / 2), one_each(rows / 2)); }},
      {"join-uniform", [&] { return Join(Sales(context, rows, users), one_each(users)); }},
      {"join-skewed", [&] { return Join(Sales(context, rows, users, 50), one_each(users)); }},
  };
  if (!jobs.contains(args[0])) return weir::UsageError(absl::StrCat("no job is called ", args[0]));
  WEIR_ASSIGN_OR_RETURN(const uint64_t digest, jobs.at(args[0])());
  absl::PrintF("%d\n", digest);
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
