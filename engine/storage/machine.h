#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace weir {

// The CPUs that this process may use: its affinity, capped by its cgroup quota. At least 1.
int DefaultSlots();

// 60% of the memory that this process may use: physical memory, capped by its cgroup limit.
int64_t DefaultMemory();

// The tightest limits from a cgroup up to the root, in cgroup v1 or v2. Absent means unlimited.
struct CgroupLimits {
  std::optional<int64_t> cpus;  // The quota, rounded up.
  std::optional<int64_t> memory;
};

// `membership_file` has the format of /proc/self/cgroup; `mount` the layout of /sys/fs/cgroup.
CgroupLimits ReadCgroupLimits(const std::string& membership_file, const std::string& mount);

}  // namespace weir
