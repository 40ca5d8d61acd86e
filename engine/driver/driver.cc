#include "engine/driver/driver.h"

#include <atomic>
#include <future>
#include <optional>
#include <thread>
#include <type_traits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "engine/cluster/cluster.h"
#include "engine/driver/coordinator.h"
#include "engine/driver/mailbox.h"
#include "serde/status.h"

namespace weir {
namespace {

// The fastest level that still shrinks text: it keeps up with a 5 Gbit/s link on one core.
constexpr int kNetworkZstdLevel = -5;

std::optional<int> ZstdLevel(const Compression& compression, const Stage& stage,
                             const Capacity& capacity) {
  if (stage.spec.level == CacheLevel::kCompressed) return compression.level;
  if (stage.spec.level != CacheLevel::kDisk) return std::nullopt;
  if (compression.mode == Compression::Mode::kZstd) return compression.level;
  const bool crosses_network = stage.kind == Stage::Kind::kShuffle && !capacity.on_one_machine;
  if (compression.mode == Compression::Mode::kAuto && crosses_network) return kNetworkZstdLevel;
  return std::nullopt;
}

// A server uses up all numbers within days, and must then pass over those of its caches.
class StageNumbers {
 public:
  StageId Take() {
    const absl::MutexLock lock(mu_);
    do {
      ++last_;
    } while (last_ == 0 || !taken_.insert(last_).second);
    return last_;
  }

  void Free(StageId id) {
    const absl::MutexLock lock(mu_);
    taken_.erase(id);
  }

 private:
  absl::Mutex mu_;
  absl::flat_hash_set<StageId> taken_ ABSL_GUARDED_BY(mu_);
  StageId last_ ABSL_GUARDED_BY(mu_) = 0;
};

struct ReleaseStage {
  void operator()(const StageHandle* gone) const {
    mailbox->Post([id = gone->id](Coordinator& c) { c.Release(id); });
    numbers->Free(gone->id);
    delete gone;  // Releases its parents after it.
  }

  std::shared_ptr<Mailbox> mailbox;
  std::shared_ptr<StageNumbers> numbers;
};

std::vector<Node*> Lineage(const std::vector<Sink>& sinks) {
  std::vector<NodeRef> roots;
  roots.reserve(sinks.size());
  for (const Sink& sink : sinks) roots.push_back(sink.node);
  return InputsFirst(roots, [](const Node&, const NodeInput&) { return true; });
}

// A stage's number means nothing to another driver.
absl::Status CheckOwnStages(const std::vector<Node*>& nodes, const Mailbox& own) {
  const auto foreign = [&](const StageRef& stage) {
    return stage != nullptr && std::get_deleter<ReleaseStage>(stage)->mailbox.get() != &own;
  };
  for (const Node* node : nodes) {
    if (foreign(node->cache) || std::ranges::any_of(node->inputs, foreign, &NodeInput::shuffle)) {
      return absl::FailedPreconditionError(absl::StrCat(
          node->op.label, " has run in another Context; make all of a job's datasets from one"));
    }
  }
  return absl::OkStatus();
}

// Whether only its node, and the one stage that reads it, refer to the input's shuffle.
bool HasOneReader(const NodeInput& input) { return input.shuffle.use_count() <= 2; }

// Every type that the job would pass through a codec.
std::vector<serde::TypeUse> EncodedTypes(const std::vector<Node*>& nodes) {
  std::vector<serde::TypeUse> uses;
  absl::flat_hash_map<const Node*, int> readers;
  for (const Node* node : nodes) {
    uses.append_range(node->encoded_types);
    if (node->cache_level.has_value()) {
      uses.push_back({node->type.descriptor, absl::StrCat("the cache of ", node->op.label)});
    }
    for (const NodeInput& input : node->inputs) {
      if (input.exchange != Exchange::kNone) {
        uses.push_back(
            {input.shuffled.descriptor, absl::StrCat("the shuffle of ", node->op.label)});
      }
      if (++readers[input.node.get()] == 2 && !input.node->inputs.empty()) {
        uses.push_back({input.node->type.descriptor,
                        absl::StrCat("the shared output of ", input.node->op.label)});
      }
    }
  }
  std::erase_if(uses, [](const serde::TypeUse& use) { return use.type == nullptr; });  // Tables.
  return uses;
}

class ThreadedDriver final : public Driver, PlanHost, ClusterListener {
 public:
  explicit ThreadedDriver(Options options) : options_(std::move(options)) {}

  ~ThreadedDriver() override {
    watch_ = nullptr;  // It asks the coordinator.
    mailbox_->Close();
    if (thread_.joinable()) thread_.join();
  }

