#include "engine/cli/pipeline_command.h"

#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/dataset/context.h"
#include "engine/driver/interrupt.h"
#include "engine/io/file_system.h"
#include "engine/pipeline/steps/kinds.h"
#include "engine/pipeline/yaml/load.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

namespace fs = std::filesystem;

// Only lists, maps and quoted texts go through the YAML parser, which would cut `a #b` short.
absl::StatusOr<Param> ParseValue(std::string_view text) {
  if (text.empty()) return Param("");
  const auto is_between = [&](char first, char last) {
    return text.size() > 1 && text.front() == first && text.back() == last;
  };
  if (is_between('[', ']') || is_between('{', '}')) {
    absl::StatusOr<Param> tree = pipeline::ParseYaml(text, "");
    if (tree.ok()) return tree;
    return absl::InvalidArgumentError(
        absl::StrCat(tree.status().message(), "; if the value is a text, put it in quotes"));
  }
  if (is_between('"', '"') || is_between('\'', '\'')) {
    absl::StatusOr<Param> quoted = pipeline::ParseYaml(text, "");
    if (quoted.ok() && quoted->kind() == Param::Kind::kText) return quoted;
  }
  return Param::FromWord(std::string(text));
}

absl::Status SetParam(std::string_view setting, Param& params) {
  const size_t equals = setting.find('=');
  if (equals == 0 || equals == std::string_view::npos) {
    return absl::InvalidArgumentError("expected NAME=VALUE, as in year=2024");
  }
  WEIR_ASSIGN_OR_RETURN(Param value, ParseValue(setting.substr(equals + 1)));
  params.Set(std::string(setting.substr(0, equals)), std::move(value));
  return absl::OkStatus();
}

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// Empty if the folder has none.
std::string PipelineIn(const fs::path& folder) {
  for (const char* name : {"pipeline.yaml", "pipeline.yml"}) {
    if (Exists(folder / name)) return folder / name;
  }
  return "";
}

// Otherwise `word` is a step, or a step's port.
bool NamesPipeline(const std::string& word) {
  if (word.contains('/') || word.starts_with('.')) return true;
  if (word.ends_with(".yaml") || word.ends_with(".yml")) return true;
  if (!Exists(word)) return false;
  return word.ends_with(".json") || PipelineIn("").empty();
}

// Takes the file from the front of `args`, if it is there.
absl::StatusOr<std::string> FindPipeline(std::vector<std::string>& args) {
  std::string folder;
  if (!args.empty() && NamesPipeline(args.front())) {
    std::string named = std::move(args.front());
    args.erase(args.begin());
    if (std::error_code ignored; !fs::is_directory(named, ignored)) return named;
    folder = std::move(named);
  }
  if (std::string file = PipelineIn(folder); !file.empty()) return file;
  return absl::NotFoundError(
      absl::StrCat("there is no pipeline.yaml in ", folder.empty() ? "this folder" : folder,
                   "; name a pipeline's file, or make one with `weir init`"));
}

absl::StatusOr<std::string> AbsoluteState(const std::string& state) {
  if (state.empty()) return state;
  WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(state));
  return file_system->Absolute(state);
}

}  // namespace

std::vector<Flag> PipelineCommand::Flags(bool runs_jobs) {
  std::vector<Flag> flags = {
      {"param", "NAME=VALUE",
       "Sets a parameter to a word, or to a list such as [1, 2]. Repeatable.",
       [this](std::string_view setting) { return SetParam(setting, params); }, false},
      {"state", "DIR", "What runs remember, local or on S3. Default: .weir beside the pipeline.",
       SetText(state)},
      {"python", "PATH", "The interpreter of Python steps. Default: python3.",
       SetText(environment.python)},
  };
  if (runs_jobs) flags.append_range(JobFlags(options));
  return flags;
}

absl::Status PipelineCommand::Load(absl::Span<const std::string> words,
                                   absl::Span<const Flag> flags) {
  WEIR_ASSIGN_OR_RETURN(Arguments arguments, ParseFlags(words, flags));
  WEIR_RETURN_IF_ERROR(CheckOptions(options));
  args = std::move(arguments.args);
  environment.registration_required = options.registration_required;
  const auto load = [&]() -> absl::Status {
    WEIR_ASSIGN_OR_RETURN(const std::string file, FindPipeline(args));
    WEIR_ASSIGN_OR_RETURN(state, AbsoluteState(state));
    pipeline::Problems problems(file);
    WEIR_ASSIGN_OR_RETURN(pipeline::Description description,
                          pipeline::LoadFile(file, params, problems));
    WEIR_ASSIGN_OR_RETURN(graph,
                          pipeline::Resolve(std::move(description), environment, state, problems));
    return absl::OkStatus();
  };
  return AsFailure(load());
}

absl::StatusOr<std::unique_ptr<Context>> PipelineCommand::NewContext() const {
  Options chosen = options;
  // Weir's own operators need no process of their own, and Python steps have theirs.
  chosen.in_process |= chosen.workers.empty() && !pipeline::HasCppSteps();
  HandleInterrupts();
  return Context::Create(std::move(chosen), {"weir"});
}

absl::Status AsFailure(const absl::Status& status) {
  return absl::IsInvalidArgument(status) ? absl::FailedPreconditionError(status.message()) : status;
}

}  // namespace weir::cli
