#include "engine/driver/page/dag_layout.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"

namespace weir::page {
namespace {

constexpr int kMargin = 16;
constexpr int kLayerGap = 52;
constexpr int kItemGap = 18;
constexpr int kRowWidth = 1200;  // Up to this, graphs that share no edge stand side by side.
constexpr int kRounds = 6;
// Beyond this many, further edges are drawn straight across the layers.
constexpr size_t kMostWaypoints = 50'000;

// A node, or a waypoint: where a long edge crosses a layer.
struct Item {
  // It would like its top to lie `offset` below that of `item`, in a neighbouring layer.
  struct Pull {
    int item;
    int offset;
    double strength;
  };

  int layer = 0;
  int height = 0;
  double top = 0;
  std::vector<Pull> before;
  std::vector<Pull> after;
};

enum class Toward : uint8_t { kBefore, kAfter, kBoth };

// The layout of one connected graph.
class Drawing {
 public:
  Drawing(const std::vector<Size>& nodes, const std::vector<DagEdge>& edges)
      : nodes_(nodes), edges_(edges), items_(nodes.size()) {
    AssignLayers();
    for (const DagEdge& edge : edges_) Connect(edge);
    for (int item = 0; item < std::ssize(items_); ++item) {
      layers_[items_[item].layer].push_back(item);
    }
    for (int round = 0; round < kRounds; ++round) {
      for (std::vector<int>& layer : layers_) Arrange(layer, Toward::kBefore);
      for (size_t layer = layers_.size(); layer-- > 0;) Arrange(layers_[layer], Toward::kAfter);
    }
    for (int round = 0; round < kRounds; ++round) {
      for (std::vector<int>& layer : layers_) Arrange(layer, Toward::kBoth);
    }
    const double highest = std::ranges::min(items_, {}, &Item::top).top;
    for (Item& item : items_) item.top = std::round(item.top - highest);
  }

  Size size() const {
    Size size = {.width = std::reduce(widths_.begin(), widths_.end()) +
                          kLayerGap * static_cast<int>(widths_.size() - 1)};
    for (const Item& item : items_) size.height = std::max(size.height, Top(item) + item.height);
    return size;
  }

  // With its top left corner at the given point. Call it once.
  DagLayout Finish(int left, int top) {
    for (Item& item : items_) item.top += top;
    lefts_ = {left};
    for (const int width : widths_) lefts_.push_back(lefts_.back() + width + kLayerGap);
    DagLayout layout;
    for (size_t node = 0; node < nodes_.size(); ++node) {
      const Item& item = items_[node];
      layout.nodes.push_back({lefts_[item.layer], Top(item), widths_[item.layer], item.height});
    }
    for (const DagEdge& edge : edges_) layout.edges.push_back(Path(edge));
    return layout;
  }

 private:
  static int Top(const Item& item) { return static_cast<int>(item.top); }

  // Each node comes right after its last source, and one with no source right before its first use.
  void AssignLayers() {
    std::vector<DagEdge> edges = edges_;
    std::ranges::sort(edges, {}, &DagEdge::to);
    for (const DagEdge& edge : edges) {
      items_[edge.to].layer = std::max(items_[edge.to].layer, items_[edge.from].layer + 1);
    }
    std::vector<int> first_use(nodes_.size());
    for (const DagEdge& edge : edges) {
      int& use = first_use[edge.from];
      if (use == 0 || items_[edge.to].layer < use) use = items_[edge.to].layer;
    }
    for (size_t node = 0; node < nodes_.size(); ++node) {
      Item& item = items_[node];
      if (item.layer == 0 && first_use[node] > 0) item.layer = first_use[node] - 1;
      item.height = nodes_[node].height;
      widths_.resize(std::max<size_t>(widths_.size(), item.layer + 1));
      widths_[item.layer] = std::max(widths_[item.layer], nodes_[node].width);
    }
    layers_.resize(widths_.size());
  }

  // Edges that leave from one point share their waypoints.
  void Connect(const DagEdge& edge) {
    std::vector<int>& track = tracks_[{edge.from, edge.from_y}];
    const size_t needed = items_[edge.to].layer - items_[edge.from].layer - 1;
    if (needed > track.size() &&
        items_.size() - nodes_.size() + needed - track.size() > kMostWaypoints) {
      return;
    }
    const auto link = [&](size_t waypoints, int to) {
      const int from = waypoints == 0 ? edge.from : track[waypoints - 1];
      // Middles line up. If ports did, each step of a chain would lie above the one before.
      const int offset = (items_[from].height - items_[to].height) / 2;
      // A track's branches barely pull, or a loop that reads one cache would become a staircase.
      const double strength = waypoints > 0 && to == edge.to ? 1e-4 : 1;
      items_[to].before.push_back({from, offset, strength});
      items_[from].after.push_back({to, -offset, strength});
    };
    while (track.size() < needed) {
      const int waypoint = static_cast<int>(items_.size());
      items_.push_back({.layer = items_[edge.from].layer + 1 + static_cast<int>(track.size())});
      link(track.size(), waypoint);
      track.push_back(waypoint);
    }
    link(needed, edge.to);
  }

  // Moves each item to the mean of its neighbours, sorts them, and then parts those that overlap.
  void Arrange(std::vector<int>& layer, Toward toward) {
    for (const int index : layer) {
      Item& item = items_[index];
      double sum = 0;
      double strength = 0;
      for (const auto* pulls : {toward == Toward::kAfter ? nullptr : &item.before,
                                toward == Toward::kBefore ? nullptr : &item.after}) {
        if (pulls == nullptr) continue;
        for (const Item::Pull& pull : *pulls) {
          sum += pull.strength * (items_[pull.item].top + pull.offset);
          strength += pull.strength;
        }
      }
      if (strength > 0) item.top = sum / strength;
    }
    std::ranges::stable_sort(
        layer, {}, [&](int index) { return items_[index].top + items_[index].height / 2.0; });
    Separate(layer);
  }

