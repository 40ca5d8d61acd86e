#include "engine/pipeline/graph/binder.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "engine/pipeline/steps/kinds.h"

namespace weir::pipeline {
namespace {

// Each suggestion compares all names.
constexpr int kMostSuggestions = 50;

std::string Lower(std::string_view name) { return absl::AsciiStrToLower(name); }

// A balanced tree, as the depth of a query is limited.
std::string UnionOf(absl::Span<const InputPort> tables) {
  if (tables.size() == 1) return absl::StrCat("SELECT * FROM \"", tables[0].name, "\"");
  return absl::StrCat("(", UnionOf(tables.first(tables.size() / 2)), ") UNION ALL BY NAME (",
                      UnionOf(tables.subspan(tables.size() / 2)), ")");
}

std::string ValuesOf(const Param& item, const std::vector<std::string>& variables) {
  std::string values;
  for (const std::string& variable : variables) {
    const Param& value = *item.Find(variable);
    // 2024 and "2024" make the same step's name, so they are one value here.
    absl::StrAppend(&values, values.empty() ? "" : ", ", variable, " = ",
                    value.is_scalar() ? value.text() : value.Json());
  }
  return values;
}

}  // namespace

std::pair<std::string_view, std::optional<std::string_view>> SplitPortName(std::string_view name) {
  const size_t dot = name.find('.');
  if (dot == std::string_view::npos) return {name, std::nullopt};
  return {name.substr(0, dot), name.substr(dot + 1)};
}

absl::StatusOr<int> FindOutput(const Step& step, std::optional<std::string_view> name) {
  if (step.side_effect != SideEffect::kNo) {
    return absl::NotFoundError(absl::StrCat(step.name, " is a side effect, so it has no output"));
  }
  if (!name && step.outputs.size() == 1) return 0;
  std::vector<std::string> names;
  for (const OutputPort& port : step.outputs) {
    if (port.name == name) return std::ssize(names);
    names.push_back(port.name);
  }
  if (name) {
    return absl::NotFoundError(
        absl::StrCat("step ", step.name, ": ", Unknown("port", *name, names)));
  }
  return absl::NotFoundError(absl::StrCat(step.name, " has the outputs ",
                                          absl::StrJoin(names, ", "), "; name one, as in ",
                                          step.name, ".", names[0]));
}

std::vector<std::string> StepNames(const std::vector<Graph::Node>& nodes) {
  std::vector<std::string> names;
  absl::flat_hash_set<std::string_view> seen = {""};
  for (const Graph::Node& node : nodes) {
    if (seen.insert(node.step.foreach).second) names.push_back(node.step.foreach);
    if (seen.insert(node.step.name).second) names.push_back(node.step.name);
  }
  return names;
}

Binder::Binder(std::vector<Graph::Node>& nodes, Workshop& workshop)
    : nodes_(nodes), workshop_(workshop) {
  for (int i = 0; i < std::ssize(nodes); ++i) {
    const Step& step = nodes[i].step;
    if (!steps_.emplace(Lower(step.name), i).second) {
      workshop.problems.Add(step.line, absl::StrCat("there are two steps named ", step.name));
    }
    if (step.foreach.empty()) continue;
    Foreach& foreach = foreaches_[Lower(step.foreach)];
    foreach
      .name = step.foreach;
    foreach
      .items.push_back(i);
  }
}

bool Binder::Exists(std::string_view name) const {
  const std::string lower = Lower(name);
  if (const auto step = steps_.find(lower); step != steps_.end()) {
    return nodes_[step->second].step.name == name;
  }
  const auto foreach = foreaches_.find(lower);
  return foreach != foreaches_.end() && foreach->second.name == name;
}

// Returns, for each input, whether the logic uses it.
std::vector<bool> Binder::AddImpliedInputs(Step& step, const Signature& signature) const {
  const auto key = [&](const std::string& name) {
    return signature.names_ignore_case ? Lower(name) : name;
  };
  absl::flat_hash_map<std::string, size_t> ports;
  for (size_t i = 0; i < step.inputs.size(); ++i) ports[key(step.inputs[i].name)] = i;
  std::vector<bool> is_used(step.inputs.size());
  for (const Signature::Input& input : signature.inputs) {
    if (!ports.contains(key(input.name))) {
      const bool is_itself = input.name == step.name || input.name == step.foreach;
      if (input.is_optional && (is_itself || !Exists(input.name))) continue;
      ports[key(input.name)] = step.inputs.size();
      step.inputs.push_back({.from = input.name, .line = std::max(step.body.line, step.line)});
      is_used.push_back(true);
    }
    const size_t index = ports[key(input.name)];
    InputPort& port = step.inputs[index];
    port.name = input.name;
    if (!port.contract) port.contract = input.contract;
    is_used[index] = true;
  }
  return is_used;
}

void Binder::BindInputs(int index) {
  Graph::Node& node = nodes_[index];
  Step& step = node.step;
  const size_t declared = step.inputs.size();
  const Signature none;
  const Signature& signature = node.logic != nullptr ? node.logic->signature() : none;
  const std::vector<bool> is_used = AddImpliedInputs(step, signature);
  const std::string context =
      absl::StrCat("step ", step.foreach.empty() ? step.name : step.foreach);
  for (size_t i = 0; i < step.inputs.size(); ++i) {
    const InputPort& port = step.inputs[i];
    if (!is_used[i] && !signature.takes_other_inputs) {
      std::vector<std::string> used;
      for (const Signature::Input& input : signature.inputs) used.push_back(input.name);
      workshop_.problems.Add(port.line,
                             absl::StrCat(context, ": it does not use its input ", port.name, ": ",
                                          Unknown("name", port.name, used)));
    }
    const std::optional<PortId> source =
        Find({.name = port.from,
              .ignores_case = i >= declared && signature.names_ignore_case,
              .item = step.item,
              .line = port.line,
              .context = i < declared ? absl::StrCat(context, ": input ", port.name) : context});
    if (source) node.sources.push_back(*source);
  }
}

Graph::Served Binder::BindServing(const Serving& serving) {
  const Param no_item = Param::Map();
  const auto bind = [&](const std::vector<std::string>& names, const std::string& context) {
    std::vector<PortId> ports;
    for (const std::string& name : names) {
      const std::optional<PortId> port = Find({name, false, no_item, serving.line, context});
      if (!port) continue;
      if (std::ranges::contains(ports, *port) && workshop_.problems.empty()) {
        workshop_.problems.Add(serving.line, absl::StrCat(context, ": ", name, " is given twice"));
      }
      ports.push_back(*port);
    }
    return ports;
  };
  Graph::Served served = {.inputs = bind(serving.inputs, "serve: inputs"),
                          .outputs = bind(serving.outputs, "serve: outputs")};
  if (serving.load) served.loaded = bind(WithAllPorts(*serving.load), "serve: load");
  return served;
}

std::vector<std::string> Binder::WithAllPorts(const std::vector<std::string>& names) const {
  std::vector<std::string> ports;
  const auto add_ports = [&](int index) {
    const Step& step = nodes_[index].step;
    if (step.outputs.empty()) ports.push_back(step.name);
    for (const OutputPort& port : step.outputs) ports.push_back(step.name + "." + port.name);
  };
  for (const std::string& name : names) {
    if (!Exists(name)) {
      ports.push_back(name);
    } else if (steps_.contains(Lower(name))) {
      add_ports(steps_.at(Lower(name)));
    } else {
      std::ranges::for_each(foreaches_.at(Lower(name)).items, add_ports);
    }
  }
  return ports;
}

void Binder::Finish() {
  for (Graph::Node& join : joins_) nodes_.push_back(std::move(join));
}

std::optional<PortId> Binder::Find(const Wanted& wanted) {
  const std::string_view name = SplitPortName(wanted.name).first;
  if (wanted.ignores_case || Exists(name)) {
    const std::string lower = Lower(name);
    if (steps_.contains(lower)) return FindIn(steps_[lower], wanted);
    if (foreaches_.contains(lower)) return FindIn(foreaches_[lower], wanted);
  }
  workshop_.problems.Add(wanted.line, absl::StrCat(wanted.context, ": ",
                                                   ++unknown_names_ <= kMostSuggestions
                                                       ? Unknown("step", name, StepNames(nodes_))
                                                       : absl::StrCat("unknown step ", name)));
  return std::nullopt;
}

std::optional<PortId> Binder::FindIn(int step, const Wanted& wanted) {
  // Its ports may be incomplete, but a cycle through it is one all the same.
  if (nodes_[step].logic == nullptr) return PortId{step, 0};
  const absl::StatusOr<int> port = FindOutput(nodes_[step].step, SplitPortName(wanted.name).second);
  if (!workshop_.problems.Check(wanted.line, wanted.context, port.status())) return std::nullopt;
  return PortId{step, *port};
}

std::optional<PortId> Binder::FindIn(Foreach& foreach, const Wanted& wanted) {
  std::vector<std::string> shared = nodes_[foreach.items[0]].step.item.keys();
  std::erase_if(shared, [&](const std::string& name) { return wanted.item.Find(name) == nullptr; });
  const auto [by_values, is_new] = foreach.matching.try_emplace(shared);
  if (is_new) {
    for (const int item : foreach.items) {
      by_values->second[ValuesOf(nodes_[item].step.item, shared)].push_back(item);
    }
  }
  const std::string values = ValuesOf(wanted.item, shared);
  const auto items = by_values->second.find(values);
  if (items == by_values->second.end()) {
    workshop_.problems.Add(wanted.line, absl::StrCat(wanted.context, ": the foreach ", foreach.name,
                                                     " has no item with ", values));
    return std::nullopt;
  }
  if (items->second.size() == 1) return FindIn(items->second[0], wanted);
  return Join(items->second,
              shared.empty()
                  ? foreach.name
                  : absl::StrCat(foreach.name, "_part",
                                 std::ranges::lower_bound(foreach.items, items->second[0]) -
                                     foreach.items.begin()),
              wanted);
}

std::optional<PortId> Binder::Join(const std::vector<int>& items, std::string name,
                                   const Wanted& wanted) {
  const std::optional<PortId> first = FindIn(items[0], wanted);
  if (!first || nodes_[first->step].logic == nullptr) return first;
  if (const auto made = joined_.find({&items, first->port}); made != joined_.end()) {
    return made->second;
  }
  const Step& model = nodes_[first->step].step;
  if (model.outputs.size() > 1) absl::StrAppend(&name, "_", model.outputs[first->port].name);
  while (steps_.contains(Lower(name)) || !join_names_.insert(Lower(name)).second ||
         (name != model.foreach && foreaches_.contains(Lower(name)))) {
    name += '_';
  }
  Graph::Node join = {.step = {.name = std::move(name), .kind = "sql", .line = model.line}};
  for (const int item : items) {
    const std::optional<PortId> source = FindIn(item, wanted);
    if (!source) return std::nullopt;
    join.sources.push_back(*source);
    join.step.inputs.push_back({.name = Lower(nodes_[item].step.name), .line = model.line});
  }
  join.step.body = UnionOf(join.step.inputs);
  join.step.outputs.push_back({.line = model.line});
  join.logic = SqlKind().make(join.step, workshop_);
  const PortId id = {static_cast<int>(nodes_.size() + joins_.size()), 0};
  joins_.push_back(std::move(join));
  return joined_[{&items, first->port}] = id;
}

}  // namespace weir::pipeline
