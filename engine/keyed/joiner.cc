#include "engine/keyed/joiner.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>

#include "serde/status.h"

namespace weir {

using Alone = JoinRules::Alone;

Joiner::Joiner(const Workspace& workspace, JoinKernel& kernel, int build_side, JoinRules rules)
    : workspace_(workspace),
      kernel_(kernel),
      build_side_(build_side),
      rules_(rules),
      build_alone_(rules.alone[build_side]),
      probe_alone_(rules.alone[1 - build_side]),
      reservation_(workspace.store->budget()),
      built_(std::make_shared<Built>(kernel.keys(build_side))) {}

absl::StatusOr<bool> Joiner::Build(Batch& batch) {
  built_->rows.Add(batch, built_->table);
  const size_t bytes = built_->bytes();
  WEIR_RETURN_IF_ERROR(reservation_.Cover(2 * bytes));
  return bytes > workspace_.memory_limit;
}

void Joiner::FinishBuild() {
  const bool marks = build_alone_ != Alone::kNone;
  if (marks) matched_.assign(rules_.conditional ? built_->rows.size() : built_->table.size(), 0);
  if (marks || !keys_are_unique()) built_->rows.Index(built_->table.size());
}

absl::Status Joiner::BuildWhole(BatchSource build) {
  WEIR_RETURN_IF_ERROR(build([&](Batch& batch) { return Build(batch).status(); }));
  FinishBuild();
  return absl::OkStatus();
}

absl::Status Joiner::BuildShared(const std::string& recipe, AttemptId source, BatchSource build) {
  if (const std::shared_ptr<void> kept = workspace_.store->FindDerived(recipe)) {
    built_ = std::static_pointer_cast<Built>(kept);
    return absl::OkStatus();
  }
  WEIR_RETURN_IF_ERROR(BuildWhole(build));
  reservation_.Release();
  workspace_.store->KeepDerived(recipe, source, built_, built_->bytes());
  return absl::OkStatus();
}

absl::Status Joiner::Probe(BatchSource probe, BatchSink emit) {
  return probe([&](Batch& batch) {
    std::array<uint8_t, kBatchRows> matched{};
    WEIR_RETURN_IF_ERROR(Match(batch, matched.data(), emit));
    return EmitProbesAlone(batch, matched.data(), emit);
  });
}

absl::Status Joiner::RunPart(BatchSource build, BatchSource probe, int depth, BatchSink emit) {
  std::optional<Overflow> builds;
  std::string lone_key;
  WEIR_RETURN_IF_ERROR(build([&](Batch& batch) -> absl::Status {
    if (builds.has_value()) return builds->Add(batch);
    WEIR_ASSIGN_OR_RETURN(const bool full, Build(batch));
    if (!full) return absl::OkStatus();
    lone_key = built_->rows.CommonestKey(built_->table.size());
    built_->table.Release();
    builds.emplace(workspace_, built_->rows.key_reader(), lone_key, depth);
    WEIR_RETURN_IF_ERROR(builds->AddKept(*built_->rows.batch()));
    built_->rows.Clear();
    return absl::OkStatus();
  }));
  if (!builds.has_value()) {
    FinishBuild();
    WEIR_RETURN_IF_ERROR(Probe(probe, emit));
    return EmitBuiltAndClear(emit);
  }

  WEIR_RETURN_IF_ERROR(builds->FinishWriting());
  Overflow probes(workspace_, kernel_.keys(1 - build_side_), lone_key, depth);
  WEIR_RETURN_IF_ERROR(probe([&](Batch& batch) { return probes.Add(batch); }));
  WEIR_RETURN_IF_ERROR(probes.FinishWriting());
  WEIR_RETURN_IF_ERROR(JoinLoneKey(*builds, probes, emit));
  for (uint32_t part = 0; part < Overflow::kLoneKeyPart; ++part) {
    WEIR_RETURN_IF_ERROR(RunPart([&](BatchSink sink) { return builds->Read(part, sink); },
                                 [&](BatchSink sink) { return probes.Read(part, sink); }, depth + 1,
                                 emit));
  }
  return absl::OkStatus();
}

// Takes the build side a memory-full at a time, so a probe's fate is known only after the last.
absl::Status Joiner::JoinLoneKey(Overflow& build, Overflow& probe, BatchSink emit) {
  std::vector<bool> ever_matched;
  // With no pair to yield or test, one batch of probes settles the fate of the built rows.
  bool visits_pairs = rules_.pairs || rules_.conditional;
  const auto round = [&](bool last) -> absl::Status {
    FinishBuild();
    const std::unique_ptr<OutputReader> probes = probe.Open(Overflow::kLoneKeyPart);
    for (size_t first = 0; probes != nullptr;) {
      WEIR_ASSIGN_OR_RETURN(Batch* const batch, probes->Next(Overflow::kLoneKeyPart));
      if (batch == nullptr) break;
      std::array<uint8_t, kBatchRows> matched{};
      WEIR_RETURN_IF_ERROR(Match(*batch, matched.data(), emit));
      if (!last && !visits_pairs) break;
      if (probe_alone_ == Alone::kNone) continue;
      ever_matched.resize(std::max(ever_matched.size(), first + batch->size()));
      for (size_t row = 0; row < batch->size(); ++row, ++first) {
        matched[row] |= static_cast<uint8_t>(ever_matched[first]);
        ever_matched[first] = matched[row] != 0;
      }
      if (last) WEIR_RETURN_IF_ERROR(EmitProbesAlone(*batch, matched.data(), emit));
    }
    return EmitBuiltAndClear(emit);
  };
  bool full = false;
  WEIR_RETURN_IF_ERROR(build.Read(Overflow::kLoneKeyPart, [&](Batch& batch) -> absl::Status {
    if (full) {
      std::array<uint32_t, kBatchRows> groups{};
      kernel_.Exclude(build_side_, batch, groups.data(), KeyTable::kMissing);
      visits_pairs &= groups[0] != KeyTable::kMissing;
      WEIR_RETURN_IF_ERROR(round(false));
    }
    WEIR_ASSIGN_OR_RETURN(full, Build(batch));
    return absl::OkStatus();
  }));
  return round(true);
}

absl::Status Joiner::EmitBuiltAndClear(BatchSink emit) {
  if (build_alone_ != Alone::kNone) {
    const bool wanted = build_alone_ == Alone::kMatched;
    std::vector<RowIndex> rows;
    for (uint32_t at = 0; at < matched_.size(); ++at) {
      if ((matched_[at] != 0) != wanted) continue;
      rows.append_range(rules_.conditional ? RowIndexes(&at, 1) : built_->rows.RowsOf(at));
    }
    WEIR_RETURN_IF_ERROR(Emit({built_->rows.batch(), rows.data(), true}, {}, rows.size(), emit));
  }
  built_->table.Clear();
  built_->rows.Clear();
  return absl::OkStatus();
}

absl::Status Joiner::Match(Batch& batch, uint8_t* matched, BatchSink emit) {
  std::array<uint32_t, kBatchRows> groups;
  probe_keys_.Read(kernel_.keys(1 - build_side_), batch);
  built_->table.Find(probe_keys_, groups.data());
  kernel_.Exclude(1 - build_side_, batch, groups.data(), KeyTable::kMissing);

  std::array<RowIndex, kBatchRows> hits;
  size_t count = 0;
  for (size_t row = 0, rows = batch.size(); row < rows; ++row) {
    const uint32_t group = groups[row];
    groups[count] = group;
    hits[count] = row;
    count += static_cast<size_t>(group != KeyTable::kMissing);
  }
  if (!rules_.conditional) {
    if (build_alone_ != Alone::kNone) {
      for (size_t i = 0; i < count; ++i) matched_[groups[i]] = 1;
    }
    if (probe_alone_ != Alone::kNone) {
      for (size_t i = 0; i < count; ++i) matched[hits[i]] = 1;
    }
    if (!rules_.pairs) return absl::OkStatus();
  }
  if (!keys_are_unique())
    return MatchMany(batch, {hits.data(), count}, groups.data(), matched, emit);
  // A group's number is its row's.
  return EmitPairs(groups.data(), {&batch, hits.data(), true}, hits.data(), count, matched, emit);
}

absl::Status Joiner::MatchMany(Batch& batch, RowIndexes rows, const uint32_t* groups,
                               uint8_t* matched, BatchSink emit) {
  const bool one_is_enough = !rules_.pairs && build_alone_ == Alone::kNone;
  std::array<RowIndex, kBatchRows> build_rows;
  std::array<RowIndex, kBatchRows> probe_rows;
  size_t count = 0;
  const auto flush = [&] {
    return EmitPairs(build_rows.data(), {&batch, probe_rows.data()}, probe_rows.data(),
                     std::exchange(count, 0), matched, emit);
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    for (const RowIndex match : built_->rows.RowsOf(groups[i])) {
      build_rows[count] = match;
      probe_rows[count] = rows[i];
      if (++count < kBatchRows) continue;
      WEIR_RETURN_IF_ERROR(flush());
      if (one_is_enough && matched[rows[i]] != 0) break;
    }
  }
  return flush();
}

// `probe_rows` are those of `probe`. Both lists are left with the pairs that meet the condition.
absl::Status Joiner::EmitPairs(RowIndex* build_rows, JoinKernel::Side probe, RowIndex* probe_rows,
                               size_t count, uint8_t* matched, BatchSink emit) {
  const JoinKernel::Side build = {built_->rows.batch(), build_rows};
  if (rules_.conditional && count > 0) {
    std::array<uint8_t, kBatchRows> meets;
    WEIR_RETURN_IF_ERROR(build_side_ == 0 ? kernel_.Test(build, probe, count, meets.data())
                                          : kernel_.Test(probe, build, count, meets.data()));
    const size_t tested = std::exchange(count, 0);
    for (size_t i = 0; i < tested; ++i) {
      build_rows[count] = build_rows[i];
      probe_rows[count] = probe_rows[i];
      count += meets[i];
    }
    for (size_t i = 0; i < count; ++i) {
      matched[probe_rows[i]] = 1;
      if (build_alone_ != Alone::kNone) matched_[build_rows[i]] = 1;
    }
  }
  return rules_.pairs ? Emit(build, probe, count, emit) : absl::OkStatus();
}

absl::Status Joiner::EmitProbesAlone(Batch& batch, const uint8_t* matched, BatchSink emit) {
  if (probe_alone_ == Alone::kNone) return absl::OkStatus();
  const uint8_t wanted = probe_alone_ == Alone::kMatched ? 1 : 0;
  std::array<RowIndex, kBatchRows> rows;
  size_t count = 0;
  for (size_t row = 0; row < batch.size(); ++row) {
    rows[count] = row;
    count += static_cast<size_t>(matched[row] == wanted);
  }
  return Emit({}, {&batch, rows.data(), true}, count, emit);
}

absl::Status Joiner::Emit(JoinKernel::Side build, JoinKernel::Side probe, size_t count,
                          BatchSink emit) {
  if (count == 0) return absl::OkStatus();
  return build_side_ == 0 ? kernel_.Emit(build, probe, count, emit)
                          : kernel_.Emit(probe, build, count, emit);
}

}  // namespace weir
