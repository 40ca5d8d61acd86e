#pragma once

#include <future>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "engine/rpc/address.h"

namespace weir {

// One entry of --workers, and the addresses that it stands for. Not thread-safe.
class WorkerName {
 public:
  // Parses each of `entries`, and starts to look them up.
  static absl::StatusOr<std::vector<WorkerName>> Parse(const std::vector<std::string>& entries);

  // Waits for the first lookup, until kAnswerLimit after its start.
  absl::Status AwaitAddresses();

  // Never blocks: takes the answer of a finished lookup, or starts one if none is under way.
  void Refresh();

  std::string text() const { return name_.ToString(); }
  // From the last lookup that succeeded.
  const std::vector<std::string>& addresses() const { return addresses_; }

 private:
  explicit WorkerName(HostAndPort name);
  absl::Status TakeAnswer();

  HostAndPort name_;
  absl::Time first_lookup_;
  std::future<absl::StatusOr<std::vector<std::string>>> lookup_;
  std::vector<std::string> addresses_;
};

// Of the errors at two addresses of one name, prefers one where something answered.
inline absl::Status MoreTelling(const absl::Status& first, const absl::Status& second) {
  return first.ok() || absl::IsUnavailable(first) ? second : first;
}

}  // namespace weir
