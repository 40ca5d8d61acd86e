// The `python` kind of step.

#include "engine/pipeline/python/python_step.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/pipeline/model/logic.h"
#include "engine/pipeline/model/settings.h"
#include "engine/pipeline/python/recipe.h"
#include "engine/pipeline/python/run_step.h"

namespace weir::pipeline {
namespace {

class PythonLogic final : public Logic {
 public:
  PythonLogic(Signature signature, Recipe recipe)
      : signature_(std::move(signature)), recipe_(std::move(recipe)) {}

  const Signature& signature() const override { return signature_; }

  absl::StatusOr<Ingredients> FindIngredients() const override {
    Ingredients ingredients = {.facts = recipe_.code->facts};
    for (size_t i = 0; i < recipe_.params.keys().size(); ++i) {
      ingredients.facts["parameter " + recipe_.params.keys()[i]] = recipe_.params.items()[i].Json();
    }
    ingredients.facts["the partitioning"] =
        absl::StrCat(recipe_.is_partitioned, absl::StrJoin(recipe_.partition_by, ","));
    return ingredients;
  }

  absl::StatusOr<Values> Run(const Call& call) const override {
    return RunPythonStep(recipe_, memory_, call);
  }

  absl::StatusOr<Value> ReadTable(const Call& call, const std::string& input,
                                  const Stored& stored) const override {
    return UnserializeTable(recipe_, memory_, call, input, stored);
  }

  absl::StatusOr<Value> StoreTable(const Call& call, const std::string& output,
                                   const Value& table) const override {
    return SerializeTable(recipe_, memory_, call, output, table);
  }

 private:
  const Signature signature_;
  const Recipe recipe_;
  mutable StepMemory memory_;
};

bool IsOtherStep(const Description& pipeline, const Step& step, const std::string& name) {
  return name != step.name && std::ranges::any_of(pipeline.steps, [&](const Step& other) {
           return other.name == name || other.foreach == name;
         });
}

// A name means the step's own input or parameter first, then a step, then a pipeline's parameter.
void BindParameters(const Step& step, const Description& pipeline, Recipe& recipe,
                    Signature& signature) {
  const PythonCode& code = *recipe.code;
  for (const auto& [name, has_default] : code.parameters) {
    const bool is_own = step.params.Find(name) != nullptr || step.item.Find(name) != nullptr;
    const bool is_input = std::ranges::contains(step.inputs, name, &InputPort::name) ||
                          (!is_own && IsOtherStep(pipeline, step, name));
    const Param* value = step.params.Find(name);
    if (value == nullptr) value = step.scope.Find(name);
    if (!is_input && value != nullptr) {
      recipe.params.Set(name, *value);
    } else if (is_input || !has_default) {
      Signature::Input& input = signature.inputs.emplace_back(name);
      if (code.input_contracts.contains(name)) input.contract = code.input_contracts.at(name);
    }
  }
}

void BindOtherParams(const Step& step, Recipe& recipe, Settings& settings) {
  std::vector<std::string> names;
  for (const auto& parameter : recipe.code->parameters) names.push_back(parameter.name);
  for (size_t i = 0; i < step.params.keys().size(); ++i) {
    const std::string& name = step.params.keys()[i];
    if (std::ranges::contains(step.inputs, name, &InputPort::name)) {
      settings.Check("params", step.params.items()[i],
                     absl::InvalidArgumentError(name + " is also an input; rename one"));
    } else if (recipe.code->is_module || recipe.code->takes_keywords) {
      recipe.params.Set(name, step.params.items()[i]);
    } else if (!std::ranges::contains(names, name)) {
      settings.Check("params", step.params.items()[i],
                     absl::InvalidArgumentError(Unknown("parameter", name, names)));
    }
  }
}

Signature SignatureOf(const Step& step, const Description& pipeline, Recipe& recipe) {
  const PythonCode& code = *recipe.code;
  Signature signature = {.output_contracts = code.output_contracts,
                         .side_effect = code.side_effect};
  // A side effect may name an input only to come after it.
  signature.takes_other_inputs = code.is_module || code.takes_upstream || code.takes_keywords ||
                                 std::max(step.side_effect, code.side_effect) != SideEffect::kNo;
  if (code.is_module) recipe.params = step.scope;
  BindParameters(step, pipeline, recipe, signature);
  for (const std::string& name : code.mentions) {
    if (step.inputs.empty() && IsOtherStep(pipeline, step, name) &&
        !std::ranges::contains(signature.inputs, name, &Signature::Input::name)) {
      signature.inputs.push_back({.name = name});
    }
  }
  return signature;
}

void ChoosePartitioning(const Step& step, Recipe& recipe, Settings& settings) {
  recipe.is_partitioned = recipe.code->is_partitioned;
  recipe.partition_by = recipe.code->partition_by;
  if (step.settings.Find("partitioned") != nullptr) {
    recipe.is_partitioned = settings.Get("partitioned", &Param::AsBoolean);
    if (!recipe.is_partitioned) recipe.partition_by.clear();
  }
  if (step.settings.Find("partition_by") != nullptr) {
    recipe.partition_by = settings.Get("partition_by", &Param::AsTexts);
  }
  recipe.is_partitioned |= !recipe.partition_by.empty();
  if (recipe.is_partitioned &&
      std::max(step.side_effect, recipe.code->side_effect) != SideEffect::kNo) {
    settings.Check(
        "", step.body,
        absl::InvalidArgumentError("a side effect runs once, so it cannot be partitioned"));
  }
}

std::unique_ptr<const Logic> MakePythonLogic(const Step& step, Workshop& workshop) {
  Settings settings(step, workshop.problems);
  settings.Get("serializer", &Param::AsText);
  settings.Get("unserializer", &Param::AsText);
  settings.Get("_modules", &Param::AsTexts);
  if (!settings.ok()) return nullptr;
  const auto code = DescribeCode(step, workshop);
  if (!settings.Check("python", step.body, code.status())) return nullptr;

  Recipe recipe = {.code = *code,
                   .registration_required = workshop.environment.registration_required,
                   .has_fallback_format = step.serializers.fallback.has_value() ||
                                          workshop.pipeline.serializers.fallback.has_value()};
  Signature signature = SignatureOf(step, workshop.pipeline, recipe);
  BindOtherParams(step, recipe, settings);
  ChoosePartitioning(step, recipe, settings);
  if (!settings.ok()) return nullptr;
  return std::make_unique<PythonLogic>(std::move(signature), std::move(recipe));
}

}  // namespace

const StepKind& PythonKind() {
  // The last five settings carry code that has no file, as a notebook's.
  static const StepKind kind = {
      .name = "python",
      .keys = {"partitioned", "partition_by", "serializer", "unserializer", "_pickle",
               "_serializer_pickle", "_unserializer_pickle", "_digest", "_modules"},
      .shared_keys = {"serializer", "unserializer"},
      .make = MakePythonLogic};
  return kind;
}

}  // namespace weir::pipeline
