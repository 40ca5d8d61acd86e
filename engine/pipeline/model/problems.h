#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"

namespace weir::pipeline {

// Gathers what is wrong with a pipeline, so that its author hears of all at once.
class Problems {
 public:
  // `file` may be empty, and a line zero.
  explicit Problems(std::string file) : file_(std::move(file)) {}

  void Add(int line, std::string_view message);
  // Returns whether `status` is ok.
  bool Check(int line, std::string_view context, const absl::Status& status);

  size_t size() const { return found_.size(); }
  bool empty() const { return found_.empty(); }
  // FailedPrecondition, with a "pipeline.yaml:12: ..." for each problem in the order of the file.
  absl::Status status() const;

 private:
  std::string file_;
  std::vector<std::pair<int, std::string>> found_;
};

// "unknown step flihgts; did you mean flights?", or a list of the `known` if none is near.
std::string Unknown(std::string_view what, std::string_view name,
                    const std::vector<std::string>& known);

}  // namespace weir::pipeline
