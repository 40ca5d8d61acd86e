#pragma once

#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/description.h"
#include "engine/pipeline/model/problems.h"

namespace weir::pipeline {

// Reads a step's own keys. One that is wrong becomes a problem, and gives an empty value.
class Settings {
 public:
  Settings(const Step& step, Problems& problems) : step_(step), problems_(problems) {}

  // `read` is &Param::AsText, say.
  template <typename T>
  T Take(std::string_view key, const Param& value, absl::StatusOr<T> (Param::*read)() const) {
    absl::StatusOr<T> result = (value.*read)();
    return Check(key, value, result.status()) ? *std::move(result) : T();
  }

  // The same for a setting that may be missing.
  template <typename T>
  T Get(std::string_view key, absl::StatusOr<T> (Param::*read)() const) {
    const Param* value = step_.settings.Find(key);
    return value == nullptr ? T() : Take(key, *value, read);
  }

  // Returns whether `status` is ok. `key` may be empty.
  bool Check(std::string_view key, const Param& value, const absl::Status& status);
  bool ok() const { return ok_; }

 private:
  const Step& step_;
  Problems& problems_;
  bool ok_ = true;
};

}  // namespace weir::pipeline
