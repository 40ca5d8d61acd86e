#include "serde/record_file.h"

#include <algorithm>
#include <cerrno>
#include <exception>
#include <filesystem>
#include <fstream>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "serde/bytes.h"
#include "serde/json.h"
#include "serde/status.h"

namespace weir::serde {
namespace {

using internal::Load;

constexpr std::string_view kMagic = "WEIRREC\1";
constexpr size_t kTrailerBytes = sizeof(uint64_t) + kMagic.size();

// A limit of the format. It makes a block's description a small part of it, and keeps its decoded
// records in the cache.
constexpr size_t kBlockRows = 2048;

// Above this, a frame's header must confirm the size before memory is set aside for it.
constexpr size_t kTrustedFrameBytes = size_t{16} << 20;

std::string_view BytesOf(absl::Span<const uint64_t> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint64_t)};
}

absl::Status CheckMagic(std::string_view start) {
  if (start == kMagic) return absl::OkStatus();
  if (start.size() == kMagic.size() && start.starts_with(kMagic.substr(0, 7))) {
    return absl::DataLossError(absl::StrCat("the record file has format version ", +start[7],
                                            ", and this Weir reads version ", +kMagic[7]));
  }
  return absl::DataLossError("not a Weir record file");
}

absl::Status CutShort() {
  return absl::DataLossError("the record file is cut short, or its writer did not finish it");
}

absl::Status PrintFile(const std::string& path, std::ostream& out) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read the file");
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot open the file");
  const auto read_at = [&file](uint64_t offset, absl::Span<char> bytes) {
    file.seekg(offset).read(bytes.data(), bytes.size());
    return file ? absl::OkStatus() : absl::DataLossError(absl::StrCat("cannot read byte ", offset));
  };
  WEIR_ASSIGN_OR_RETURN(RecordFileReader reader, RecordFileReader::Open(read_at, size, 0, size));
  while (true) {
    WEIR_ASSIGN_OR_RETURN(const std::optional<Block> block, reader.Next());
    if (!block.has_value()) return absl::OkStatus();
    WEIR_RETURN_IF_ERROR(WriteJsonLines(*block, out));
  }
}

}  // namespace

RecordFileWriter::RecordFileWriter(Sink sink, Options options)
    : sink_(std::move(sink)), options_(options), frames_(options.zstd_level) {
  options_.codec.always_describe = true;
}

absl::Status RecordFileWriter::Append(const TypeDescriptor& type, const void* records,
                                      size_t count) {
  for (size_t done = 0; done < count && status_.ok(); done += kBlockRows) {
    try {
      EncodeRecords(type, static_cast<const char*>(records) + done * type.size, nullptr,
                    std::min(kBlockRows, count - done), options_.codec, blocks_);
    } catch (const std::exception& error) {
      status_ = absl::InvalidArgumentError(
          absl::StrCat("cannot write a ", type.name, ": ", error.what()));
    }
    if (blocks_.size() >= options_.frame_bytes) FlushBlocks();
  }
  return status_;
}

absl::Status RecordFileWriter::Finish() {
  FlushBlocks();
  const uint64_t index_offset = WriteFrame(BytesOf(offsets_));
  Write(absl::StrCat(BytesOf({index_offset}), kMagic));
  if (!status_.ok()) return status_;
  status_ = absl::FailedPreconditionError("the record file is already finished");
  return absl::OkStatus();
}

void RecordFileWriter::FlushBlocks() {
  if (blocks_.empty()) return;
  offsets_.push_back(WriteFrame(blocks_.view()));
  blocks_.Clear();
}

uint64_t RecordFileWriter::WriteFrame(std::string_view payload) {
  if (written_ == 0) Write(kMagic);
  const uint64_t offset = written_;
  const FrameEncoder::Frame frame = frames_.Encode(payload);
  Write({frame.header.data(), frame.header.size()});
  Write(frame.body);
  return offset;
}

void RecordFileWriter::Write(std::string_view bytes) {
  if (status_.ok() && !bytes.empty()) status_ = sink_(bytes);
  written_ += bytes.size();
}

