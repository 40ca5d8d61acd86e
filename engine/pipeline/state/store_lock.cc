#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <set>
#include <system_error>
#include <thread>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "engine/pipeline/state/lock.h"
#include "serde/status.h"

// A store has no locks, but a listing shows every write that has finished. So a run writes a claim,
// locks/MACHINE-PID-RANDOM, that names its records, and then lists the claims. Of two runs at least
// one sees the other's, and withdraws. The holder rewrites its claim as a sign of life, and ages
// are taken by the store's own clock.
namespace weir::pipeline {
namespace {

constexpr absl::Duration kRenewal = absl::Seconds(5);
constexpr absl::Duration kExpiry = absl::Seconds(60);
// The holder stops committing well before others take it for dead.
constexpr absl::Duration kTrust = absl::Seconds(45);

// The same for processes that can see each other's ids. Random if that is unknown.
std::string MachineId() {
  std::string boot;
  std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), boot);
  std::error_code error;
  const std::string processes = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  return boot.empty() || error ? RandomId() : DigestOfAll({boot, processes});
}

class StoreLock final : public Lock {
 public:
  StoreLock(const ObjectStore& store, const std::string& folder, const std::vector<Digest>& records)
      : store_(store), folder_(folder + "/locks"), records_(records.begin(), records.end()) {}

  ~StoreLock() override {
    released_.Notify();
    if (renewer_.joinable()) renewer_.join();
    if (has_claim_) store_.Remove(At(name_)).IgnoreError();
  }

  absl::StatusOr<bool> TryAcquire() override {
    renewed_ = absl::Now();
    WEIR_RETURN_IF_ERROR(Claim());
    has_claim_ = true;
    WEIR_ASSIGN_OR_RETURN(const bool has_rival, FindRival());
    if (has_rival) {
      WEIR_RETURN_IF_ERROR(store_.Remove(At(name_)));
      has_claim_ = false;
      return false;
    }
    renewer_ = std::thread([this] { Renew(); });
    return true;
  }

  absl::Status CheckHeld() const override {
    const std::scoped_lock lock(mu_);
    if (absl::Now() - renewed_ < kTrust) return absl::OkStatus();
    return absl::UnavailableError(absl::StrCat("this run could not renew its lock in ", folder_,
                                               ", so another may hold it now; run again"));
  }

 private:
  std::string At(std::string_view name) const { return absl::StrCat(folder_, "/", name); }

  absl::Status Claim() const { return store_.WriteAll(At(name_), absl::StrJoin(records_, "\n")); }

  bool HasDiedHere(std::string_view claim) const {
    const std::vector<std::string_view> words = absl::StrSplit(claim, '-');
    int pid = 0;
    return words.size() == 3 && words[0] == machine_ && absl::SimpleAtoi(words[1], &pid) &&
           kill(pid, 0) != 0 && errno == ESRCH;
  }

  absl::StatusOr<bool> FindRival() const {
    WEIR_ASSIGN_OR_RETURN(const FileInfo own, store_.Stat(At(name_)));
    WEIR_ASSIGN_OR_RETURN(const std::vector<FolderEntry> claims, store_.List(folder_));
    for (const auto& [name, info] : claims) {
      if (name == name_ || !info.has_value() || info->kind != FileInfo::Kind::kFile) continue;
      if (absl::Nanoseconds(own.mtime_ns - info->mtime_ns) > kExpiry || HasDiedHere(name)) {
        store_.Remove(At(name)).IgnoreError();
        continue;
      }
      const absl::StatusOr<std::string> text = store_.ReadAll(At(name));
      if (!text.ok()) {
        if (absl::IsNotFound(store_.Stat(At(name)).status())) continue;  // It was withdrawn.
        return true;
      }
      for (const std::string_view record : absl::StrSplit(*text, '\n')) {
        if (records_.contains(record)) return true;
      }
    }
    return false;
  }

  void Renew() {
    while (!released_.WaitForNotificationWithTimeout(kRenewal) && CheckHeld().ok()) {
      const absl::Time start = absl::Now();
      if (!Claim().ok() || !CheckHeld().ok()) continue;
      const std::scoped_lock lock(mu_);
      renewed_ = start;
    }
  }

  const ObjectStore& store_;
  const std::string folder_;
  const std::set<Digest, std::less<>> records_;
  const std::string machine_ = MachineId();
  const std::string name_ = absl::StrCat(machine_, "-", getpid(), "-", RandomId());
  bool has_claim_ = false;
  mutable std::mutex mu_;
  absl::Time renewed_;
  absl::Notification released_;
  std::thread renewer_;
};

}  // namespace

std::unique_ptr<Lock> NewStoreLock(const ObjectStore& store, const std::string& folder,
                                   const std::vector<Digest>& records) {
  return std::make_unique<StoreLock>(store, folder, records);
}

}  // namespace weir::pipeline