  // Items that touch move as one block, to where the sum of their squared shifts is least.
  void Separate(const std::vector<int>& layer) {
    struct Block {
      double shift() const { return sum / count; }
      double sum;
      int count;
    };
    std::vector<Block> blocks;
    double packed_top = 0;
    for (const int index : layer) {
      Block block = {std::exchange(items_[index].top, packed_top) - packed_top, 1};
      for (; !blocks.empty() && blocks.back().shift() > block.shift(); blocks.pop_back()) {
        block = {block.sum + blocks.back().sum, block.count + blocks.back().count};
      }
      blocks.push_back(block);
      packed_top += items_[index].height + kItemGap;
    }
    auto index = layer.begin();
    for (const Block& block : blocks) {
      for (int i = 0; i < block.count; ++i) items_[*index++].top += block.shift();
    }
  }

  std::string Path(const DagEdge& edge) const {
    const Item& from = items_[edge.from];
    const Item& to = items_[edge.to];
    int x = lefts_[from.layer] + widths_[from.layer];
    int y = Top(from) + edge.from_y;
    std::string path = absl::StrCat("M", x, " ", y);
    const auto bend_to = [&](int layer, int next_y) {
      if (next_y == y) return;
      x = lefts_[layer];
      const int middle = x - kLayerGap / 2;
      absl::StrAppend(&path, "H", x - kLayerGap, "C", middle, " ", y, " ", middle, " ", next_y, " ",
                      x, " ", next_y);
      y = next_y;
    };
    for (const int waypoint : tracks_.at({edge.from, edge.from_y})) {
      if (items_[waypoint].layer >= to.layer) break;
      bend_to(items_[waypoint].layer, Top(items_[waypoint]));
    }
    bend_to(to.layer, Top(to) + edge.to_y);
    return x == lefts_[to.layer] ? path : absl::StrCat(path, "H", lefts_[to.layer]);
  }

  const std::vector<Size>& nodes_;
  const std::vector<DagEdge>& edges_;
  std::vector<Item> items_;  // The nodes, and then the waypoints.
  std::vector<std::vector<int>> layers_;
  std::vector<int> widths_;  // By layer.
  std::vector<int> lefts_;
  std::map<std::pair<int, int>, std::vector<int>> tracks_;  // By an edge's `from` and `from_y`.
};

// A connected part of a graph, with nodes numbered from zero.
struct Part {
  std::vector<Size> nodes;
  std::vector<DagEdge> edges;
  std::vector<int> node_indexes;  // In the whole graph.
  std::vector<int> edge_indexes;
};

// By their first nodes.
std::map<int, Part> ConnectedParts(const std::vector<Size>& nodes,
                                   const std::vector<DagEdge>& edges) {
  std::vector<int> earlier(nodes.size());  // A node of the same part, or itself if it is the first.
  std::iota(earlier.begin(), earlier.end(), 0);
  const auto first_of = [&](int node) {
    while (earlier[node] != node) node = earlier[node] = earlier[earlier[node]];
    return node;
  };
  for (const DagEdge& edge : edges) {
    const int from = first_of(edge.from);
    const int to = first_of(edge.to);
    earlier[std::max(from, to)] = std::min(from, to);
  }
  std::map<int, Part> parts;
  std::vector<int> number_in_part;
  for (int node = 0; node < std::ssize(nodes); ++node) {
    Part& part = parts[first_of(node)];
    number_in_part.push_back(static_cast<int>(part.nodes.size()));
    part.nodes.push_back(nodes[node]);
    part.node_indexes.push_back(node);
  }
  for (int index = 0; index < std::ssize(edges); ++index) {
    const auto& [from, to, from_y, to_y] = edges[index];
    Part& part = parts[first_of(from)];
    part.edges.push_back({number_in_part[from], number_in_part[to], from_y, to_y});
    part.edge_indexes.push_back(index);
  }
  return parts;
}

}  // namespace

DagLayout LayOutDag(const std::vector<Size>& nodes, const std::vector<DagEdge>& edges) {
  DagLayout layout = {.size = {2 * kMargin, 2 * kMargin}};
  layout.nodes.resize(nodes.size());
  layout.edges.resize(edges.size());
  int left = kMargin;
  int top = kMargin;
  for (const auto& [first, part] : ConnectedParts(nodes, edges)) {
    Drawing drawing(part.nodes, part.edges);
    const Size size = drawing.size();
    if (left > kMargin && left + size.width + kMargin > kRowWidth) {
      left = kMargin;
      top = layout.size.height - kMargin + kItemGap;
    }
    DagLayout placed = drawing.Finish(left, top);
    for (size_t i = 0; i < placed.nodes.size(); ++i) {
      layout.nodes[part.node_indexes[i]] = placed.nodes[i];
    }
    for (size_t i = 0; i < placed.edges.size(); ++i) {
      layout.edges[part.edge_indexes[i]] = std::move(placed.edges[i]);
    }
    layout.size = {std::max(layout.size.width, left + size.width + kMargin),
                   std::max(layout.size.height, top + size.height + kMargin)};
    left += size.width + kLayerGap;
  }
  return layout;
}

}  // namespace weir::page
