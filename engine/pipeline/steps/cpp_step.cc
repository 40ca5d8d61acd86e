#include <cstdint>
#include <exception>
#include <ranges>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "engine/pipeline/model/settings.h"
#include "engine/pipeline/steps/kinds.h"
#include "engine/pipeline/steps/step_call.h"
#include "serde/status.h"

namespace weir {
namespace {

// A name that two functions claim has none.
std::map<std::string, StepFunction>& Registered() {
  static absl::NoDestructor<std::map<std::string, StepFunction>> functions;
  return *functions;
}

}  // namespace

bool RegisterStep(std::string name, StepFunction function) {
  const auto entry = Registered().emplace(std::move(name), function).first;
  if (entry->second != function) entry->second = nullptr;
  return true;
}

namespace pipeline {
namespace {

class CppLogic final : public Logic {
 public:
  CppLogic(StepFunction function, std::string params)
      : function_(function), params_(std::move(params)) {}

  const Signature& signature() const override { return signature_; }

  absl::StatusOr<Ingredients> FindIngredients() const override {
    // The same in every process of one binary, wherever that is loaded.
    const intptr_t offset =
        reinterpret_cast<intptr_t>(function_) - reinterpret_cast<intptr_t>(&RegisterStep);
    return Ingredients{.facts = {{"the function", absl::StrCat(offset)}, {"a parameter", params_}},
                       .files = {{"the program", "/proc/self/exe"}}};
  }

  absl::StatusOr<Values> Run(const Call& call) const override {
    Values outputs;
    StepCall step(call, outputs);
    try {
      WEIR_RETURN_IF_ERROR(function_(step));
    } catch (const std::exception& error) {
      return absl::UnknownError(absl::StrCat("its function threw: ", error.what()));
    } catch (...) {
      return absl::UnknownError("its function threw something that is not a std::exception");
    }
    return outputs;
  }

 private:
  const StepFunction function_;
  const std::string params_;
  const Signature signature_;
};

absl::StatusOr<StepFunction> FindFunction(const Param& body, const Environment& environment) {
  WEIR_ASSIGN_OR_RETURN(const std::string name, body.AsText());
  std::map<std::string, StepFunction> functions = environment.functions;
  functions.insert_range(Registered());
  if (functions.empty()) {
    return absl::NotFoundError(absl::StrCat("this program has no C++ steps; run the pipeline with ",
                                            "the one that has WEIR_STEP(", name, ", ...)"));
  }
  if (!functions.contains(name)) {
    return absl::NotFoundError(
        Unknown("function", name, {std::from_range, std::views::keys(functions)}));
  }
  if (functions[name] != nullptr) return functions[name];
  return absl::FailedPreconditionError(
      absl::StrCat("two functions are registered as ", name, "; rename one"));
}

std::unique_ptr<const Logic> Make(const Step& step, Workshop& workshop) {
  const absl::StatusOr<StepFunction> function = FindFunction(step.body, workshop.environment);
  if (!Settings(step, workshop.problems).Check("", step.body, function.status())) return nullptr;
  return std::make_unique<CppLogic>(*function, step.params.Json());
}

}  // namespace

bool HasCppSteps() { return !Registered().empty(); }

const StepKind& CppKind() {
  static const StepKind kind = {.name = "cpp", .make = Make};
  return kind;
}

}  // namespace pipeline
}  // namespace weir
