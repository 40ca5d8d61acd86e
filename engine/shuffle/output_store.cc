#include "engine/shuffle/output_store.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr AttemptId kSpillBit = AttemptId{1} << 63;
// Queries that differ each time, if only in a constant, must not fill the budget.
constexpr size_t kMostDerived = 64;

// OutOfRange, as no second attempt would fit either.
absl::Status OutgrowsMemory(int64_t memory) {
  return absl::OutOfRangeError(
      absl::StrCat("the job needs more than its ", memory >> 20,
                   "MiB of memory, and may not use a disk; raise --memory, or pass it less data"));
}

}  // namespace

absl::Status HeldOutput::WriteTo(OutputFileWriter& file) const {
  serde::FrameEncoder encoder(std::nullopt);
  serde::ByteBuffer block;
  for (const Piece& piece : pieces) {
    PartitionFrame out = {.partition = piece.partition, .frame = {}};
    if (piece.objects != nullptr) {
      block.Clear();
      piece.objects->Encode(codec, block);
      out.frame = encoder.Encode(block.view());
    } else {
      piece.frame.view().copy(out.frame.header.data(), serde::kFrameHeaderSize);
      out.frame.body = piece.frame.view().substr(serde::kFrameHeaderSize);
    }
    WEIR_RETURN_IF_ERROR(file.Append({out}));
  }
  return absl::OkStatus();
}

OutputStore::OutputStore(std::string folder, int64_t memory)
    : folder_(std::move(folder)), memory_(memory), budget_(memory, [this] { return MakeRoom(); }) {
  if (in_memory()) return;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder_, error), end; entry != end;
       entry.increment(error)) {
    const std::optional<AttemptId> output = OutputNamed(entry->path().filename().native());
    if (!output.has_value() || IsSpill(*output)) unlink(entry->path().c_str());
  }
}

AttemptId OutputStore::NewSpillId() { return kSpillBit | spills_++; }

bool OutputStore::IsSpill(AttemptId output) { return (output & kSpillBit) != 0; }

absl::Status OutputStore::Hold(AttemptId output, HeldOutput held) {
  std::ranges::stable_sort(held.pieces, {}, &HeldOutput::Piece::partition);
  {
    const absl::MutexLock lock(mu_);
    held_bytes_ += held.bytes;
    held_[output] = {std::make_shared<const HeldOutput>(std::move(held)), ++uses_};
  }
  absl::Status status = MakeRoom();
  if (!status.ok()) Drop(output);  // Nobody else knows of the output of a failed attempt.
  return status;
}

std::shared_ptr<const HeldOutput> OutputStore::FindHeld(AttemptId output) {
  const absl::MutexLock lock(mu_);
  const auto entry = held_.find(output);
  if (entry == held_.end()) return nullptr;
  entry->second.last_use = ++uses_;
  return entry->second.held;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the map takes `key` by forwarding.
void OutputStore::KeepDerived(std::string key, AttemptId source, std::shared_ptr<void> value,
                              int64_t bytes) {
  const absl::MutexLock lock(mu_);
  if (!held_.contains(source) || derived_.contains(key)) return;
  if (derived_.size() == kMostDerived) ForgetOldestDerived();
  derived_.emplace(std::move(key), Derived{source, std::move(value), bytes, ++uses_});
  held_bytes_ += bytes;
}

std::shared_ptr<void> OutputStore::FindDerived(const std::string& key) {
  const absl::MutexLock lock(mu_);
  const auto entry = derived_.find(key);
  if (entry == derived_.end()) return nullptr;
  entry->second.last_use = ++uses_;
  return entry->second.value;
}

bool OutputStore::ForgetOldestDerived() {
  if (derived_.empty()) return false;
  const auto oldest = std::ranges::min_element(
      derived_, {}, [](const auto& entry) { return entry.second.last_use; });
  held_bytes_ -= oldest->second.bytes;
  derived_.erase(oldest);
  return true;
}

absl::Status OutputStore::Persist(AttemptId output) {
  const absl::MutexLock lock(persist_mu_);
  const std::shared_ptr<const HeldOutput> held = FindHeld(output);
  if (held == nullptr) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(OutputFileWriter file,
                        OutputFileWriter::Create(OutputPath(folder_, output)));
  WEIR_RETURN_IF_ERROR(held->WriteTo(file));
  WEIR_RETURN_IF_ERROR(file.Commit());
  if (!Forget(output)) Drop(output);  // It was dropped while it was being written.
  return absl::OkStatus();
}

void OutputStore::Drop(AttemptId output) {
  if (!Forget(output) && !in_memory()) unlink(OutputPath(folder_, output).c_str());
}

absl::Status OutputStore::LimitHeldMemory(int64_t bytes) {
  held_limit_ = bytes;
  return MakeRoom();
}

absl::Status OutputStore::MakeRoom() {
  if (in_memory()) {
    while (held_bytes_ > budget_.unreserved()) {
      const absl::MutexLock lock(mu_);
      if (!ForgetOldestDerived()) return OutgrowsMemory(memory_);
    }
    return absl::OkStatus();
  }
  while (held_bytes_ > std::clamp<int64_t>(budget_.unreserved(), 0, held_limit_)) {
    AttemptId victim = 0;
    {
      const absl::MutexLock lock(mu_);
      if (held_.empty()) break;
      victim = std::ranges::min_element(held_, {}, [](const auto& entry) {
                 return entry.second.last_use;
               })->first;
    }
    WEIR_RETURN_IF_ERROR(Persist(victim));
  }
  return absl::OkStatus();
}

bool OutputStore::Forget(AttemptId output) {
  std::shared_ptr<const HeldOutput> held;  // Freed after the lock is released.
  const absl::MutexLock lock(mu_);
  const auto entry = held_.find(output);
  if (entry == held_.end()) return false;
  held = std::move(entry->second.held);
  held_bytes_ -= held->bytes;
  held_.erase(entry);
  absl::erase_if(derived_, [&](const auto& kept) {
    if (kept.second.source != output) return false;
    held_bytes_ -= kept.second.bytes;
    return true;
  });
  return true;
}

}  // namespace weir
