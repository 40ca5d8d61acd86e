#pragma once

#include "absl/status/status.h"
#include "engine/pipeline/model/description.h"

namespace weir::pipeline {

// Completes the product's serializer, and checks its options. Unless the author chose a format, it
// comes from the step's mapping, the pipeline's, the built-in formats, or a fallback.
absl::Status ChooseSerializer(const Serializers& step, const Serializers& pipeline,
                              Product& product);

}  // namespace weir::pipeline
