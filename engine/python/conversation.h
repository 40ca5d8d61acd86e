#pragma once

// One request to a warm child. The child leads: it asks for what it needs and sends what it makes,
// and ends with one of these.
//
//   done
//   error  name: "certain" unless another attempt could go better, detail: the text
//   stale  it has imported other code than the request's, so a new child takes over

#include <functional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/python/child.h"

namespace weir::python {

struct Request {
  std::string interpreter;
  // JSON: the working folder and the import path. A child keeps those of its first request.
  std::string home;
  std::string verb;
  std::string arguments;  // JSON.
};

// Passes each other message to `handle`, which may answer it. An error of `handle` or `check`
// kills the child. A certain error of the child is OutOfRange, which a job does not retry.
// Thread-safe: each conversation has a child to itself, from a pool that the process shares.
absl::Status Converse(const Request& request, const std::function<absl::Status()>& check,
                      absl::FunctionRef<absl::Status(const Message&, Child&)> handle);

}  // namespace weir::python
