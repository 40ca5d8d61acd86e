#include "engine/pipeline/yaml/tree_size.h"

#include <algorithm>

namespace weir::pipeline {

TreeSize Measure(const Param& tree) {
  constexpr int64_t kNodeBytes = 64;
  TreeSize size = {kNodeBytes + std::ssize(tree.text()), tree.is_scalar() ? 0 : 1};
  for (const std::string& key : tree.keys()) size.bytes += std::ssize(key);
  for (const Param& item : tree.items()) {
    const TreeSize inner = Measure(item);
    size.bytes += inner.bytes;
    size.depth = std::max(size.depth, inner.depth + 1);
  }
  return size;
}

}  // namespace weir::pipeline
