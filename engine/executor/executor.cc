#include "engine/executor/executor.h"

#include <csignal>
#include <deque>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "engine/executor/operator.h"
#include "engine/executor/task_runner.h"
#include "serde/status.h"

namespace weir {
namespace {

// Lets a crash handler run on this thread after its stack has overflowed.
class SignalStack {
 public:
  SignalStack() {
    const stack_t stack = {.ss_sp = memory_.get(), .ss_flags = 0, .ss_size = kBytes};
    sigaltstack(&stack, &previous_);
  }
  ~SignalStack() { sigaltstack(&previous_, nullptr); }

 private:
  static constexpr size_t kBytes = size_t{256} << 10;
  std::unique_ptr<char[]> memory_ = std::make_unique_for_overwrite<char[]>(kBytes);
  stack_t previous_;
};

thread_local const TaskContext* current_task = nullptr;

}  // namespace

class Executor::Impl {
 public:
  Impl(ExecutorConfig config, PeerClient* peers, TaskDone task_done)
      : store_(std::move(config.scratch_folder), config.memory),
        peers_(peers),
        task_done_(std::move(task_done)) {
    for (int slot = 0; slot < config.slots; ++slot) threads_.emplace_back([this] { Work(); });
  }

  ~Impl() {
    const absl::MutexLock lock(mu_);
    stopping_ = true;
    for (const auto& [id, attempt] : attempts_) attempt->cancellation.Cancel();
  }

  void Update(ExecutorUpdate update) {
    for (const AttemptId output : update.dropped_outputs) store_.Drop(output);
    const absl::MutexLock lock(mu_);
    if (update.stage.has_value()) {
      const StageId id = update.stage->id;
      stages_[id] = std::make_shared<const StageSpec>(*std::move(update.stage));
    }
    if (update.table.has_value()) {
      const StageId id = update.table->stage;
      tables_[id] = std::make_shared<const OutputTable>(*std::move(update.table));
    }
    if (update.blob.has_value()) {
      blobs_[update.blob->first] = std::make_shared<StoredBlob>(std::move(update.blob->second));
    }
    for (const StageId stage : update.dropped_stages) {
      stages_.erase(stage);
      tables_.erase(stage);
    }
    for (const BlobId blob : update.dropped_blobs) blobs_.erase(blob);
  }

  void Run(AttemptId id, const TaskSpec& spec) {
    auto attempt = std::make_unique<Attempt>();
    TaskContext& task = attempt->task;
    task.attempt = id;
    task.spec = spec;
    task.find_blob = [this](BlobId blob) { return FindBlob(blob); };
    const absl::MutexLock lock(mu_);
    task.stage = stages_[spec.stage];
    if (task.stage == nullptr) {
      // It waited on its worker until after its job was over.
      stages_.erase(spec.stage);
      attempt->cancellation.Cancel();
    } else {
      for (const OperatorSpec& op : task.stage->operators) {
        if (op.reads.has_value()) task.tables[*op.reads] = tables_.at(*op.reads);
      }
    }
    queue_.push_back(attempt.get());
    attempts_[id] = std::move(attempt);
  }

  void Cancel(AttemptId id) {
    const absl::MutexLock lock(mu_);
    if (const auto attempt = attempts_.find(id); attempt != attempts_.end()) {
      attempt->second->cancellation.Cancel();
    }
  }

  OutputStore& store() { return store_; }

 private:
  struct Attempt {
    TaskContext task;
    Cancellation cancellation;
  };

  std::shared_ptr<StoredBlob> FindBlob(BlobId id) {
    const absl::MutexLock lock(mu_);
    const auto blob = blobs_.find(id);
    if (blob == blobs_.end()) throw std::runtime_error("the driver has dropped a value");
    return blob->second;
  }

  bool HasWork() const ABSL_SHARED_LOCKS_REQUIRED(mu_) { return stopping_ || !queue_.empty(); }

  Attempt* NextAttempt() {
    const absl::MutexLock lock(mu_, absl::Condition(this, &Impl::HasWork));
    if (queue_.empty()) return nullptr;
    Attempt* attempt = queue_.front();
    queue_.pop_front();
    return attempt;
  }

  void Work() {
    const SignalStack signal_stack;
    while (Attempt* attempt = NextAttempt()) {
      const AttemptId id = attempt->task.attempt;
      current_task = &attempt->task;
      RunTask(attempt->task, store_, peers_, attempt->cancellation);
      current_task = nullptr;
      std::string outcome = EncodeMessage(attempt->task.outcome);
      {
        const absl::MutexLock lock(mu_);
        attempts_.erase(id);
      }
      task_done_(id, std::move(outcome));
    }
  }

  OutputStore store_;
  PeerClient* const peers_;
  const TaskDone task_done_;

  absl::Mutex mu_;
  absl::flat_hash_map<StageId, std::shared_ptr<const StageSpec>> stages_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<StageId, std::shared_ptr<const OutputTable>> tables_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<BlobId, std::shared_ptr<StoredBlob>> blobs_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<AttemptId, std::unique_ptr<Attempt>> attempts_ ABSL_GUARDED_BY(mu_);
  std::deque<Attempt*> queue_ ABSL_GUARDED_BY(mu_);
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;

  std::vector<std::jthread> threads_;  // Last, so that they end before all that they use.
};

Executor::Executor(ExecutorConfig config, PeerClient* peers, TaskDone task_done)
    : impl_(std::make_unique<Impl>(std::move(config), peers, std::move(task_done))) {}

Executor::~Executor() = default;

void Executor::Update(const std::string& update) {
  impl_->Update(DecodeMessage<ExecutorUpdate>(update));
}

void Executor::Run(AttemptId attempt, const std::string& task) {
  impl_->Run(attempt, DecodeMessage<TaskSpec>(task));
}

void Executor::Cancel(AttemptId attempt) { impl_->Cancel(attempt); }

absl::Status Executor::Persist(absl::Span<const AttemptId> outputs) {
  for (const AttemptId output : outputs) WEIR_RETURN_IF_ERROR(impl_->store().Persist(output));
  return absl::OkStatus();
}

void Executor::LimitHeldMemory(int64_t bytes) {
  // If the disk is full, the next task that needs the room fails and says so.
  impl_->store().LimitHeldMemory(bytes).IgnoreError();
}

RunningTask CurrentTask() {
  if (current_task == nullptr) return {};
  const Operator* op = Operator::Current();
  return {current_task->attempt, current_task->partition,
          op == nullptr ? "" : op->spec().label.c_str()};
}

std::string DescribeCurrentRecord() {
  const Operator* op = Operator::Current();
  return op == nullptr ? "" : op->DescribeRecord();
}

}  // namespace weir
