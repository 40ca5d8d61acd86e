#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/pipeline/model/param.h"
#include "engine/pipeline/model/problems.h"

namespace weir::pipeline {

// Fills in references, and bounds how much they and each foreach can make of a small file.
class Expander {
 public:
  Expander(const Param& document, Problems& problems);

  // Gives nothing after adding to the problems, each of which starts with `context`.
  std::optional<Param> Expand(const Param& value, const Param& scope, std::string_view context);

  // The pipeline's `declared` parameters, which may name each other in any order. `overrides` are
  // taken as they are, and a name in them such as `db.host` sets one key of a map.
  std::optional<Param> ResolveParams(const Param& declared, const Param& overrides);

  // Counts a copy of `value`. Returns false once there is too much.
  bool Spend(const Param& value);
  // Counts what someone else will make of the references in `value`, and leaves their faults to it.
  void SpendOnReferences(const Param& value, const Param& scope);
  bool is_spent() const { return bytes_left_ < 0; }

 private:
  bool Spend(int64_t bytes, int line);
  std::optional<Param> ExpandText(const Param& text, const Param& scope, std::string_view context);

  Problems& problems_;
  int64_t bytes_left_;
};

}  // namespace weir::pipeline
