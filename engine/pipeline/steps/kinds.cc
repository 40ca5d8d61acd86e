#include "engine/pipeline/steps/kinds.h"

namespace weir::pipeline {

[[gnu::weak]] const StepKind& PythonKind();
[[gnu::weak]] const StepKind& ExternalKind();

const std::vector<const StepKind*>& StepKinds() {
  static const std::vector<const StepKind*> kinds = [] {
    std::vector all = {&ReadKind(), &SqlKind(), &CppKind(), &CommandKind()};
    if (PythonKind != nullptr) all.push_back(&PythonKind());
    if (ExternalKind != nullptr) all.push_back(&ExternalKind());
    return all;
  }();
  return kinds;
}

}  // namespace weir::pipeline
