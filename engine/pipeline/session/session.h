#pragma once

#include <map>
#include <memory>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/session/connection.h"

namespace weir::pipeline::session {

// Answers the Python package's requests, and holds its runs and services under handles that the
// package chose. Thread-safe. By a request's `op`:
//
//   parse    Returns the `tree` of a YAML `text`.
//   run      Runs a graph, and returns its `outcomes`.
//   output   Returns the value at a `port` of a run; a product's `as` a "table" or "bytes".
//   serve    Starts a service for a graph, and returns its `inputs` and `outputs`.
//   call     Returns a service's values for the request's.
class Session {
 public:
  Session(std::unique_ptr<Context> context, Environment environment);
  ~Session();

  absl::StatusOr<Message> Answer(const Message& request);
  // What a request still uses goes when that has ended.
  void Free(const std::string& handle);

 private:
  struct Held;

  absl::StatusOr<Message> StartRun(const Message& request);
  absl::StatusOr<Message> Output(const Message& request);
  absl::StatusOr<Message> StartService(const Message& request);
  absl::StatusOr<Message> CallService(const Message& request);

  void Hold(const Message& request, std::shared_ptr<Held> held);
  absl::StatusOr<std::shared_ptr<Held>> Find(const Message& request);

  const std::unique_ptr<Context> context_;
  const Environment environment_;
  absl::Mutex mu_;
  std::map<std::string, std::shared_ptr<Held>> held_ ABSL_GUARDED_BY(mu_);
};

}  // namespace weir::pipeline::session
