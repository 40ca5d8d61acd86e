#include "engine/storage/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr int kMemoryPercent = 60;

// The positive numbers that a file starts with. No limit is spelled "max" in v2, and -1 in v1.
std::vector<int64_t> ReadNumbers(const fs::path& path) {
  std::vector<int64_t> numbers;
  std::ifstream file(path);
  for (int64_t number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

void Tighten(std::optional<int64_t>& limit, int64_t value) {
  limit = std::min(limit.value_or(value), value);
}

void ApplyLimitsIn(const fs::path& group, CgroupLimits& limits) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    for (const int64_t bytes : ReadNumbers(group / name)) Tighten(limits.memory, bytes);
  }
  std::vector<int64_t> quota_and_period;
  for (const char* name : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
    for (const int64_t number : ReadNumbers(group / name)) quota_and_period.push_back(number);
  }
  if (quota_and_period.size() == 2) {
    Tighten(limits.cpus, ((quota_and_period[0] - 1) / quota_and_period[1]) + 1);
  }
}

// A container may see its own group at the root while /proc gives the host's path for it, so
// levels that do not exist are normal.
void ApplyLimitsAlong(fs::path group, const fs::path& path, CgroupLimits& limits) {
  ApplyLimitsIn(group, limits);
  for (const fs::path& level : path.relative_path()) ApplyLimitsIn(group /= level, limits);
}

CgroupLimits OwnLimits() { return ReadCgroupLimits("/proc/self/cgroup", "/sys/fs/cgroup"); }

int64_t AllowedCpus() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max<int64_t>(1, sysconf(_SC_NPROCESSORS_ONLN));
}

}  // namespace

// line := hierarchy ":" controllers ":" path, where v2 names no controllers.
CgroupLimits ReadCgroupLimits(const std::string& membership_file, const std::string& mount) {
  CgroupLimits limits;
  std::ifstream membership(membership_file);
  for (std::string line; std::getline(membership, line);) {
    const std::vector<std::string_view> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    for (const std::string_view controller : absl::StrSplit(fields[1], ',')) {
      if (controller.empty() || controller == "cpu" || controller == "memory") {
        ApplyLimitsAlong(fs::path(mount) / fields[1], fields[2], limits);
      }
    }
  }
  return limits;
}

int DefaultSlots() {
  const int64_t allowed = AllowedCpus();
  return static_cast<int>(std::min(allowed, OwnLimits().cpus.value_or(allowed)));
}

int64_t DefaultMemory() {
  const int64_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(physical, OwnLimits().memory.value_or(physical)) * kMemoryPercent / 100;
}

}  // namespace weir
