#include "engine/shuffle/output_file.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <limits>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr std::string_view kExtension = ".out";
constexpr std::array<char, 8> kMagic = {'W', 'E', 'I', 'R', 'O', 'U', 'T', '1'};

struct Footer {
  uint64_t entry_count;
  uint64_t checksum;
  std::array<char, 8> magic;
};

template <typename T>
absl::Span<char> BytesOf(T* items, size_t count) {
  return {reinterpret_cast<char*>(items), count * sizeof(T)};
}

std::string_view View(absl::Span<char> bytes) { return {bytes.data(), bytes.size()}; }

absl::StatusOr<std::vector<FrameEntry>> ReadIndex(const File& file) {
  const auto damaged = [&] {
    return absl::DataLossError(absl::StrCat("the index of ", file.path(), " is damaged"));
  };
  WEIR_ASSIGN_OR_RETURN(const int64_t size, file.Size());
  Footer footer;
  if (std::cmp_less(size, sizeof footer)) return damaged();
  const uint64_t index_end = size - sizeof footer;
  WEIR_RETURN_IF_ERROR(file.ReadAt(index_end, BytesOf(&footer, 1)));
  // A frame is never smaller than its entry.
  if (footer.magic != kMagic || footer.entry_count > index_end / (2 * sizeof(FrameEntry))) {
    return damaged();
  }
  std::vector<FrameEntry> index(footer.entry_count);
  const absl::Span<char> bytes = BytesOf(index.data(), index.size());
  WEIR_RETURN_IF_ERROR(file.ReadAt(index_end - bytes.size(), bytes));
  if (serde::Checksum(View(bytes)) != footer.checksum) return damaged();
  return index;
}

}  // namespace

std::string OutputPath(std::string_view folder, AttemptId output) {
  return absl::StrCat(folder, "/", output, kExtension);
}

std::optional<AttemptId> OutputNamed(std::string_view file_name) {
  AttemptId output = 0;
  if (absl::ConsumeSuffix(&file_name, kExtension) && absl::SimpleAtoi(file_name, &output)) {
    return output;
  }
  return std::nullopt;
}

absl::StatusOr<OutputFileWriter> OutputFileWriter::Create(std::string path) {
  WEIR_ASSIGN_OR_RETURN(File file, File::Create(path + ".partial"));
  return OutputFileWriter(std::move(path), std::move(file));
}

OutputFileWriter::OutputFileWriter(std::string path, File file)
    : path_(std::move(path)), file_(std::move(file)) {}

OutputFileWriter::~OutputFileWriter() {
  if (file_.is_open()) unlink(file_.path().c_str());
}

absl::Status OutputFileWriter::Append(absl::Span<const PartitionFrame> frames) {
  std::vector<std::string_view> pieces;
  pieces.reserve(2 * frames.size());
  for (const auto& [partition, frame] : frames) {
    const size_t size = frame.header.size() + frame.body.size();
    if (size > std::numeric_limits<uint32_t>::max()) {
      return absl::OutOfRangeError("a block of records is over 4 GiB; use smaller records");
    }
    index_.push_back({partition, static_cast<uint32_t>(size), size_});
    size_ += size;
    pieces.emplace_back(frame.header.data(), frame.header.size());
    pieces.push_back(frame.body);
  }
  return file_.WriteV(pieces);
}

absl::Status OutputFileWriter::Commit() {
  std::ranges::stable_sort(index_, {}, &FrameEntry::partition);
  const std::string_view index = View(BytesOf(index_.data(), index_.size()));
  Footer footer = {index_.size(), serde::Checksum(index), kMagic};
  WEIR_RETURN_IF_ERROR(file_.WriteV({index, View(BytesOf(&footer, 1))}));
  if (std::rename(file_.path().c_str(), path_.c_str()) != 0) {
    return FileError(errno, "rename", file_.path());
  }
  return file_.Close();
}

absl::StatusOr<OutputFileReader> OutputFileReader::Open(std::string path, uint32_t begin,
                                                        uint32_t end, bool keep_open) {
  WEIR_ASSIGN_OR_RETURN(File file, File::OpenForRead(path));
  WEIR_ASSIGN_OR_RETURN(const std::vector<FrameEntry> index, ReadIndex(file));
  OutputFileReader reader;
  reader.path_ = std::move(path);
  reader.keep_open_ = keep_open;
  if (keep_open) reader.file_ = std::move(file);
  if (begin < end) {
    reader.entries_.assign(std::ranges::lower_bound(index, begin, {}, &FrameEntry::partition),
                           std::ranges::lower_bound(index, end, {}, &FrameEntry::partition));
  }
  return reader;
}

const FrameEntry* OutputFileReader::Next(uint32_t partition) {
  while (next_ < entries_.size() && entries_[next_].partition < partition) ++next_;
  if (next_ < entries_.size() && entries_[next_].partition == partition) return &entries_[next_++];
  if (!keep_open_ && file_.is_open()) file_ = File();
  return nullptr;
}

absl::Status OutputFileReader::ReadAt(uint64_t offset, absl::Span<char> out) {
  if (!file_.is_open()) {
    WEIR_ASSIGN_OR_RETURN(file_, File::OpenForRead(path_));
  }
  return file_.ReadAt(static_cast<int64_t>(offset), out);
}

}  // namespace weir
