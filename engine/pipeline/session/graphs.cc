#include "engine/pipeline/session/graphs.h"

#include <memory>
#include <utility>

#include "engine/pipeline/yaml/load.h"
#include "serde/status.h"

namespace weir::pipeline::session {
namespace {

class OpenInput final : public Logic {
 public:
  const Signature& signature() const override { return signature_; }
  absl::StatusOr<Ingredients> FindIngredients() const override {
    return Ingredients{.varies = "its value is passed in"};
  }
  absl::StatusOr<Values> Run(const Call&) const override {
    return absl::FailedPreconditionError("it has no value; pass one in `inputs`");
  }

 private:
  Signature signature_;
};

// Lays `changes` over a map, `depth` levels down.
Param Merge(Param base, const Param& changes, int depth) {
  if (depth == 0 || base.kind() != Param::Kind::kMap || changes.kind() != Param::Kind::kMap) {
    return changes;
  }
  for (size_t i = 0; i < changes.keys().size(); ++i) {
    const Param* old = base.Find(changes.keys()[i]);
    base.Set(changes.keys()[i], Merge(old ? *old : Param(), changes.items()[i], depth - 1));
  }
  return base;
}

}  // namespace

absl::StatusOr<Graph> GraphOf(const Message& request, const Environment& environment) {
  const std::string& file = request["file"].text();
  Param tree = request["description"];
  if (request["text"].kind() == Param::Kind::kText) {
    WEIR_ASSIGN_OR_RETURN(Param loaded, ParseYaml(request["text"].text(), file));
    tree = Merge(std::move(loaded), tree, 2);
  }
  WEIR_ASSIGN_OR_RETURN(Description description,
                        LoadTree(tree, file, request["folder"].text(), request["params"]));
  Problems problems(file);
  WEIR_ASSIGN_OR_RETURN(
      Graph graph, Resolve(std::move(description), environment, request["state"].text(), problems));
  for (const Param& name : request["open"].items()) {
    WEIR_ASSIGN_OR_RETURN(const PortId port, graph.FindPort(name.text()));
    graph.nodes[port.step].logic = std::make_shared<OpenInput>();
  }
  return graph;
}

}  // namespace weir::pipeline::session
