#include "engine/cluster/local_cluster.h"

#include <atomic>
#include <optional>
#include <utility>

#include "engine/cluster/invocation.h"
#include "engine/cluster/supervisor.h"
#include "engine/executor/executor.h"
#include "engine/plan/flags.h"
#include "engine/storage/machine.h"
#include "engine/storage/scratch_folder.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr WorkerId kOnlyWorker = 0;

class InProcessCluster final : public Cluster {
 public:
  InProcessCluster(std::optional<ScratchFolder> scratch, const WorkerInfo& info,
                   ClusterListener* listener)
      : scratch_(std::move(scratch)),
        executor_({.scratch_folder = scratch_.has_value() ? scratch_->path() : "",
                   .slots = info.slots,
                   .memory = info.memory},
                  /*peers=*/nullptr, [this, listener](AttemptId attempt, std::string outcome) {
                    if (!closing_) listener->TaskDone(kOnlyWorker, attempt, std::move(outcome));
                  }) {}

  ~InProcessCluster() override { closing_ = true; }

  void Update(WorkerId /*worker*/, uint32_t /*generation*/, Payload update) override {
    executor_.Update(*update);
  }
  void Run(WorkerId /*worker*/, uint32_t /*generation*/, AttemptId attempt,
           std::string task) override {
    executor_.Run(attempt, task);
  }
  void Cancel(WorkerId /*worker*/, uint32_t /*generation*/, AttemptId attempt) override {
    executor_.Cancel(attempt);
  }

 private:
  const std::optional<ScratchFolder> scratch_;
  std::atomic<bool> closing_ = false;
  Executor executor_;
};

wire::Start EmbeddedStart(const std::string& folder, const WorkerInfo& info,
                          const std::vector<std::string>& argv) {
  wire::Start start;
  *start.mutable_invocation() = CaptureInvocation(argv);
  start.set_scratch_folder(folder);
  start.set_slots(info.slots);
  start.set_memory(info.memory);
  return start;
}

class EmbeddedCluster final : public Cluster, private SupervisorListener {
 public:
  EmbeddedCluster(ScratchFolder scratch, const WorkerInfo& info,
                  const std::vector<std::string>& argv, bool watched, ClusterListener* listener)
      : scratch_(std::move(scratch)),
        listener_(listener),
        // This path names the running program even after a rebuild has replaced its file.
        supervisor_("/proc/self/exe", EmbeddedStart(scratch_.path(), info, argv), this,
                    watched ? EchoToStandardError : nullptr) {
    supervisor_.Start();
  }

  ~EmbeddedCluster() override {
    closing_ = true;
    supervisor_.Stop();
  }

  void Update(WorkerId /*worker*/, uint32_t generation, Payload update) override {
    supervisor_.Update(generation, std::move(update));
  }
  void Run(WorkerId /*worker*/, uint32_t generation, AttemptId attempt, std::string task) override {
    supervisor_.Run(generation, attempt, MakePayload(std::move(task)));
  }
  void Cancel(WorkerId /*worker*/, uint32_t generation, AttemptId attempt) override {
    supervisor_.Cancel(generation, attempt);
  }

 private:
  void TaskDone(AttemptId attempt, std::string outcome) override {
    if (!closing_) listener_->TaskDone(kOnlyWorker, attempt, std::move(outcome));
  }
  void ExecutorLogged(const std::string& text) override {
    if (!closing_) listener_->ExecutorLogged(kOnlyWorker, text);
  }
  void ExecutorDied(ExecutorEnd end) override {
    if (!closing_) listener_->ExecutorDied(kOnlyWorker, end.culprit, std::move(end.report));
  }

  const ScratchFolder scratch_;
  ClusterListener* const listener_;
  std::atomic<bool> closing_ = false;
  Supervisor supervisor_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Cluster>> StartLocalCluster(const Options& options,
                                                           const std::vector<std::string>& argv,
                                                           ClusterListener* listener) {
  const WorkerInfo info = {.slots = options.slots > 0 ? options.slots : DefaultSlots(),
                           .memory = options.memory > 0 ? options.memory : DefaultMemory()};
  listener->WorkerJoined(kOnlyWorker, info);
  if (options.in_memory) return std::make_unique<InProcessCluster>(std::nullopt, info, listener);
  WEIR_ASSIGN_OR_RETURN(ScratchFolder scratch, ScratchFolder::Create(options.scratch));
  std::unique_ptr<Cluster> cluster;
  if (options.in_process) {
    cluster = std::make_unique<InProcessCluster>(std::move(scratch), info, listener);
  } else {
    cluster = std::make_unique<EmbeddedCluster>(std::move(scratch), info, argv, IsWatched(options),
                                                listener);
  }
  // Last, so that it overlaps the loading of the child.
  ScratchFolder::RemoveAbandoned(options.scratch);
  return cluster;
}

}  // namespace weir
