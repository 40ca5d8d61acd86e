#include "engine/plan/node.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "engine/plan/limits.h"

namespace weir {

NodeRef Seal(Node node) {
  for (const NodeInput& input : node.inputs) {
    node.lineage = std::max(node.lineage, input.node->lineage + 1);
    node.error.Update(input.node->error);
  }
  if (node.lineage > kMaxLineage) {
    node.error.Update(absl::OutOfRangeError(
        absl::StrCat(node.op.label, " comes after more than ", kMaxLineage,
                     " operators, which is the limit; in a long loop, write the dataset with "
                     "WriteRecords now and then, and read it back")));
  }
  if (!node.error.ok()) node.inputs.clear();
  return std::make_shared<Node>(std::move(node));
}

std::vector<Node*> InputsFirst(const std::vector<NodeRef>& roots,
                               bool (*follow)(const Node&, const NodeInput&)) {
  std::vector<Node*> order;
  absl::flat_hash_set<Node*> seen;
  std::vector<std::pair<Node*, size_t>> path;  // Each node, and its next input.
  for (const NodeRef& root : roots) {
    if (seen.insert(root.get()).second) path.emplace_back(root.get(), 0);
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next == node->inputs.size()) {
        order.push_back(node);
        path.pop_back();
        continue;
      }
      const NodeInput& input = node->inputs[next++];
      if (follow(*node, input) && seen.insert(input.node.get()).second) {
        path.emplace_back(input.node.get(), 0);
      }
    }
  }
  return order;
}

}  // namespace weir
