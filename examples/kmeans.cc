// k-means over a cached dataset of made-up points, which lie around (0, 0), (10, 10), (20, 20) and
// (30, 30). Prints the centres that it finds: kmeans [--rounds N] POINTS

#include <weir/weir.h>

#include <algorithm>
#include <cmath>

#include "absl/flags/flag.h"
#include "absl/strings/str_format.h"
#include "examples/made_up.h"

ABSL_FLAG(int, rounds, 10, "How many times to move the centres.");

constexpr int kClusters = 4;

struct Point {
  double x;
  double y;
};
WEIR_REGISTER(Point);

struct PointSum {
  Point sum;
  int64_t count;
};
WEIR_REGISTER(PointSum);

Point MakePoint(int64_t row) {
  const auto noise = [](uint64_t bits) { return std::ldexp(static_cast<uint32_t>(bits), -30) - 2; };
  const auto centre = static_cast<double>(10 * (row % kClusters));
  return {centre + noise(Mix(row)), centre + noise(Mix(row) >> 32)};
}

std::pair<int, PointSum> Assign(const Point& point, const std::vector<Point>& centres) {
  const auto nearest = std::ranges::min_element(centres, {}, [&](const Point& centre) {
    return (centre.x - point.x) * (centre.x - point.x) +
           (centre.y - point.y) * (centre.y - point.y);
  });
  return {static_cast<int>(nearest - centres.begin()), {point, 1}};
}

PointSum Add(const PointSum& a, const PointSum& b) {
  return {{a.sum.x + b.sum.x, a.sum.y + b.sum.y}, a.count + b.count};
}

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  WEIR_ASSIGN_OR_RETURN(const int64_t size, InputSize(args, "POINTS"));
  const auto points = context.Range(size).Map(weir::fn<MakePoint>).Cache();
  WEIR_ASSIGN_OR_RETURN(std::vector<Point> centres, points.Take(kClusters));
  for (int round = 0; round < absl::GetFlag(FLAGS_rounds); ++round) {
    const auto assigned = points.Map(weir::fn<Assign>, context.Broadcast(centres));
    WEIR_ASSIGN_OR_RETURN(const auto clusters, assigned.ReduceByKey(weir::fn<Add>).Collect());
    for (const auto& [index, cluster] : clusters) {
      const auto count = static_cast<double>(cluster.count);
      centres[index] = {cluster.sum.x / count, cluster.sum.y / count};
    }
  }
  for (const Point& centre : centres) absl::PrintF("%.3f %.3f\n", centre.x, centre.y);
  return absl::OkStatus();
}

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
