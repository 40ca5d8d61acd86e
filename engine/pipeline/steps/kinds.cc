#include "engine/pipeline/steps/kinds.h"

#include "engine/pipeline/external/external_step.h"
#include "engine/pipeline/python/python_step.h"

namespace weir::pipeline {

const std::vector<const StepKind*>& StepKinds() {
  static const std::vector kinds = {&ReadKind(),    &SqlKind(),    &CppKind(),
                                    &CommandKind(), &PythonKind(), &ExternalKind()};
  return kinds;
}

}  // namespace weir::pipeline
