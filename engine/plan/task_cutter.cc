#include "engine/plan/task_cutter.h"

#include <algorithm>
#include <numeric>

namespace weir {
namespace {

// Two rounds of tasks even out their speeds, and leave each large enough to combine well.
constexpr int64_t kTasksPerSlot = 2;
constexpr int64_t kMostTaskWeight = int64_t{256} << 20;
constexpr int64_t kLeastSkewedWeight = int64_t{1} << 20;

class Cutter {
 public:
  Cutter(Stage& stage, absl::FunctionRef<const StageShape&(StageId)> parent, int slots)
      : stage_(stage),
        parent_(parent),
        slots_(slots),
        begin_(std::min(stage.window.begin, stage.partitions)),
        end_(std::min(stage.window.end, stage.partitions)) {
    Weigh();
  }

  std::vector<CutTask> Cut() && {
    if (stage_.task_per_partition) {
      for (uint32_t at = begin_; at < end_; at += stage_.window.stride) Add({at, at + 1, {}});
    } else if (!FollowCache()) {
      Balance();
    }
    return std::move(tasks_);
  }

 private:
  OperatorSpec& OperatorOf(const Leaf& leaf) const { return stage_.spec.operators[leaf.op]; }
  const StageShape& ShapeOf(const Leaf& leaf) const { return parent_(*OperatorOf(leaf).reads); }
  const std::vector<int64_t>& WeightsOf(const Leaf& leaf) const {
    return leaf.source != nullptr ? leaf.source->weights : ShapeOf(leaf).weights;
  }

  // The leaf's share of one partition of the stage.
  int64_t WeightAt(const Leaf& leaf, uint32_t partition) const {
    const std::vector<int64_t>& weights = WeightsOf(leaf);
    const bool inside = partition >= leaf.offset && partition - leaf.offset < weights.size();
    return inside && !leaf.whole ? weights[partition - leaf.offset] : 0;
  }

  void Weigh() {
    weights_.resize(stage_.partitions);
    for (const Leaf& leaf : stage_.leaves) {
      const std::vector<int64_t>& weights = WeightsOf(leaf);
      OperatorOf(leaf).bytes = std::reduce(weights.begin(), weights.end());
      if (leaf.whole) continue;
      for (size_t i = 0; i < weights.size(); ++i) weights_[leaf.offset + i] += weights[i];
    }
    total_ = std::reduce(weights_.begin() + begin_, weights_.begin() + end_);
    std::vector<OperatorSpec>& operators = stage_.spec.operators;
    for (size_t i = 0; i < operators.size(); ++i) {
      for (const uint32_t input : operators[i].inputs) operators[i].bytes += operators[input].bytes;
      if (stage_.shrinks[i]) operators[i].bytes /= 4;
    }
  }

  // A stage that mostly reads a cache takes over its tasks, each of which then reads one worker.
  bool FollowCache() {
    for (const Leaf& leaf : stage_.leaves) {
      if (leaf.source != nullptr || OperatorOf(leaf).partitions != end_ - begin_ ||
          end_ - begin_ != stage_.partitions || OperatorOf(leaf).bytes < total_ / 4) {
        continue;
      }
      const StageShape& shape = ShapeOf(leaf);
      if (!shape.keeps_partitions || std::cmp_less(shape.tasks.size(), slots_) ||
          std::ranges::any_of(shape.tasks, [&](const TaskRange& task) {
            return task.slice.has_value() || WeightOf(task) > total_ * 3 / 2 / slots_;
          })) {
        continue;
      }
      for (const TaskRange& task : shape.tasks) Add(task);
      return true;
    }
    return false;
  }

  int64_t WeightOf(const TaskRange& range) const {
    return std::reduce(weights_.begin() + range.begin, weights_.begin() + range.end);
  }

  void Balance() {
    if (begin_ == end_) return;
    const int64_t rounds = std::max(kTasksPerSlot, total_ / kMostTaskWeight / slots_ + 1);
    const int64_t target = std::max<int64_t>(total_ / (rounds * slots_), 1);
    uint32_t start = begin_;
    int64_t pending = 0;  // The weight of [start, at).
    int64_t carried = 0;  // What earlier tasks took beyond their target.
    int64_t left = total_;
    const auto cut = [&](uint32_t at) {
      carried = std::clamp(carried + pending - target, -target / 2, target / 2);
      Add({std::exchange(start, at), at, {}});
      pending = 0;
    };
    for (uint32_t at = begin_; at < end_ && left > 0; ++at) {
      const int64_t weight = weights_[at];
      if (pending > 0 && weight > 0 && carried + pending + weight / 2 >= target) cut(at);
      left -= weight;
      if (const Leaf* leaf = SkewedLeaf(at, target)) {
        if (start < at) cut(at);
        Split(at, *leaf, target);
        start = at + 1;
      } else {
        pending += weight;
      }
    }
    if (start < end_) cut(end_);
  }

  const Leaf* SkewedLeaf(uint32_t partition, int64_t target) const {
    if (weights_[partition] < std::max(target * 3 / 2, kLeastSkewedWeight)) return nullptr;
    const auto leaf = std::ranges::find_if(stage_.leaves, [&](const Leaf& candidate) {
      return candidate.sliceable && WeightAt(candidate, partition) > weights_[partition] / 2;
    });
    return leaf == stage_.leaves.end() ? nullptr : &*leaf;
  }

  void Split(uint32_t partition, const Leaf& leaf, int64_t target) {
    const auto outputs = static_cast<int64_t>(ShapeOf(leaf).tasks.size());
    const int64_t slices = std::min(outputs, (weights_[partition] + target / 2) / target);
    const auto edge = [&](int64_t slice) {
      return static_cast<uint32_t>(slice * outputs / slices);
    };
    for (int64_t slice = 0; slice < slices; ++slice) {
      Add({partition, partition + 1, Slice{leaf.op, edge(slice), edge(slice + 1)}});
    }
  }

  void Add(const TaskRange& range) {
    CutTask& task = tasks_.emplace_back(range, std::nullopt);
    const uint32_t middle = std::midpoint(range.begin, range.end);
    int64_t heaviest = -1;
    for (const Leaf& leaf : stage_.leaves) {
      if (leaf.source != nullptr || !ShapeOf(leaf).keeps_partitions || middle < leaf.offset ||
          middle - leaf.offset >= OperatorOf(leaf).partitions ||
          OperatorOf(leaf).bytes <= heaviest) {
        continue;
      }
      heaviest = OperatorOf(leaf).bytes;
      const std::vector<TaskRange>& outputs = ShapeOf(leaf).tasks;
      const auto holder =
          std::ranges::upper_bound(outputs, middle - leaf.offset, {}, &TaskRange::end);
      task.near = {*OperatorOf(leaf).reads, holder - outputs.begin()};
    }
  }

  Stage& stage_;
  absl::FunctionRef<const StageShape&(StageId)> parent_;
  const int slots_;
  const uint32_t begin_;
  const uint32_t end_;
  std::vector<int64_t> weights_;
  int64_t total_ = 0;
  std::vector<CutTask> tasks_;
};

}  // namespace

std::vector<CutTask> CutTasks(Stage& stage, absl::FunctionRef<const StageShape&(StageId)> parent,
                              int slots) {
  return Cutter(stage, parent, slots).Cut();
}

}  // namespace weir
