#include "engine/cluster/worker_name.h"

#include <chrono>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "engine/rpc/protocol.h"
#include "serde/status.h"

namespace weir {

WorkerName::WorkerName(HostAndPort name)
    : name_(std::move(name)), first_lookup_(absl::Now()), lookup_(Resolve(name_)) {}

absl::StatusOr<std::vector<WorkerName>> WorkerName::Parse(const std::vector<std::string>& entries) {
  std::vector<WorkerName> names;
  for (const std::string& entry : entries) {
    absl::StatusOr<HostAndPort> name = ParseAddress(entry);
    if (!name.ok()) return Annotate(name.status(), "--workers");
    names.push_back(WorkerName(*std::move(name)));
  }
  return names;
}

absl::Status WorkerName::AwaitAddresses() {
  if (lookup_.wait_until(absl::ToChronoTime(first_lookup_ + kAnswerLimit)) !=
      std::future_status::ready) {
    return absl::UnavailableError(
        absl::StrCat("cannot resolve ", name_.host, ": the name server does not answer"));
  }
  return TakeAnswer();
}

void WorkerName::Refresh() {
  if (!lookup_.valid()) {
    const bool is_numeric = addresses_ == std::vector{text()};
    if (!is_numeric) lookup_ = Resolve(name_);
  } else if (lookup_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    TakeAnswer().IgnoreError();
  }
}

absl::Status WorkerName::TakeAnswer() {
  WEIR_ASSIGN_OR_RETURN(addresses_, lookup_.get());
  return absl::OkStatus();
}

}  // namespace weir
