#include "engine/cluster/worker_survey.h"

#include <future>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "engine/cluster/worker_connection.h"
#include "engine/cluster/worker_name.h"
#include "engine/rpc/credentials.h"
#include "serde/status.h"

namespace weir {
namespace {

struct Inquiry {
  const WorkerName* name;
  absl::Status failure;
  std::vector<std::future<absl::StatusOr<wire::Hello>>> answers;  // One for each address.
};

Inquiry Ask(WorkerName& name, const Credentials& credentials) {
  Inquiry inquiry = {.name = &name, .failure = name.AwaitAddresses()};
  for (const std::string& address : name.addresses()) {
    inquiry.answers.push_back(std::async(std::launch::async, [&address, &credentials] {
      return WorkerConnection(address, credentials).AwaitHello();
    }));
  }
  return inquiry;
}

}  // namespace

absl::StatusOr<std::vector<WorkerState>> SurveyWorkers(const std::vector<std::string>& entries,
                                                       const std::string& credentials_folder) {
  WEIR_ASSIGN_OR_RETURN(std::vector<WorkerName> names, WorkerName::Parse(entries));
  WEIR_ASSIGN_OR_RETURN(const Credentials credentials, LoadCredentials(credentials_folder));
  std::vector<Inquiry> inquiries;
  inquiries.reserve(names.size());
  for (WorkerName& name : names) inquiries.push_back(Ask(name, credentials));

  std::vector<WorkerState> states;
  absl::flat_hash_set<std::string> listed;
  for (auto& [name, failure, answers] : inquiries) {
    bool answered = false;
    for (size_t i = 0; i < answers.size(); ++i) {
      const absl::StatusOr<wire::Hello> hello = answers[i].get();
      if (!hello.ok()) {
        failure = MoreTelling(failure, hello.status());
        continue;
      }
      answered = true;
      if (!listed.insert(hello->instance()).second) continue;
      states.push_back({.address = name->addresses()[i],
                        .draining = hello->draining(),
                        .slots = hello->slots(),
                        .memory = hello->memory(),
                        .jobs = hello->sessions()});
    }
    if (!answered) states.push_back({.address = name->text(), .reachable = failure});
  }
  return states;
}

}  // namespace weir
