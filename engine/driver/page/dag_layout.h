#pragma once

// Draws a directed acyclic graph in layers, from left to right. Lengths are in pixels.

#include <string>
#include <vector>

namespace weir::page {

struct Size {
  int width = 0;
  int height = 0;
};

// From the right side of one node to the left side of a later one.
struct DagEdge {
  int from = 0;
  int to = 0;
  int from_y = 0;  // Below the top of the node.
  int to_y = 0;
};

struct DagLayout {
  struct Box {
    int x = 0;
    int y = 0;
    int width = 0;  // That of its layer's widest node.
    int height = 0;
  };

  Size size;
  std::vector<Box> nodes;
  std::vector<std::string> edges;  // As SVG path data.
};

// No two nodes overlap. Edges go around nodes, unless the graph is very large.
// REQUIRES: each edge's `from` is below its `to`.
DagLayout LayOutDag(const std::vector<Size>& nodes, const std::vector<DagEdge>& edges);

}  // namespace weir::page
