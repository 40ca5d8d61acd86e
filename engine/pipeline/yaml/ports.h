#pragma once

// Reads the keys about a step's ports and their storage, after references are filled in.

#include <vector>

#include "engine/pipeline/model/description.h"
#include "engine/pipeline/yaml/place.h"

namespace weir::pipeline {

// From `inputs`.
std::vector<InputPort> ReadInputs(const Param& step, const Place& place);
// From `outputs`, `product`, `schema`, `schema_mode` and `checks`.
std::vector<OutputPort> ReadOutputs(const Param& step, const Place& place);
// From the `serializers` of a step or a pipeline.
Serializers ReadSerializers(const Param& owner, const Place& place);

}  // namespace weir::pipeline
