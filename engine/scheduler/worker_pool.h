#pragma once

#include <cstddef>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "engine/plan/ids.h"

namespace weir::scheduler {

// Where a task with a bad history may run.
struct Restrictions {
  std::set<WorkerId> avoid;
  bool suspect = false;  // It may be what kills its workers, so it runs beside no other suspect.

  bool empty() const { return avoid.empty() && !suspect; }
  bool operator<(const Restrictions& other) const {
    return suspect != other.suspect ? suspect : avoid < other.avoid;
  }
};

// The live workers and their slots. A worker is open if it takes new tasks, and free if it is open
// and has an idle slot.
class WorkerPool {
 public:
  void Add(WorkerId id, int slots);
  // These two ignore a worker that is not in the pool.
  void Close(WorkerId id);
  void Remove(WorkerId id);

  // REQUIRES: IsFree(id).
  void TakeSlot(WorkerId id, bool suspect);
  // REQUIRES: Contains(id).
  void ReturnSlot(WorkerId id, bool suspect);

  bool Contains(WorkerId id) const { return workers_.contains(id); }
  bool IsOpen(WorkerId id) const;
  bool IsFree(WorkerId id) const;
  bool AnyFree() const { return !free_.empty(); }

  // The ids of the free workers, from most idle slots to fewest. Valid until the pool changes.
  auto free() const { return std::views::values(free_); }

  // The first of free() that meets `restrictions`.
  std::optional<WorkerId> Freest(const Restrictions& restrictions = {}) const;

  // True if some open worker is not in `ids`.
  bool AnyOpenBesides(const std::set<WorkerId>& ids) const;

 private:
  struct Worker {
    int idle_slots;
    bool open;
    bool runs_suspect = false;
  };

  void AddIdleSlots(WorkerId id, Worker& worker, int slots);

  absl::flat_hash_map<WorkerId, Worker> workers_;
  std::set<std::pair<int, WorkerId>> free_;  // By idle slots, negated.
  size_t open_count_ = 0;
};

}  // namespace weir::scheduler