absl::StatusOr<RecordFileReader> RecordFileReader::Open(ReadAt read_at, uint64_t file_size,
                                                        uint64_t offset, uint64_t length) {
  RecordFileReader reader(std::move(read_at));
  WEIR_ASSIGN_OR_RETURN(const std::vector<uint64_t> edges, reader.ReadIndex(file_size));
  const auto first = std::lower_bound(edges.begin(), edges.end() - 1, offset);
  const auto last = std::partition_point(first, edges.end() - 1,
                                         [&](uint64_t start) { return start - offset < length; });
  reader.edges_.assign(first, last + 1);
  return reader;
}

// Returns the start of each frame, and then that of the index.
absl::StatusOr<std::vector<uint64_t>> RecordFileReader::ReadIndex(uint64_t file_size) {
  WEIR_ASSIGN_OR_RETURN(const std::string_view start,
                        Read(0, std::min<uint64_t>(file_size, kMagic.size())));
  WEIR_RETURN_IF_ERROR(CheckMagic(start));
  if (file_size < kMagic.size() + kTrailerBytes) return CutShort();
  const uint64_t index_end = file_size - kTrailerBytes;
  WEIR_ASSIGN_OR_RETURN(const std::string_view trailer, Read(index_end, kTrailerBytes));
  const auto index_offset = Load<uint64_t>(trailer.data());
  if (!trailer.ends_with(kMagic) || index_offset >= index_end) return CutShort();

  WEIR_ASSIGN_OR_RETURN(const std::string_view index, ReadFrame(index_offset, index_end));
  absl::Status damaged = absl::DataLossError("the record file's index is damaged");
  if (index.size() % 8 != 0 || index.size() / 8 > index_offset / kFrameHeaderSize) return damaged;
  std::vector<uint64_t> edges;
  for (size_t at = 0; at < index.size(); at += 8) edges.push_back(Load<uint64_t>(&index[at]));
  edges.push_back(index_offset);
  const bool rising = std::ranges::adjacent_find(edges, std::greater_equal<>()) == edges.end();
  if (!rising || edges.front() != kMagic.size()) return damaged;
  return edges;
}

absl::StatusOr<std::optional<Block>> RecordFileReader::Next() {
  while (blocks_.empty()) {
    if (next_frame_ + 1 == edges_.size()) return std::nullopt;
    WEIR_ASSIGN_OR_RETURN(blocks_, ReadFrame(edges_[next_frame_], edges_[next_frame_ + 1]));
    ++next_frame_;
  }
  WEIR_ASSIGN_OR_RETURN(const Block block, ConsumeBlock(blocks_));
  // The caller will make room for this many records, and a few bytes can claim millions.
  if (block.rows > kBlockRows) {
    return absl::DataLossError(absl::StrCat("a block claims ", block.rows,
                                            " records, and the limit in a file is ", kBlockRows));
  }
  return block;
}

absl::StatusOr<std::string_view> RecordFileReader::ReadFrame(uint64_t begin, uint64_t end) {
  const auto read = [&]() -> absl::StatusOr<std::string_view> {
    if (end - begin > kTrustedFrameBytes) {
      WEIR_ASSIGN_OR_RETURN(const std::string_view header, Read(begin, kFrameHeaderSize));
      WEIR_ASSIGN_OR_RETURN(const size_t size, FrameSize(header));
      if (size != end - begin) return absl::DataLossError("a frame and the index disagree");
    }
    WEIR_ASSIGN_OR_RETURN(const std::string_view frame, Read(begin, end - begin));
    return frames_.Decode(frame);
  };
  absl::StatusOr<std::string_view> payload = read();
  if (payload.ok()) return payload;
  return Annotate(payload.status(), absl::StrCat("at byte ", begin));
}

absl::StatusOr<std::string_view> RecordFileReader::Read(uint64_t offset, size_t size) {
  buffer_.Clear();
  buffer_.Resize(size);
  if (size > 0) WEIR_RETURN_IF_ERROR(read_at_(offset, {buffer_.data(), size}));
  return buffer_.view();
}

absl::Status InspectRecordFile(const std::string& path, std::ostream& out) {
  return Annotate(PrintFile(path, out), path);
}

}  // namespace weir::serde
