#include "engine/pipeline/python/code.h"

#include <any>
#include <atomic>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/buffer.h"
#include "engine/driver/interrupt.h"
#include "engine/sql/syntax/error.h"
#include "engine/sql/syntax/syntax.h"
#include "serde/checksum.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// What the steps of one pipeline share.
struct Catalog {
  // A child reads the files and packages once for each round.
  int64_t round = [] {
    static std::atomic<int64_t> rounds = 0;
    return ++rounds;
  }();
  std::map<std::string, std::shared_ptr<Sources>> sources;  // By home.
  std::map<std::string, absl::StatusOr<std::shared_ptr<const PythonCode>>> described;
};

// A virtual environment's interpreter is a link, which must stay one.
std::string Interpreter(const Environment& environment) {
  if (environment.python.empty()) return "python3";
  if (!environment.python.contains('/')) return environment.python;
  std::error_code ignored;
  return std::filesystem::absolute(environment.python, ignored);
}

Contract::Mode ModeNamed(std::string_view name) {
  if (name == "cast") return Contract::Mode::kCast;
  return name == "project" ? Contract::Mode::kProject : Contract::Mode::kStrict;
}

class Listener {
 public:
  Listener(PythonCode& code, Sources& sources) : code_(code), sources_(sources) {}

  absl::Status Hear(const python::Message& message) {
    const auto& [verb, name, detail, payload] = message;
    if (verb == "fact") code_.facts[name] = detail;
    if (verb == "source") sources_.Add(name, payload->ToString());
    if (verb == "parameter") code_.parameters.push_back({name, detail == "optional"});
    if (verb == "upstream") code_.takes_upstream = true;
    if (verb == "keywords") code_.takes_keywords = true;
    if (verb == "mention") code_.mentions.push_back(name);
    if (verb == "partitioned") code_.is_partitioned = true;
    if (verb == "key") code_.partition_by.push_back(name);
    if (verb == "interface") code_.interface = name;
    if (verb == "side_effect") {
      code_.side_effect = name == "changed" ? SideEffect::kWhenChanged : SideEffect::kAlways;
    }
    if (verb == "input" || verb == "output") {
      contract_ = &(verb == "input" ? code_.input_contracts : code_.output_contracts)[name];
      *contract_ = {.mode = ModeNamed(detail)};
    }
    return verb == "column" ? AddColumn(name, detail) : absl::OkStatus();
  }

 private:
  absl::Status AddColumn(const std::string& name, const std::string& type) {
    return Annotate(
        sql::Catch(type, [&] { contract_->columns.emplace_back(name, sql::ParseType(type)); }),
        absl::StrCat("field ", name));
  }

  PythonCode& code_;
  Sources& sources_;
  Contract* contract_ = nullptr;  // The last that was announced.
};

absl::StatusOr<std::shared_ptr<const PythonCode>> Ask(PythonCode code, const Param& definition,
                                                      Catalog& catalog) {
  std::shared_ptr<Sources>& sources = catalog.sources[code.home];
  if (sources == nullptr) sources = std::make_shared<Sources>();
  code.sources = sources;
  Listener listener(code, *sources);
  const Param arguments = Param::Map({"definition", "round"}, {definition, catalog.round});
  WEIR_RETURN_IF_ERROR(python::Converse(
      {code.interpreter, code.home, "describe", arguments.Json()}, CheckInterrupt,
      [&](const python::Message& message, python::Child&) { return listener.Hear(message); }));
  return std::make_shared<const PythonCode>(std::move(code));
}

}  // namespace

Keepsake Keepsake::Of(std::string bytes) {
  return {absl::StrCat(serde::Checksum(bytes)),
          std::make_shared<const std::string>(std::move(bytes))};
}

const Keepsake& Sources::Pack() const {
  std::call_once(packing_, [this] {
    const auto json = [](std::string* out, const auto& entry) { *out += entry.second; };
    packed_ = Keepsake::Of(absl::StrCat("[", absl::StrJoin(entries_, ",", json), "]"));
  });
  return packed_;
}

python::Call PythonCode::NewCall(std::string verb, Param arguments) const {
  const Keepsake& packed = sources->Pack();
  arguments.Set("definition", definition.token);
  arguments.Set("sources", packed.token);
  arguments.Set("interface", interface);
  return {.request = {interpreter, home, std::move(verb), arguments.Json()},
          .attachments = {{"definition", definition.bytes}, {"sources", packed.bytes}}};
}

absl::StatusOr<std::shared_ptr<const PythonCode>> DescribeCode(const Step& step,
                                                               Workshop& workshop) {
  WEIR_ASSIGN_OR_RETURN(const std::string target, step.body.AsText());
  PythonCode code = {.interpreter = Interpreter(workshop.environment)};
  code.is_module = target.ends_with(".py") && step.settings.Find("_pickle") == nullptr;

  Param definition = Param::Map({"target"}, {target});
  for (size_t i = 0; i < step.settings.keys().size(); ++i) {
    const std::string& key = step.settings.keys()[i];
    if (key.starts_with("partition")) continue;
    definition.Set(key.substr(key.starts_with('_') ? 1 : 0), step.settings.items()[i]);
  }
  std::vector<Param> roots = {workshop.pipeline.folder};
  if (code.is_module) {
    const auto script =
        (std::filesystem::path(workshop.pipeline.folder) / target).lexically_normal();
    definition.Set("script", script.string());
    if (script.parent_path() != workshop.pipeline.folder) {
      roots.emplace_back(script.parent_path().string());
    }
  }
  code.home = Param::List(std::move(roots)).Json();
  code.definition = Keepsake::Of(definition.Json());

  std::any& shared = workshop.shared["python"];
  auto& catalog = shared.has_value() ? std::any_cast<Catalog&>(shared) : shared.emplace<Catalog>();
  const auto [at, is_new] = catalog.described.try_emplace(code.definition.token);
  if (is_new) at->second = Ask(std::move(code), definition, catalog);
  return at->second;
}

absl::Status CheckInterrupt() {
  return Interrupted() ? absl::CancelledError("interrupted") : absl::OkStatus();
}

}  // namespace weir::pipeline
