#include "engine/pipeline/session/session.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/dataset/context.h"
#include "engine/pipeline/api/footing.h"
#include "engine/pipeline/run/run.h"
#include "engine/pipeline/serve/service.h"
#include "engine/pipeline/session/graphs.h"
#include "engine/pipeline/session/values.h"
#include "engine/pipeline/yaml/load.h"
#include "serde/status.h"

namespace weir::pipeline::session {
namespace {

absl::StatusOr<std::vector<PortId>> FindPorts(const Graph& graph, const Param& names) {
  std::vector<PortId> ports;
  for (const Param& name : names.items()) {
    WEIR_ASSIGN_OR_RETURN(ports.emplace_back(), graph.FindPort(name.text()));
  }
  return ports;
}

Param NamesOf(const Graph& graph, const std::vector<PortId>& ports) {
  std::vector<Param> names;
  for (const PortId port : ports) names.emplace_back(graph.NameOf(port));
  return Param::List(std::move(names));
}

// For each step, the names of its ports and of the unserializer that reads their products.
Param DescribeSteps(const Graph& graph) {
  Param steps = Param::Map();
  for (const Graph::Node& node : graph.nodes) {
    Param step;
    std::vector<Param> ports;
    for (const OutputPort& port : node.step.outputs) ports.emplace_back(port.name);
    step.Set("ports", Param::List(std::move(ports)));
    const Param& settings = node.step.settings;
    // Without a serializer beside it, it is only for the step's inputs.
    const bool is_paired = settings.Find("serializer") || settings.Find("_serializer_pickle");
    if (const Param* name = settings.Find("unserializer"); name != nullptr && is_paired) {
      step.Set("unserializer", *name);
    }
    steps.Append(node.step.name, std::move(step));
  }
  return steps;
}

Param DescribeOutcomes(const std::vector<StepOutcome>& outcomes) {
  std::vector<Param> rows;
  for (const StepOutcome& outcome : outcomes) {
    rows.push_back(Param::List({outcome.step, outcome.result == StepOutcome::Result::kRan,
                                outcome.reason, absl::ToDoubleSeconds(outcome.elapsed)}));
  }
  return Param::List(std::move(rows));
}

// The `named` steps, and all that follow from them. What only fed a swapped step is not among them.
absl::StatusOr<std::vector<std::string>> Downstream(const Graph& graph, const Param& named) {
  std::vector<bool> is_reached(graph.nodes.size());
  for (const Param& name : named.items()) {
    const std::string step = name.text().substr(0, name.text().find('.'));
    WEIR_ASSIGN_OR_RETURN(const std::vector<int> found, graph.FindSteps(step));
    for (const int index : found) is_reached[index] = true;
  }
  std::vector<std::string> steps;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const PortId source : graph.nodes[index].sources) {
      if (is_reached[source.step]) is_reached[index] = true;
    }
    if (is_reached[index]) steps.push_back(graph.nodes[index].step.name);
  }
  return steps;
}

absl::StatusOr<Message> Parse(const Message& request) {
  WEIR_ASSIGN_OR_RETURN(Param tree, ParseYaml(request["text"].text(), request["file"].text()));
  Message answer;
  answer.header.Set("tree", std::move(tree));
  return answer;
}

}  // namespace

// A graph with a run or a service.
struct Session::Held {
  std::unique_ptr<Context> in_memory;  // The service's.
  Graph graph;
  std::unique_ptr<Service> service;
  absl::Mutex mu;
  std::unique_ptr<Run> run;  // Used under `mu`.
  std::optional<Footing> footing;
};

Session::Session(std::unique_ptr<Context> context, Environment environment)
    : context_(std::move(context)), environment_(std::move(environment)) {}

Session::~Session() = default;

absl::StatusOr<Message> Session::Answer(const Message& request) {
  const std::string& op = request["op"].text();
  if (op == "call") return CallService(request);
  if (op == "serve") return StartService(request);
  if (op == "run") return StartRun(request);
  if (op == "output") return Output(request);
  if (op == "parse") return Parse(request);
  return absl::UnimplementedError(absl::StrCat("unknown request ", op));
}

