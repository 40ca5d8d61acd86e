#include "engine/pipeline/api/pipeline.h"

#include <filesystem>
#include <ranges>
#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/io/file.h"
#include "engine/pipeline/api/footing.h"
#include "engine/pipeline/serve/service.h"
#include "engine/pipeline/yaml/load.h"
#include "serde/status.h"

namespace weir {
namespace {

Param ListOf(const std::vector<std::string>& texts) {
  return Param::List({texts.begin(), texts.end()});
}

Param MapAt(const Param& parent, std::string_view key) {
  const Param* found = parent.Find(key);
  return found != nullptr && found->kind() == Param::Kind::kMap ? *found : Param::Map();
}

void SetInside(Param& parent, const std::string& key, const std::string& name, Param value) {
  Param map = MapAt(parent, key);
  map.Set(name, std::move(value));
  parent.Set(key, std::move(map));
}

}  // namespace

Pipeline::Step& Pipeline::Step::Input(const std::string& port, const std::string& from) {
  SetInside(keys_, "inputs", port, from);
  return *this;
}

Pipeline::Step& Pipeline::Step::Product(const std::string& path) {
  keys_.Set("product", path);
  return *this;
}

Pipeline::Step& Pipeline::Step::Product(const std::string& port, const std::string& path) {
  SetInside(keys_, "product", port, path);
  return *this;
}

Pipeline::Step& Pipeline::Step::Parameter(const std::string& name, Param value) {
  SetInside(keys_, "params", name, std::move(value));
  return *this;
}

Pipeline::Step& Pipeline::Step::SideEffect() {
  keys_.Set("side_effect", true);
  return *this;
}

Pipeline::Step& Pipeline::Step::Set(const std::string& key, std::string_view yaml) {
  absl::StatusOr<Param> value = pipeline::ParseYaml(yaml, absl::StrCat("step ", name_, ": ", key));
  error_.Update(value.status());
  if (value.ok()) keys_.Set(key, *std::move(value));
  return *this;
}

Pipeline::Pipeline(std::string folder) {
  std::error_code ignored;
  folder_ = std::filesystem::weakly_canonical(std::filesystem::absolute(std::move(folder), ignored),
                                              ignored);
}

absl::StatusOr<Pipeline> Pipeline::Load(const std::string& path) {
  Pipeline loaded(std::filesystem::path(path).parent_path() / ".");
  loaded.file_ = path;
  WEIR_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  WEIR_ASSIGN_OR_RETURN(loaded.tree_, pipeline::ParseYaml(text, path));
  if (loaded.tree_.kind() == Param::Kind::kMap) return loaded;
  return absl::FailedPreconditionError(absl::StrCat(path, " is no pipeline; it needs `steps`"));
}

void Pipeline::SetParameter(const std::string& name, Param value) {
  if (file_.empty()) SetInside(tree_, "params", name, Param());
  overrides_.Set(name, std::move(value));
}

Pipeline::Step& Pipeline::Read(const std::string& name, const std::string& path) {
  return Add(name, "read", path);
}

Pipeline::Step& Pipeline::Sql(const std::string& name, const std::string& query) {
  return Add(name, "sql", query);
}

Pipeline::Step& Pipeline::Cpp(const std::string& name, StepFunction function) {
  Step& step = Add(name, "cpp", absl::StrCat("the function of ", name));
  step.function_ = function;
  return step;
}

Pipeline::Step& Pipeline::Command(const std::string& name, const std::vector<std::string>& words) {
  return Add(name, "command", ListOf(words));
}

Pipeline::Step& Pipeline::Add(const std::string& name, const std::string& kind, Param body) {
  Step& step = steps_.emplace_back();
  step.name_ = name;
  step.keys_.Set(kind, std::move(body));
  return step;
}

absl::StatusOr<pipeline::Graph> Pipeline::Resolve(const Context& context, Param tree) const {
  pipeline::Environment environment = {.registration_required =
                                           context.options().registration_required};
  Param steps = MapAt(tree, "steps");
  for (const Step& step : steps_) {
    WEIR_RETURN_IF_ERROR(step.error_);
    steps.Set(step.name_, step.keys_);
    if (step.function_ != nullptr)
      environment.functions[step.keys_.Find("cpp")->text()] = step.function_;
  }
  if (!steps_.empty()) tree.Set("steps", std::move(steps));
  WEIR_ASSIGN_OR_RETURN(pipeline::Description description,
                        pipeline::LoadTree(tree, file_, folder_, overrides_));
  return pipeline::Resolve(std::move(description), environment);
}

PipelineRun Pipeline::Run(Context& context, const RunOptions& options,
                          const NamedTables& given) const {
  PipelineRun run(context);
  run.status_ = [&]() -> absl::Status {
    WEIR_ASSIGN_OR_RETURN(pipeline::Graph graph, Resolve(context, tree_));
    run.graph_ = std::make_unique<const pipeline::Graph>(std::move(graph));
    std::map<pipeline::PortId, pipeline::Value> values;
    for (const auto& [name, table] : given) {
      WEIR_ASSIGN_OR_RETURN(const pipeline::PortId port, run.graph_->FindPort(name));
      values.emplace(port, table);
    }
    const std::set<pipeline::PortId> ports(std::from_range, std::views::keys(values));
    run.run_ = pipeline::Run::Execute(context, *run.graph_, options, std::move(values));
    run.footing_ = std::make_shared<pipeline::Footing>(*run.graph_, *run.run_, options, ports);
    return run.run_->status();
  }();
  return run;
}

absl::StatusOr<PipelineService> Pipeline::Serve(Context& context,
                                                const std::vector<std::string>& inputs,
                                                const std::vector<std::string>& outputs,
                                                const ServeOptions& options) const {
  Param tree = tree_;
  if (!inputs.empty()) SetInside(tree, "serve", "inputs", ListOf(inputs));
  if (!outputs.empty()) SetInside(tree, "serve", "outputs", ListOf(outputs));
  if (options.load.has_value()) SetInside(tree, "serve", "load", ListOf(*options.load));
  WEIR_ASSIGN_OR_RETURN(pipeline::Graph graph, Resolve(context, std::move(tree)));
  if (!graph.served.has_value()) {
    return absl::InvalidArgumentError(
        "name the steps that a request replaces, and those it returns");
  }
  PipelineService service;
  service.graph_ = std::make_shared<const pipeline::Graph>(std::move(graph));
  WEIR_ASSIGN_OR_RETURN(service.service_,
                        pipeline::Service::Start(context, *service.graph_, *service.graph_->served,
                                                 options.state, options.allow_stale));
  return service;
}

}  // namespace weir
