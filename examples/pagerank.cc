// Five rounds of PageRank on a made-up graph. Prints the ranks' count, sum and maximum:
// pagerank VERTICES

#include <weir/weir.h>

#include <algorithm>

#include "absl/strings/str_format.h"
#include "examples/made_up.h"

using Rank = std::pair<int64_t, double>;

std::pair<int64_t, int64_t> MakeEdge(int64_t edge, int64_t vertices) {
  return {Mix(edge) % vertices, Mix(Mix(edge)) % vertices};
}

struct Summary {
  int64_t count;
  double sum;
  double most;
};
WEIR_REGISTER(Summary);

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  WEIR_ASSIGN_OR_RETURN(const int64_t vertices, InputSize(args, "VERTICES"));
  const auto links =
      context.Range(10 * vertices).Map(weir::fn<MakeEdge>, vertices).GroupByKey().Cache();

  // Links and ranks are both partitioned by vertex, so the join needs no shuffle.
  weir::Dataset<Rank> ranks = links.MapValues([](const auto&) { return 1.0; });
  for (int round = 0; round < 5; ++round) {
    ranks = links.Join(ranks)
                .FlatMap<Rank>([](const auto& vertex, auto& emit) {
                  const auto& [targets, rank] = vertex.second;
                  const double share = rank / static_cast<double>(targets.size());
                  for (const int64_t target : targets) emit(target, share);
                })
                .ReduceByKey(std::plus<>())
                .MapValues([](double sum) { return 0.15 + 0.85 * sum; });
  }

  const auto each = ranks.Map([](const Rank& r) { return Summary{1, r.second, r.second}; });
  WEIR_ASSIGN_OR_RETURN(const Summary all, each.Reduce([](const Summary& a, const Summary& b) {
    return Summary{a.count + b.count, a.sum + b.sum, std::max(a.most, b.most)};
  }));
  absl::PrintF("%d %.17g %.17g\n", all.count, all.sum, all.most);
  return absl::OkStatus();
}

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
