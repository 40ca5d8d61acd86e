#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/pipeline/graph/binder.h"
#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/graph/order.h"
#include "engine/pipeline/graph/overlaps.h"
#include "engine/pipeline/graph/paths.h"
#include "engine/pipeline/graph/serializers.h"
#include "engine/pipeline/steps/kinds.h"

namespace weir::pipeline {
namespace {

// Returns whether all are sound. One with no path is dropped.
bool CompleteProducts(Step& step, const Description& pipeline, RealPaths& paths,
                      Problems& problems) {
  bool ok = true;
  const std::string context = absl::StrCat("step ", step.name, ": product");
  for (OutputPort& port : step.outputs) {
    if (!port.product) continue;
    Product& product = *port.product;
    absl::StatusOr<std::string> path = paths.Absolute(pipeline.folder, product.path);
    if (!problems.Check(product.line, context, path.status())) {
      port.product.reset();
      ok = false;
      continue;
    }
    product.path = *std::move(path);
    if (!product.partition_by.empty() && !product.path.ends_with('/')) product.path += '/';
    // So that the graph tells a fallback that the author chose from the implicit one.
    if (!step.serializers.fallback) step.serializers.fallback = pipeline.serializers.fallback;
    ok &= problems.Check(product.line, context,
                         ChooseSerializer(step.serializers, pipeline.serializers, product));
  }
  return ok;
}

std::shared_ptr<const Logic> MakeLogic(const Step& step, Workshop& workshop) {
  std::vector<std::string> names;
  for (const StepKind* kind : StepKinds()) {
    if (kind->name == step.kind) return kind->make(step, workshop);
    names.emplace_back(kind->name);
  }
  if (!step.kind.empty() || workshop.problems.empty()) {
    workshop.problems.Add(
        step.line, absl::StrCat("step ", step.name, ": ", Unknown("kind", step.kind, names)));
  }
  return nullptr;
}

void AddImpliedOutputs(Step& step, const Signature& signature) {
  const auto& contracts = signature.output_contracts;
  for (const auto& [name, contract] : contracts) {
    auto port = std::ranges::find(step.outputs, name, &OutputPort::name);
    // A lone port needs no name on both sides.
    if (contracts.size() == 1 && step.outputs.size() == 1 &&
        (name == kOnlyPort || step.outputs[0].name == kOnlyPort)) {
      port = step.outputs.begin();
    }
    if (port == step.outputs.end()) {
      port = step.outputs.insert(port, {.name = name, .line = step.line});
    }
    if (!port->contract) port->contract = contract;
  }
  if (step.outputs.empty()) step.outputs.push_back({.line = step.line});
}

void CompleteOutputs(Step& step, const Signature& signature, Problems& problems) {
  const auto add = [&](int line, std::string_view message) {
    problems.Add(line, absl::StrCat("step ", step.foreach.empty() ? step.name : step.foreach, ": ",
                                    message));
  };
  if (step.side_effect == SideEffect::kNo) step.side_effect = signature.side_effect;
  if (step.side_effect != SideEffect::kNo) {
    if (step.outputs.empty()) return;
    return add(step.outputs[0].line,
               "a side effect has no outputs, and so no product, schema or checks; "
               "make them in a step before it");
  }
  AddImpliedOutputs(step, signature);
  if (signature.has_one_output && step.outputs.size() > 1) {
    add(step.outputs[1].line, absl::StrCat("a ", step.kind, " step has one output, and this has ",
                                           step.outputs.size(), "; make a step for each"));
  }
  for (const OutputPort& port : step.outputs) {
    if (!signature.needs_products || port.product) continue;
    add(port.line,
        step.outputs.size() > 1
            ? absl::StrCat("output ", port.name, " needs a product")
            : absl::StrCat("a ", step.kind, " step needs a product, or side_effect: true"));
  }
}

}  // namespace

absl::StatusOr<Graph> Resolve(Description description, const Environment& environment,
                              const std::string& state, Problems& problems) {
  Graph graph = {.file = description.file, .folder = description.folder};
  RealPaths paths;
  Workshop workshop = {.pipeline = description, .environment = environment, .problems = problems};
  // A kind may look at all steps while it makes one, so they are copied.
  for (Step& step : description.steps) {
    // The other items of a foreach would mostly repeat a problem.
    const bool follows_fault = !step.foreach.empty() && !graph.nodes.empty() &&
                               graph.nodes.back().step.foreach == step.foreach &&
                               graph.nodes.back().logic == nullptr;
    if (follows_fault) step.outputs.clear();
    const bool is_sound = !follows_fault && CompleteProducts(step, description, paths, problems);
    Graph::Node node = {.step = step, .logic = is_sound ? MakeLogic(step, workshop) : nullptr};
    if (node.logic != nullptr) CompleteOutputs(node.step, node.logic->signature(), problems);
    graph.nodes.push_back(std::move(node));
  }

  Binder binder(graph.nodes, workshop);
  for (int step = 0; step < std::ssize(graph.nodes); ++step) binder.BindInputs(step);
  if (description.serving) graph.served = binder.BindServing(*description.serving);
  binder.Finish();

  CheckOverlaps(graph, state, paths, problems);
  Order(graph, problems);
  if (!problems.empty()) return problems.status();
  for (Graph::Node& node : graph.nodes) {
    for (size_t i = 0; i < node.sources.size(); ++i) {
      node.step.inputs[i].from = graph.NameOf(node.sources[i]);
    }
  }
  return graph;
}

absl::StatusOr<Graph> Resolve(Description description, const Environment& environment) {
  Problems problems(description.file);
  return Resolve(std::move(description), environment, "", problems);
}

}  // namespace weir::pipeline