  absl::Status Start(const std::vector<std::string>& argv) {
    WEIR_ASSIGN_OR_RETURN(watch_, Watch::Start(options_, argv));
    WEIR_ASSIGN_OR_RETURN(cluster_, StartCluster(options_, argv, this));
    thread_ = std::thread([this] {
      Coordinator coordinator(options_, *cluster_);
      mailbox_->Serve(coordinator);
    });
    if (watch_ != nullptr) watch_->Follow([this] { return MakeReport(); });
    return absl::OkStatus();
  }

  Watch* watch() override { return watch_.get(); }

  BlobRef NewBlob(std::string bytes) override {
    const BlobId id = next_blob_++;
    auto message = std::make_shared<const std::string>(
        EncodeMessage(ExecutorUpdate{.blob = std::pair(id, std::move(bytes))}));
    return {new Blob{id, std::move(message)}, [mailbox = mailbox_](const Blob* blob) {
              mailbox->Post([id = blob->id](Coordinator& c) { c.DropBlob(id); });
              delete blob;
            }};
  }

  void NoteEncoded(const serde::TypeDescriptor& type, std::string_view use,
                   Traffic traffic) override {
    mailbox_->Post(
        [=, &type](Coordinator& c) { AddToReport(type, use, false, traffic, c.past()); });
  }

  uint32_t SourcePartitions() override {
    return weir::SourcePartitions(Ask([](Coordinator& c) { return c.capacity().slots; }));
  }

  absl::StatusOr<std::vector<StageResult>> Run(const std::vector<Sink>& sinks) override {
    WEIR_ASSIGN_OR_RETURN(const JobPlan plan, Plan(sinks));
    absl::StatusOr<std::vector<StageResult>> results = RunStages(plan.targets, true);
    for (const StageRef& stage : plan.temporary) Evict(*stage);
    return results;
  }

  void SetCacheLevel(Node& node, std::optional<CacheLevel> level) override {
    const absl::MutexLock lock(plan_mu_);
    if (std::exchange(node.cache_level, level) == level || node.cache == nullptr) return;
    // Stages that were built on it keep it as their lineage.
    const StageRef cache = std::exchange(node.cache, nullptr);
    Evict(*cache);
    if (!level.has_value()) EvictShufflesBehind(node);
  }

  int64_t Counter(const std::string& name) override {
    return Ask([&](Coordinator& c) { return c.counter(name); });
  }

  Report MakeReport() override {
    Report report = Ask([](Coordinator& c) { return c.MakeReport(); });
    report.seconds = absl::ToDoubleSeconds(absl::Now() - start_);
    return report;
  }

 private:
  template <typename Question>
  std::invoke_result_t<Question, Coordinator&> Ask(Question question) {
    std::packaged_task<std::invoke_result_t<Question, Coordinator&>(Coordinator&)> task(question);
    auto answer = task.get_future();
    mailbox_->Post(std::move(task));
    return answer.get();
  }

  absl::StatusOr<JobPlan> Plan(const std::vector<Sink>& sinks) {
    const absl::MutexLock lock(plan_mu_);
    const std::vector<Node*> nodes = Lineage(sinks);
    WEIR_RETURN_IF_ERROR(CheckOwnStages(nodes, *mailbox_));
    if (options_.registration_required) {
      WEIR_RETURN_IF_ERROR(serde::RequireRegistered(EncodedTypes(nodes)));
    }
    capacity_ = Ask([](Coordinator& c) { return c.capacity(); });
    return PlanJob(sinks, *this);
  }

  absl::StatusOr<std::vector<StageResult>> RunStages(const std::vector<StageRef>& stages,
                                                     bool delivers) {
    std::vector<StageId> targets;
    targets.reserve(stages.size());
    for (const StageRef& stage : stages) targets.push_back(stage->id);
    std::promise<absl::StatusOr<std::vector<StageResult>>> promise;
    auto results = promise.get_future();
    mailbox_->Post([targets, delivers, promise = std::move(promise)](Coordinator& c) mutable {
      c.Submit(std::move(targets), delivers, [promise = std::move(promise)](auto result) mutable {
        promise.set_value(std::move(result));
      });
    });
    return results.get();
  }

  // In a loop, each round's shuffles stay reachable as the lineage of the next round's cache.
  void EvictShufflesBehind(Node& uncached) {
    const auto follow = [](const Node& node, const NodeInput& input) {
      return node.cache == nullptr && HasOneReader(input);
    };
    for (const Node* node : InputsFirst({NodeRef(NodeRef(), &uncached)}, follow)) {
      for (const NodeInput& input : node->inputs) {
        if (input.shuffle != nullptr && follow(*node, input)) Evict(*input.shuffle);
      }
    }
  }

