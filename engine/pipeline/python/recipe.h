#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/pipeline/model/param.h"
#include "engine/pipeline/python/code.h"

namespace weir::pipeline {

// A step's code, with all that its pipeline has settled about calling it.
struct Recipe {
  std::shared_ptr<const PythonCode> code;
  Param params = Param::Map();  // Those that the code gets.
  bool is_partitioned = false;
  std::vector<std::string> partition_by;
  bool registration_required = false;
  bool has_fallback_format = false;  // The pipeline names a table format for unknown extensions.

  bool HasFormat(const Product& product) const {
    return !product.by_fallback || has_fallback_format;
  }
};

}  // namespace weir::pipeline