absl::StatusOr<Message> Session::StartRun(const Message& request) {
  auto held = std::make_shared<Held>();
  WEIR_ASSIGN_OR_RETURN(held->graph, GraphOf(request, environment_));
  WEIR_ASSIGN_OR_RETURN(const std::vector<PortId> ports, FindPorts(held->graph, request["inputs"]));
  WEIR_ASSIGN_OR_RETURN(std::vector<Value> values, TakeValues(request));
  std::map<PortId, Value> given;
  for (size_t i = 0; i < ports.size(); ++i) given.emplace(ports[i], std::move(values.at(i)));

  RunOptions options = {.state = request["state"].text()};
  options.computes_all = true;
  WEIR_ASSIGN_OR_RETURN(options.steps, request["steps"].AsTexts());
  if (options.steps.empty()) {
    WEIR_ASSIGN_OR_RETURN(options.steps, Downstream(held->graph, request["swapped"]));
  }
  WEIR_ASSIGN_OR_RETURN(options.force, request["force"].AsBoolean());
  WEIR_ASSIGN_OR_RETURN(options.side_effects, request["side_effects"].AsBoolean());
  held->run = Run::Execute(*context_, held->graph, options, std::move(given));
  absl::Status status = held->run->status();
  status.Update(context_->WriteReport(status));
  WEIR_RETURN_IF_ERROR(status);
  held->footing.emplace(held->graph, *held->run, options, std::set(ports.begin(), ports.end()));

  Message answer;
  answer.header.Set("steps", DescribeSteps(held->graph));
  answer.header.Set("outcomes", DescribeOutcomes(held->run->outcomes()));
  answer.header.Set("summary", SummaryTable(held->run->outcomes()));
  Hold(request, std::move(held));
  return answer;
}

absl::StatusOr<Message> Session::Output(const Message& request) {
  WEIR_ASSIGN_OR_RETURN(const std::shared_ptr<Held> held, Find(request));
  WEIR_ASSIGN_OR_RETURN(const PortId port, held->graph.FindPort(request["port"].text()));
  const absl::MutexLock lock(held->mu);
  WEIR_RETURN_IF_ERROR(held->footing->Check(port));
  WEIR_ASSIGN_OR_RETURN(Value value, held->run->Output(port));
  if (request["as"].text() == "table") {
    WEIR_ASSIGN_OR_RETURN(value, AsTable(*context_, value));
  } else if (request["as"].text() == "bytes") {
    WEIR_ASSIGN_OR_RETURN(value, AsObject(value));
  }
  absl::StatusOr<Message> answer = GiveValues(*context_, {std::move(value)});
  WEIR_RETURN_IF_ERROR(context_->WriteReport(answer.status()));
  return answer;
}

absl::StatusOr<Message> Session::StartService(const Message& request) {
  auto held = std::make_shared<Held>();
  WEIR_ASSIGN_OR_RETURN(held->graph, GraphOf(request, environment_));
  const Graph& graph = held->graph;
  Graph::Served ports = graph.served.value_or(Graph::Served());
  if (request.header.Find("inputs") != nullptr) {
    WEIR_ASSIGN_OR_RETURN(ports.inputs, FindPorts(graph, request["inputs"]));
  }
  if (request.header.Find("outputs") != nullptr) {
    WEIR_ASSIGN_OR_RETURN(ports.outputs, FindPorts(graph, request["outputs"]));
  }
  if (request.header.Find("load") != nullptr) {
    WEIR_ASSIGN_OR_RETURN(ports.loaded, FindPorts(graph, request["load"]));
  }
  WEIR_ASSIGN_OR_RETURN(const bool allow_stale, request["allow_stale"].AsBoolean());
  if (ports.outputs.empty()) {
    return absl::InvalidArgumentError("name the steps to return, in `outputs` or a `serve` block");
  }

  Options options = context_->options();
  options.workers.clear();
  options.ui.clear();
  options.in_process = options.in_memory = true;
  WEIR_ASSIGN_OR_RETURN(held->in_memory, Context::Create(std::move(options), {"weir"}));
  WEIR_ASSIGN_OR_RETURN(held->service, Service::Start(*held->in_memory, graph, ports,
                                                      request["state"].text(), allow_stale));
  Message answer;
  answer.header.Set("steps", DescribeSteps(graph));
  answer.header.Set("inputs", NamesOf(graph, ports.inputs));
  answer.header.Set("outputs", NamesOf(graph, ports.outputs));
  Hold(request, std::move(held));
  return answer;
}

absl::StatusOr<Message> Session::CallService(const Message& request) {
  WEIR_ASSIGN_OR_RETURN(const std::shared_ptr<Held> held, Find(request));
  WEIR_ASSIGN_OR_RETURN(std::vector<Value> values, TakeValues(request));
  WEIR_ASSIGN_OR_RETURN(values, held->service->Call(std::move(values)));
  return GiveValues(*held->in_memory, values);
}

void Session::Hold(const Message& request, std::shared_ptr<Held> held) {
  const absl::MutexLock lock(mu_);
  held_.emplace(request["handle"].text(), std::move(held));
}

absl::StatusOr<std::shared_ptr<Session::Held>> Session::Find(const Message& request) {
  const absl::MutexLock lock(mu_);
  const auto found = held_.find(request["handle"].text());
  if (found == held_.end()) return absl::NotFoundError("it has been closed");
  return found->second;
}

void Session::Free(const std::string& handle) {
  decltype(held_)::node_type freed;  // Outlives the lock, since removing its files takes time.
  const absl::MutexLock lock(mu_);
  freed = held_.extract(handle);
}

}  // namespace weir::pipeline::session
