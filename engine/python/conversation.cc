#include "engine/python/conversation.h"

#include <algorithm>
#include <cstdlib>
#include <list>
#include <memory>
#include <tuple>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "engine/storage/machine.h"
#include "serde/status.h"

namespace weir::python {
namespace {

// The children that wait for a request.
class Pool {
 public:
  static Pool& Shared() {
    static Pool* const pool = [] {
      std::ignore = std::atexit([] { Shared().DismissAll(); });
      return new Pool;
    }();
    return *pool;
  }

  // Null if none fits.
  std::unique_ptr<Child> Take(const Request& request) {
    const absl::MutexLock lock(mu_);
    idle_.remove_if([](const Idle& idle) { return idle.child->HasEnded(); });
    const auto found = std::ranges::find_if(idle_, [&](const Idle& idle) {
      return idle.interpreter == request.interpreter && idle.home == request.home;
    });
    if (found == idle_.end()) return nullptr;
    std::unique_ptr<Child> child = std::move(found->child);
    idle_.erase(found);
    return child;
  }

  void Return(const Request& request, std::unique_ptr<Child> child) {
    child->Watch(nullptr);
    const absl::MutexLock lock(mu_);
    idle_.push_front({request.interpreter, request.home, std::move(child)});
    if (idle_.size() > most_idle_) idle_.pop_back();
  }

 private:
  struct Idle {
    std::string interpreter;
    std::string home;
    std::unique_ptr<Child> child;
  };

  void DismissAll() {
    const absl::MutexLock lock(mu_);
    for (const Idle& idle : idle_) idle.child->Dismiss();
    const absl::Time deadline = absl::Now() + absl::Seconds(10);
    for (const Idle& idle : idle_) idle.child->AwaitEnd(deadline);
    idle_.clear();
  }

  const size_t most_idle_ = 2 * DefaultSlots() + 2;
  absl::Mutex mu_;
  std::list<Idle> idle_ ABSL_GUARDED_BY(mu_);  // The last used first, as its caches are warmest.
};

// Returns the child's last message.
absl::StatusOr<Message> Talk(Child& child, const Request& request,
                             absl::FunctionRef<absl::Status(const Message&, Child&)> handle) {
  WEIR_RETURN_IF_ERROR(child.Send(request.verb, "", request.home, {request.arguments}));
  while (true) {
    WEIR_ASSIGN_OR_RETURN(Message message, child.Receive());
    if (message.verb == "done" || message.verb == "error" || message.verb == "stale")
      return message;
    if (message.verb != "started") WEIR_RETURN_IF_ERROR(handle(message, child));
  }
}

}  // namespace

absl::Status Converse(const Request& request, const std::function<absl::Status()>& check,
                      absl::FunctionRef<absl::Status(const Message&, Child&)> handle) {
  while (true) {
    std::unique_ptr<Child> child = Pool::Shared().Take(request);
    const bool is_new = child == nullptr;
    if (is_new) {
      WEIR_ASSIGN_OR_RETURN(child, Child::Start(request.interpreter));
    }
    child->Watch(check);
    WEIR_ASSIGN_OR_RETURN(const Message last, Talk(*child, request, handle));
    if (last.verb == "stale") {
      if (is_new) return absl::AbortedError("a Python file changed while it was read; try again");
      continue;
    }
    Pool::Shared().Return(request, std::move(child));
    if (last.verb == "done") return absl::OkStatus();
    return last.name == "certain" ? absl::OutOfRangeError(last.detail)
                                  : absl::FailedPreconditionError(last.detail);
  }
}

}  // namespace weir::python
