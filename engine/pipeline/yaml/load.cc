#include "engine/pipeline/yaml/load.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/io/file.h"
#include "engine/pipeline/steps/kinds.h"
#include "engine/pipeline/yaml/expander.h"
#include "engine/pipeline/yaml/place.h"
#include "engine/pipeline/yaml/ports.h"
#include "engine/pipeline/yaml/step_reader.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

constexpr std::string_view kExample = "steps: {one: {sql: SELECT 1}}";

void CheckTopKeys(const Param& document, const Place& place) {
  std::vector<std::string> known = {"steps", "params", "serializers", "serve"};
  for (const StepKind* kind : StepKinds()) {
    for (const std::string_view key : kind->shared_keys) known.emplace_back(key);
  }
  for (size_t i = 0; i < document.keys().size(); ++i) {
    const std::string& key = document.keys()[i];
    // An x- key is a place for anchors.
    if (key.starts_with("x-") || std::ranges::contains(known, key)) continue;
    place.AddUnknownKey(key, document.items()[i], known);
  }
}

std::optional<Serving> ReadServing(const Param& block, const Place& place) {
  if (!place.IsMap(block, "{inputs: [flights], outputs: [predict]}")) return std::nullopt;
  place.CheckKeys(block, {"inputs", "outputs", "load"});
  Serving serving = {.line = block.line};
  if (const Param* names = Given(block, "inputs"))
    serving.inputs = place.In("inputs").Texts(*names);
  if (const Param* names = Given(block, "load")) serving.load = place.In("load").Texts(*names);
  const Param* names = Given(block, "outputs");
  if (names == nullptr || (!names->is_scalar() && names->items().empty())) {
    place.Add(block.line, "give the outputs that a request returns");
    return std::nullopt;
  }
  serving.outputs = place.In("outputs").Texts(*names);
  return serving;
}

std::optional<Param> ReadParams(const Param& document, const Param& overrides, Expander& expander,
                                const Place& place) {
  const Param* given = Given(document, "params");
  const Param declared = given != nullptr ? *given : Param::Map();
  if (!place.IsMap(declared, "{year: 2024}")) return std::nullopt;
  for (size_t i = 0; i < declared.keys().size(); ++i) {
    if (!declared.keys()[i].contains('.')) continue;
    place.Add(declared.items()[i].line,
              absl::StrCat(declared.keys()[i],
                           " has a dot, which a reference takes for a key of a "
                           "map; rename it, or make it a map"));
  }
  return expander.ResolveParams(declared, overrides);
}

Description Describe(const Param& document, std::string file, std::string folder,
                     const Param& overrides, Problems& problems) {
  Description description = {.file = std::move(file), .folder = std::move(folder)};
  const Place top(problems);
  if (!top.IsMap(document, kExample)) return description;
  CheckTopKeys(document, top);
  Expander expander(document, problems);
  std::optional<Param> params = ReadParams(document, overrides, expander, top.In("params"));
  if (!params) return description;
  description.params = *std::move(params);

  Param filled = Param::Map();
  for (const char* key : {"serializers", "serve"}) {
    const Param* written = Given(document, key);
    if (written == nullptr) continue;
    if (std::optional<Param> value = expander.Expand(*written, description.params, key)) {
      filled.Set(key, *std::move(value));
    }
  }
  description.serializers = ReadSerializers(filled, top);

  const Param* steps = Given(document, "steps");
  if (steps != nullptr && !top.In("steps").IsMap(*steps, "{one: {sql: SELECT 1}}")) {
    return description;
  }
  if (steps == nullptr || steps->keys().empty()) {
    const Param* key = document.Find("steps");
    top.Add(key != nullptr ? key->line : 0,
            absl::StrCat("there are no steps; write some, as in ", kExample));
    return description;
  }
  StepReader reader(document, description, expander, problems);
  for (size_t i = 0; i < steps->keys().size(); ++i)
    reader.Read(steps->keys()[i], steps->items()[i]);
  if (const Param* block = Given(filled, "serve")) {
    description.serving = ReadServing(*block, top.In("serve"));
  }
  return description;
}

absl::StatusOr<std::string> ReadPipeline(const std::string& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (!error && size > kMaxPipelineBytes) {
    return absl::FailedPreconditionError(absl::StrCat(path, ": it is larger than 256 MiB"));
  }
  return ReadFile(path);
}

}  // namespace

absl::StatusOr<Description> LoadFile(const std::string& path, const Param& overrides,
                                     Problems& problems) {
  WEIR_ASSIGN_OR_RETURN(const std::string text, ReadPipeline(path));
  WEIR_ASSIGN_OR_RETURN(const Param document, ParseYaml(text, path));
  // A link to the file, as a ConfigMap makes, does not move the pipeline.
  std::error_code error;
  std::string folder =
      std::filesystem::canonical(std::filesystem::absolute(path, error).parent_path(), error);
  if (error) return FileError(error.value(), "find the folder of", path);
  return Describe(document, path, std::move(folder), overrides, problems);
}

absl::StatusOr<Description> LoadFile(const std::string& path, const Param& overrides) {
  Problems problems(path);
  WEIR_ASSIGN_OR_RETURN(Description description, LoadFile(path, overrides, problems));
  if (!problems.empty()) return problems.status();
  return description;
}

absl::StatusOr<Description> LoadText(std::string_view text, std::string file, std::string folder,
                                     const Param& overrides) {
  WEIR_ASSIGN_OR_RETURN(const Param document, ParseYaml(text, file));
  return LoadTree(document, std::move(file), std::move(folder), overrides);
}

absl::StatusOr<Description> LoadTree(const Param& tree, std::string file, std::string folder,
                                     const Param& overrides) {
  Problems problems(file);
  Description description = Describe(tree, std::move(file), std::move(folder), overrides, problems);
  if (!problems.empty()) return problems.status();
  return description;
}

}  // namespace weir::pipeline
