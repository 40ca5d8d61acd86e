#include "engine/pipeline/model/settings.h"

#include "absl/strings/str_cat.h"

namespace weir::pipeline {

bool Settings::Check(std::string_view key, const Param& value, const absl::Status& status) {
  ok_ &= status.ok();
  return problems_.Check(value.line > 0 ? value.line : step_.line,
                         absl::StrCat("step ", step_.name, key.empty() ? "" : ": ", key), status);
}

}  // namespace weir::pipeline
