#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace weir::cli {

// A run in a release of the Helm chart. An empty setting takes its default.
struct Submission {
  std::string release;
  std::string name_space;
  std::string context;

  std::string program;             // A job's binary, or a pipeline's file.
  std::vector<std::string> files;  // As in --files.
  std::string state;               // As in --state.
  std::vector<std::string> words;  // The other flags and arguments.

  bool is_pipeline() const { return program.ends_with(".yaml") || program.ends_with(".yml"); }
};

// Starts a driver Job, sends it the files, and prints its log until it ends. Fails if it does.
absl::Status SubmitToKubernetes(const Submission& submission);

}  // namespace weir::cli