  void Evict(const StageHandle& stage) {
    mailbox_->Post([id = stage.id](Coordinator& c) { c.Evict(id); });
  }

  // PlanHost, called under `plan_mu_`.
  int slots() override { return capacity_.slots; }
  int64_t task_memory() override { return capacity_.task_memory; }
  bool in_memory() override { return options_.in_memory; }

  StageRef Declare(Stage stage, std::vector<StageRef> parents) override {
    const StageId id = stage.spec.id = stage_numbers_->Take();
    stage.spec.reflective = options_.codec == CodecChoice::kReflective;
    stage.spec.registration_required = options_.registration_required;
    stage.spec.zstd_level = ZstdLevel(options_.compression, stage, capacity_);
    std::vector<StageId> parent_ids;
    parent_ids.reserve(parents.size());
    for (const StageRef& parent : parents) parent_ids.push_back(parent->id);
    mailbox_->Post([stage = std::move(stage), parent_ids,
                    step = std::string(StepScope::Current())](Coordinator& c) mutable {
      c.Declare(std::move(stage), std::move(parent_ids), std::move(step));
    });
    return {new StageHandle{id, std::move(parents)}, ReleaseStage{mailbox_, stage_numbers_}};
  }

  absl::StatusOr<StageResult> RunAhead(const StageRef& stage) override
      ABSL_NO_THREAD_SAFETY_ANALYSIS {
    plan_mu_.unlock();  // Other actions need not wait for this one's stages.
    absl::StatusOr<std::vector<StageResult>> results = RunStages({stage}, false);
    plan_mu_.lock();
    WEIR_RETURN_IF_ERROR(results.status());
    return std::move(results->front());
  }

  // ClusterListener.
  void WorkerJoined(WorkerId worker, WorkerInfo info) override {
    mailbox_->Post([=](Coordinator& c) { c.WorkerJoined(worker, info); });
  }
  void WorkerDraining(WorkerId worker) override {
    mailbox_->Post([=](Coordinator& c) { c.WorkerDraining(worker); });
  }
  void WorkerLost(WorkerId worker, absl::Status cause) override {
    mailbox_->Post([=](Coordinator& c) { c.WorkerLost(worker, cause); });
  }
  void WorkerUnusable(const absl::Status& cause) override {
    mailbox_->Post([=](Coordinator& c) { c.WorkerUnusable(cause); });
  }
  void TaskDone(WorkerId worker, AttemptId attempt, std::string outcome) override {
    mailbox_->Post([=, outcome = DecodeMessage<TaskOutcome>(outcome)](Coordinator& c) mutable {
      c.TaskDone(worker, attempt, std::move(outcome));
    });
  }
  void TaskRefused(WorkerId /*worker*/, AttemptId attempt) override {
    mailbox_->Post([=](Coordinator& c) { c.TaskRefused(attempt); });
  }
  void ExecutorLogged(WorkerId worker, const std::string& text) override {
    mailbox_->Post([=](Coordinator& c) { c.ExecutorLogged(worker, text); });
  }
  void ExecutorDied(WorkerId worker, AttemptId culprit, std::string report) override {
    mailbox_->Post([=](Coordinator& c) { c.ExecutorDied(worker, culprit, report); });
  }

  const Options options_;
  const absl::Time start_ = absl::Now();
  const std::shared_ptr<Mailbox> mailbox_ =
      std::make_shared<Mailbox>(options_.in_process || options_.in_memory);
  const std::shared_ptr<StageNumbers> stage_numbers_ = std::make_shared<StageNumbers>();
  std::unique_ptr<Watch> watch_;
  std::unique_ptr<Cluster> cluster_;
  std::thread thread_;
  static inline std::atomic<BlobId> next_blob_ = 0;  // Shared, so any driver can send any blob.

  absl::Mutex plan_mu_;  // Guards all nodes, and the capacity.
  Capacity capacity_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Driver>> Driver::Start(const Options& options,
                                                      const std::vector<std::string>& argv) {
  if (options.in_memory && !options.workers.empty()) {
    return absl::InvalidArgumentError(
        "a job in memory runs in this process, so it cannot use --workers or WEIR_WORKERS");
  }
  auto driver = std::make_unique<ThreadedDriver>(options);
  absl::Status started = driver->Start(argv);
  if (started.ok()) return driver;
  // Otherwise an earlier run's report would pass for this one's.
  if (driver->watch() != nullptr) driver->watch()->Conclude(started).IgnoreError();
  return started;
}

}  // namespace weir
