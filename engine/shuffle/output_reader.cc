#include "engine/shuffle/output_reader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "engine/shuffle/cancellation.h"
#include "engine/shuffle/codec_timer.h"
#include "engine/shuffle/lost_outputs.h"
#include "serde/status.h"

namespace weir {

OutputReader::OutputReader(const Workspace& workspace, std::vector<OutputLocation> outputs,
                           uint32_t begin, uint32_t end, std::unique_ptr<Batch> batch,
                           Traffic& traffic)
    : workspace_(workspace),
      outputs_(std::move(outputs)),
      partition_(begin),
      end_(end),
      batch_(std::move(batch)),
      traffic_(traffic) {}

absl::Status OutputReader::Open() {
  absl::flat_hash_map<std::string_view, size_t> peer_at;
  std::vector<std::pair<std::string, FetchRequest>> requests;
  std::vector<AttemptId> lost;
  absl::Status cause;
  for (const auto& [output, address] : outputs_) {
    if (!address.empty()) {
      const auto [entry, added] = peer_at.try_emplace(address, requests.size());
      if (added) requests.emplace_back(address, FetchRequest{{}, partition_, end_});
      std::vector<AttemptId>& wanted = requests[entry->second].second.outputs;
      sources_.emplace_back(Remote{entry->second, static_cast<uint32_t>(wanted.size())});
      wanted.push_back(output);
    } else if (std::shared_ptr<const HeldOutput> held = workspace_.store->FindHeld(output)) {
      const size_t first =
          std::ranges::lower_bound(held->pieces, partition_, {}, &HeldOutput::Piece::partition) -
          held->pieces.begin();
      sources_.emplace_back(Held{std::move(held), first});
    } else if (auto file = OutputFileReader::Open(
                   OutputPath(workspace_.store->folder(), output), partition_, end_,
                   outputs_.size() <= OutputFileReader::kMostKeptOpen);
               file.ok()) {
      sources_.emplace_back(*std::move(file));
    } else {
      lost.push_back(output);  // All at once, so that one round recomputes them.
      cause = file.status();
    }
  }
  if (!lost.empty()) return WithLostOutputs(cause, lost);
  // All peers send at once, and share half of the reader's memory, up to a limit.
  const size_t buffers = std::min(workspace_.memory_limit / 2, size_t{32} << 20);
  for (auto& [address, request] : requests) {
    request.chunk_bytes =
        std::clamp<size_t>(buffers / 3 / requests.size(), kLeastChunkBytes, kMostChunkBytes);
    peers_.push_back(std::make_unique<PeerReader>(workspace_, address, std::move(request)));
  }
  return absl::OkStatus();
}

absl::StatusOr<Batch*> OutputReader::Next(uint32_t partition) {
  if (sources_.size() < outputs_.size()) WEIR_RETURN_IF_ERROR(Open());
  if (partition != partition_) {
    partition_ = partition;
    source_ = 0;
  }
  while (blocks_.empty()) {
    if (source_ == sources_.size()) return nullptr;
    WEIR_RETURN_IF_ERROR(workspace_.cancellation->Check());
    WEIR_ASSIGN_OR_RETURN(const bool loaded, std::visit([&](auto& source) { return Load(source); },
                                                        sources_[source_]));
    if (!loaded) ++source_;
    if (objects_ != nullptr) return std::exchange(objects_, nullptr);
  }
  WEIR_RETURN_IF_ERROR(DecodeBatch());
  return batch_.get();
}

// A shuffle's blocks are small. Joining them spares the operators downstream most of their calls.
absl::Status OutputReader::DecodeBatch() {
  const CodecTimer timer(traffic_);
  joined_.clear();
  for (size_t rows = 0, bytes = 0; !blocks_.empty();) {
    std::string_view rest = blocks_;
    WEIR_ASSIGN_OR_RETURN(const serde::Block block, serde::ConsumeBlock(rest));
    rows += block.rows;
    bytes += block.bytes.size() + block.rows * batch_->row_size();
    if (!joined_.empty() && (rows > kBatchRows || bytes > kBatchBytes)) break;
    joined_.push_back(block);
    bytes_read_ += static_cast<int64_t>(block.bytes.size());
    blocks_ = rest;
  }
  // A cache is far larger than the CPU's, and a decoder's short loops would wait for each line.
  if (std::holds_alternative<Held>(sources_[source_])) {
    for (const serde::Block& block : joined_) {
      for (size_t at = 0; at < block.bytes.size(); at += 64) __builtin_prefetch(&block.bytes[at]);
    }
  }
  return batch_->Decode(joined_, workspace_.codec);
}

absl::Status OutputReader::ReadAll(uint32_t partition, BatchSink sink) {
  while (true) {
    WEIR_ASSIGN_OR_RETURN(Batch* const batch, Next(partition));
    if (batch == nullptr) return absl::OkStatus();
    WEIR_RETURN_IF_ERROR(sink(*batch));
  }
}

absl::StatusOr<bool> OutputReader::Load(Held& held) {
  const std::vector<HeldOutput::Piece>& pieces = held.output->pieces;
  if (held.next == pieces.size() || pieces[held.next].partition != partition_) return false;
  const HeldOutput::Piece& piece = pieces[held.next++];
  if (piece.compressed) return Unframe(piece.frame.view());
  if (piece.objects == nullptr) {
    blocks_ = piece.frame.view().substr(serde::kFrameHeaderSize);  // It never left memory.
  } else if (read_only_) {
    objects_ = piece.objects.get();
  } else {
    // The codec copies any record type, even one that cannot be copied in C++.
    frame_.Clear();
    piece.objects->Encode(workspace_.codec, frame_);
    blocks_ = frame_.view();
  }
  return true;
}

absl::StatusOr<bool> OutputReader::Load(OutputFileReader& file) {
  const FrameEntry* entry = file.Next(partition_);
  if (entry == nullptr) return false;
  std::optional<CodecTimer> timer;  // A spill's time includes its file's.
  if (OutputStore::IsSpill(outputs_[source_].output)) timer.emplace(traffic_);
  frame_.Clear();
  frame_.Resize(entry->size);
  const absl::Status read = file.ReadAt(entry->offset, {frame_.data(), frame_.size()});
  if (!read.ok()) return Lost(read, source_);
  return Unframe(frame_.view());
}

absl::StatusOr<bool> OutputReader::Load(const Remote& remote) {
  WEIR_ASSIGN_OR_RETURN(const std::optional<std::string_view> payload,
                        peers_[remote.peer]->Next(partition_, remote.index, frame_, decoder_));
  blocks_ = payload.value_or("");
  return payload.has_value();
}

absl::StatusOr<bool> OutputReader::Unframe(std::string_view frame) {
  const absl::StatusOr<std::string_view> payload = decoder_.Decode(frame);
  if (!payload.ok()) return Lost(payload.status(), source_);
  blocks_ = *payload;
  return true;
}

absl::Status OutputReader::Lost(const absl::Status& cause, size_t output) const {
  const AttemptId id = outputs_[output].output;
  return WithLostOutputs(Annotate(cause, OutputPath(workspace_.store->folder(), id)), {id});
}

}  // namespace weir
