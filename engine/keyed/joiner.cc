#include "engine/keyed/joiner.h"

#include <optional>
#include <string>

#include "serde/status.h"

namespace weir {

Joiner::Joiner(const Workspace& workspace, JoinKernel& kernel, int build_side,
               std::array<bool, 2> keeps_unmatched)
    : workspace_(workspace),
      kernel_(kernel),
      build_side_(build_side),
      keeps_unmatched_build_(keeps_unmatched[build_side]),
      keeps_unmatched_probe_(keeps_unmatched[1 - build_side]),
      reservation_(workspace.store->budget()),
      built_(kernel.keys(build_side)) {}

absl::StatusOr<bool> Joiner::Build(Batch& batch) {
  built_.Add(batch, table_);
  const size_t bytes = table_.bytes() + built_.bytes();
  WEIR_RETURN_IF_ERROR(reservation_.Cover(2 * bytes));
  return bytes > workspace_.memory_limit;
}

void Joiner::FinishBuild() {
  if (keeps_unmatched_build_) matched_.assign(table_.size(), 0);
  if (keeps_unmatched_build_ || built_.size() != table_.size()) built_.Index(table_.size());
}

absl::Status Joiner::BuildWhole(BatchSource build) {
  WEIR_RETURN_IF_ERROR(build([&](Batch& batch) { return Build(batch).status(); }));
  FinishBuild();
  return absl::OkStatus();
}

absl::Status Joiner::Probe(BatchSource probe, BatchSink emit) {
  return probe([&](Batch& batch) { return ProbeBatch(batch, emit); });
}

absl::Status Joiner::RunPart(BatchSource build, BatchSource probe, int depth, BatchSink emit) {
  std::optional<Overflow> builds;
  std::string lone_key;
  WEIR_RETURN_IF_ERROR(build([&](Batch& batch) -> absl::Status {
    if (builds.has_value()) return builds->Add(batch);
    WEIR_ASSIGN_OR_RETURN(const bool full, Build(batch));
    if (!full) return absl::OkStatus();
    lone_key = built_.CommonestKey(table_.size());
    table_.Release();
    builds.emplace(workspace_, built_.key_reader(), lone_key, depth);
    WEIR_RETURN_IF_ERROR(builds->AddKept(*built_.batch()));
    built_.Clear();
    return absl::OkStatus();
  }));
  if (!builds.has_value()) return ProbeAndClear(probe, emit);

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

// Every pair matches, so the build side can be taken a memory-full at a time.
absl::Status Joiner::JoinLoneKey(Overflow& build, Overflow& probe, BatchSink emit) {
  const auto probes = [&](BatchSink sink) { return probe.Read(Overflow::kLoneKeyPart, sink); };
  WEIR_RETURN_IF_ERROR(build.Read(Overflow::kLoneKeyPart, [&](Batch& batch) -> absl::Status {
    WEIR_ASSIGN_OR_RETURN(const bool full, Build(batch));
    return full ? ProbeAndClear(probes, emit) : absl::OkStatus();
  }));
  return built_.size() == 0 ? absl::OkStatus() : ProbeAndClear(probes, emit);
}

absl::Status Joiner::ProbeAndClear(BatchSource probe, BatchSink emit) {
  FinishBuild();
  WEIR_RETURN_IF_ERROR(Probe(probe, emit));
  if (keeps_unmatched_build_) {
    std::vector<RowIndex> unmatched;
    for (uint32_t group = 0; group < table_.size(); ++group) {
      if (matched_[group] == 0) unmatched.append_range(built_.RowsOf(group));
    }
    WEIR_RETURN_IF_ERROR(
        Emit({built_.batch(), unmatched.data(), true}, {}, unmatched.size(), emit));
  }
  table_.Clear();
  built_.Clear();
  return absl::OkStatus();
}

absl::Status Joiner::ProbeBatch(Batch& batch, BatchSink emit) {
  std::array<uint32_t, kBatchRows> groups;
  probe_keys_.Read(kernel_.keys(1 - build_side_), batch);
  table_.Find(probe_keys_, groups.data());

  std::array<RowIndex, kBatchRows> hits;
  std::array<RowIndex, kBatchRows> misses;
  size_t hit_count = 0;
  for (size_t row = 0; row < batch.size(); ++row) {
    const uint32_t group = groups[row];
    groups[hit_count] = group;
    hits[hit_count] = row;
    misses[row - hit_count] = row;
    hit_count += static_cast<size_t>(group != KeyTable::kMissing);
  }
  if (keeps_unmatched_build_) {
    for (size_t i = 0; i < hit_count; ++i) matched_[groups[i]] = 1;
  }
  if (built_.size() == table_.size()) {
    // Keys are unique, so a group's number is its row's.
    WEIR_RETURN_IF_ERROR(
        Emit({built_.batch(), groups.data()}, {&batch, hits.data(), true}, hit_count, emit));
  } else {
    WEIR_RETURN_IF_ERROR(EmitManyMatches(batch, {hits.data(), hit_count}, groups.data(), emit));
  }
  if (!keeps_unmatched_probe_) return absl::OkStatus();
  return Emit({}, {&batch, misses.data(), true}, batch.size() - hit_count, emit);
}

absl::Status Joiner::EmitManyMatches(Batch& batch, RowIndexes rows, const uint32_t* groups,
                                     BatchSink emit) {
  std::array<RowIndex, kBatchRows> build_rows;
  std::array<RowIndex, kBatchRows> probe_rows;
  size_t count = 0;
  const auto flush = [&] {
    return Emit({built_.batch(), build_rows.data()}, {&batch, probe_rows.data()},
                std::exchange(count, 0), emit);
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    for (const RowIndex match : built_.RowsOf(groups[i])) {
      build_rows[count] = match;
      probe_rows[count] = rows[i];
      if (++count == kBatchRows) WEIR_RETURN_IF_ERROR(flush());
    }
  }
  return flush();
}

absl::Status Joiner::Emit(JoinKernel::Side build, JoinKernel::Side probe, size_t count,
                          BatchSink emit) {
  if (count == 0) return absl::OkStatus();
  return build_side_ == 0 ? kernel_.Emit(build, probe, count, emit)
                          : kernel_.Emit(probe, build, count, emit);
}

}  // namespace weir
