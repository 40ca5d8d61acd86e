#include "engine/shuffle/serve_fetch.h"

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "engine/plan/limits.h"
#include "engine/shuffle/fetch_stream.h"
#include "engine/shuffle/output_file.h"
#include "serde/status.h"

namespace weir {
namespace {

// Cuts a stream into full chunks.
class ChunkWriter {
 public:
  ChunkWriter(size_t chunk_bytes, absl::FunctionRef<bool(std::string_view)> write)
      : chunk_bytes_(chunk_bytes), write_(write) {}

  // Has `fill` write `size` bytes, a part at a time.
  absl::Status Append(size_t size,
                      absl::FunctionRef<absl::Status(size_t done, absl::Span<char>)> fill) {
    for (size_t done = 0; done < size;) {
      const size_t part = std::min(size - done, chunk_bytes_ - used_);
      WEIR_RETURN_IF_ERROR(fill(done, {chunk_.get() + used_, part}));
      done += part;
      used_ += part;
      if (used_ == chunk_bytes_) WEIR_RETURN_IF_ERROR(Flush());
    }
    return absl::OkStatus();
  }

  absl::Status Append(std::string_view bytes) {
    return Append(bytes.size(), [&](size_t done, absl::Span<char> out) {
      bytes.copy(out.data(), out.size(), done);
      return absl::OkStatus();
    });
  }

  absl::Status Append(const PieceHeader& header) {
    return Append({reinterpret_cast<const char*>(&header), sizeof header});
  }

  absl::Status Flush() {
    if (used_ == 0 || write_({chunk_.get(), std::exchange(used_, 0)})) return absl::OkStatus();
    return absl::CancelledError("the reader has gone");
  }

 private:
  const size_t chunk_bytes_;
  absl::FunctionRef<bool(std::string_view)> write_;
  std::unique_ptr<char[]> chunk_ = std::make_unique_for_overwrite<char[]>(chunk_bytes_);
  size_t used_ = 0;
};

absl::Status ReportLost(const std::vector<AttemptId>& lost, const absl::Status& cause,
                        ChunkWriter& out) {
  std::string body(reinterpret_cast<const char*>(lost.data()), lost.size() * sizeof(AttemptId));
  body += cause.message();
  WEIR_RETURN_IF_ERROR(out.Append(PieceHeader{static_cast<uint32_t>(lost.size()), kOutputLost,
                                              static_cast<uint32_t>(body.size())}));
  WEIR_RETURN_IF_ERROR(out.Append(body));
  return out.Flush();
}

// A failed read leaves the rest of the piece zeroed, which keeps the stream in step. The reader
// then finds the frame damaged, and knows whose it is.
absl::Status SendFrame(uint32_t output, const FrameEntry& entry, OutputFileReader& file,
                       ChunkWriter& out) {
  WEIR_RETURN_IF_ERROR(out.Append(PieceHeader{output, entry.partition, entry.size}));
  return out.Append(entry.size, [&](size_t done, absl::Span<char> part) {
    if (!file.ReadAt(entry.offset + done, part).ok()) std::ranges::fill(part, 0);
    return absl::OkStatus();
  });
}

}  // namespace

bool OutputIsOnDisk(const std::string& folder, AttemptId output) {
  return access(OutputPath(folder, output).c_str(), F_OK) == 0;
}

absl::Status ServeFetch(const std::string& folder, const FetchRequest& request,
                        absl::FunctionRef<bool(std::string_view chunk)> write) {
  if (request.end > kMaxPartitions) return absl::InvalidArgumentError("no such partition");
  ChunkWriter out(std::clamp(request.chunk_bytes, kLeastChunkBytes, kMostChunkBytes), write);
  std::vector<OutputFileReader> files;
  std::vector<AttemptId> lost;  // All at once, so that one round recomputes them.
  absl::Status cause;
  for (const AttemptId output : request.outputs) {
    absl::StatusOr<OutputFileReader> file =
        OutputFileReader::Open(OutputPath(folder, output), request.begin, request.end,
                               request.outputs.size() <= OutputFileReader::kMostKeptOpen);
    if (file.ok()) {
      files.push_back(*std::move(file));
    } else {
      lost.push_back(output);
      cause = file.status();
    }
  }
  if (!lost.empty()) return ReportLost(lost, cause, out);
  for (uint32_t partition = request.begin; partition < request.end; ++partition) {
    for (uint32_t i = 0; i < files.size(); ++i) {
      while (const FrameEntry* entry = files[i].Next(partition)) {
        WEIR_RETURN_IF_ERROR(SendFrame(i, *entry, files[i], out));
      }
    }
  }
  WEIR_RETURN_IF_ERROR(out.Append(PieceHeader{0, kEndOfStream, 0}));
  return out.Flush();
}

}  // namespace weir
