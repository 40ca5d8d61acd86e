#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/pipeline/model/param.h"
#include "engine/pipeline/model/problems.h"

namespace weir::pipeline {

// A part of a pipeline, such as "step delays: checks". It reads values there, and each reader adds
// to the problems if it gives nothing.
class Place {
 public:
  explicit Place(Problems& problems, std::string context = "")
      : problems_(problems), context_(std::move(context)) {}

  Place In(std::string_view part) const;
  const std::string& context() const { return context_; }

  void Add(int line, std::string_view message) const;
  bool Check(int line, const absl::Status& status) const;
  void AddUnknownKey(const std::string& key, const Param& value,
                     const std::vector<std::string>& known) const;

  // A null counts as an empty map. `example` is "{name: VARCHAR}".
  bool IsMap(const Param& value, std::string_view example) const;
  void CheckKeys(const Param& map, const std::vector<std::string>& known) const;
  // Whether SQL, Python and a reference can all spell the name of this `what`.
  bool CheckName(std::string_view what, const std::string& name, int line) const;

  std::optional<std::string> Text(const Param& value) const;
  std::vector<std::string> Texts(const Param& value) const;
  // The index of `value` among the `choices`.
  std::optional<int> Choice(const Param& value, const std::vector<std::string>& choices) const;

 private:
  Problems& problems_;
  std::string context_;
};

// `text` with an underscore for each character that a name cannot hold.
std::string AsNamePart(std::string text);

// The value of `key`, unless it is missing or null.
const Param* Given(const Param& map, std::string_view key);

}  // namespace weir::pipeline
