#include "engine/formats/parquet_pages.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "arrow/array/data.h"
#include "arrow/buffer.h"
#include "arrow/type.h"
#include "arrow/util/compression.h"
#include "engine/storage/arena.h"
#include "parquet/column_page.h"
#include "parquet/column_writer.h"
#include "parquet/metadata.h"
#include "parquet/properties.h"
#include "serde/byte_buffer.h"

// page    := levels_size:u32le levels:run values
// run     := varint(count << 1) value | varint(groups << 1 | 1) (8 packed values)*
// values  := deltas | width:u8 indexes:run | (size:u32le bytes)*
// deltas  := varint(256) varint(4) varint(count) zigzag(first) block*
// block   := zigzag(least delta) width:u8{4} (64 packed values, each a delta less the least){1,4}
namespace weir {
namespace {

using parquet::Encoding;
using serde::ByteBuffer;

constexpr int64_t kPageRows = 32768;

void AppendVarint(uint64_t value, ByteBuffer& out) {
  for (; value >= 0x80; value >>= 7) out.AppendByte(value | 0x80);
  out.AppendByte(value);
}

void AppendZigzag(int64_t value, ByteBuffer& out) {
  AppendVarint((static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63), out);
}

template <typename T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

constexpr int kMostPackedWidth = 56;

// REQUIRES: their number is a multiple of 8, and `width` is 64 or at most kMostPackedWidth.
template <typename T>
void AppendPacked(std::span<const T> values, int width, ByteBuffer& out) {
  if (width == 64)
    return out.Append({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  char* at = out.Reserve((values.size() * width / 8) + 8);
  uint64_t word = 0;
  unsigned filled = 0;
  for (const uint64_t value : values) {
    word |= value << filled;
    filled += width;
    std::memcpy(at, &word, sizeof(word));
    at += filled / 8;
    word >>= filled & ~7U;
    filled %= 8;
  }
  out.ExtendTo(at);
}

template <typename T>
void AppendPackedRun(std::vector<T>& values, int width, ByteBuffer& out) {
  values.resize((values.size() + 7) / 8 * 8);
  if (!values.empty()) AppendVarint((values.size() / 8 << 1) | 1, out);
  AppendPacked<T>(values, width, out);
}

// Keeps the nulls, and the compressed pages until the chunk ends.
class PagedEncoder : public ChunkEncoder {
 public:
  PagedEncoder(const parquet::ColumnDescriptor& column, const parquet::WriterProperties& properties)
      : compression_(properties.compression(column.path())),
        codec_options_(properties.compression_level(column.path())),
        codec_(parquet::GetCodec(compression_, codec_options_)),
        most_bound_bytes_(properties.max_statistics_size(column.path())) {}

  void Add(const arrow::ArrayData& column) final {
    const bool has_nulls = column.GetNullCount() > 0;
    for (int64_t row = 0; row < column.length;) {
      const bool is_valid = !has_nulls || column.IsValid(row);
      const int64_t limit = std::min(column.length, row + kPageRows - std::ssize(levels_));
      int64_t end = has_nulls ? row + 1 : limit;
      while (end < limit && column.IsValid(end) == is_valid) ++end;
      const int64_t taken = is_valid ? AddValues(column, row, end) : end - row;
      levels_.insert(levels_.end(), taken, is_valid ? 1 : 0);
      page_nulls_ += is_valid ? 0 : taken;
      row += taken;
      if (row < end || std::ssize(levels_) == kPageRows) EndPage();
    }
  }

  void WriteTo(const std::shared_ptr<arrow::io::OutputStream>& out,
               parquet::ColumnChunkMetaDataBuilder& metadata) final {
    EndPage();
    const auto writer = parquet::PageWriter::Open(out, compression_, &metadata, -1, -1,
                                                  arrow::default_memory_pool(), false, nullptr,
                                                  nullptr, true, nullptr, nullptr, codec_options_);
    parquet::EncodedStatistics statistics;
    const std::optional<parquet::DictionaryPage> dictionary = Describe(statistics, metadata);
    statistics.set_null_count(nulls_).ApplyStatSizeLimits(most_bound_bytes_);
    metadata.SetStatistics(statistics);
    if (dictionary.has_value()) writer->WriteDictionaryPage(*dictionary);
    for (const parquet::DataPageV1& page : pages_) writer->WriteDataPage(page);
    writer->Close(dictionary.has_value(),
                  dictionary.has_value() && pages_.back().encoding() == Encoding::PLAIN);
  }

 protected:
  // Takes rows [begin, end), which are not null, and returns how many. Fewer end the page.
  virtual int64_t AddValues(const arrow::ArrayData& column, int64_t begin, int64_t end) = 0;
  // Appends the page's values, and forgets them.
  virtual Encoding::type EncodeValues(ByteBuffer& page) = 0;
  // Sets the bounds, and returns any dictionary.
  virtual std::optional<parquet::DictionaryPage> Describe(
      parquet::EncodedStatistics& statistics, parquet::ColumnChunkMetaDataBuilder& metadata) = 0;

 private:
  void EndPage() {
    const auto rows = static_cast<int32_t>(levels_.size());
    ByteBuffer page;
    page.Resize(sizeof(uint32_t));
    if (page_nulls_ > 0) {
      AppendPackedRun(levels_, 1, page);
    } else {
      AppendVarint(rows << 1, page);
      page.AppendByte(1);
    }
    const uint32_t levels_size = page.size() - sizeof(uint32_t);
    std::memcpy(page.data(), &levels_size, sizeof(levels_size));
    const Encoding::type encoding = EncodeValues(page);
    if (rows > 0)
      pages_.emplace_back(Compress(page.view()), rows, encoding, Encoding::RLE, Encoding::RLE,
                          page.size());
    nulls_ += std::exchange(page_nulls_, 0);
    levels_.clear();
  }

  std::shared_ptr<arrow::Buffer> Compress(std::string_view page) const {
    const arrow::Buffer plain(page);
    if (codec_ == nullptr) return arrow::Buffer::FromString(std::string(page));
    const auto room = parquet::AllocateBuffer(arrow::default_memory_pool(),
                                              codec_->MaxCompressedLen(plain.size(), plain.data()));
    PARQUET_ASSIGN_OR_THROW(
        const int64_t size,
        codec_->Compress(plain.size(), plain.data(), room->size(), room->mutable_data()));
    PARQUET_THROW_NOT_OK(room->Resize(size));
    return room;
  }

  const parquet::Compression::type compression_;
  const parquet::CodecOptions codec_options_;
  const std::unique_ptr<arrow::util::Codec> codec_;
  const size_t most_bound_bytes_;
  std::vector<uint8_t> levels_;  // Of the page: 0 for a null.
  int64_t page_nulls_ = 0;
  int64_t nulls_ = 0;
  std::vector<parquet::DataPageV1> pages_;
};

template <typename T>
class IntegerEncoder final : public PagedEncoder {
 public:
  using PagedEncoder::PagedEncoder;

 private:
  using Bits = std::make_unsigned_t<T>;  // Differences wrap round.
  static constexpr size_t kRunValues = 64;
  static constexpr size_t kBlockRuns = 4;
  static constexpr size_t kBlockValues = kRunValues * kBlockRuns;

  int64_t AddValues(const arrow::ArrayData& column, int64_t begin, int64_t end) override {
    values_.insert(values_.end(), column.GetValues<T>(1) + begin, column.GetValues<T>(1) + end);
    return end - begin;
  }

  Encoding::type EncodeValues(ByteBuffer& page) override {
    for (const size_t number : {kBlockValues, kBlockRuns, values_.size()})
      AppendVarint(number, page);
    AppendZigzag(values_.empty() ? 0 : values_[0], page);
    for (size_t first = 1; first < values_.size(); first += kBlockValues) {
      EncodeBlock(values_.data() + first, std::min(kBlockValues, values_.size() - first), page);
    }
    T least = least_;
    T most = most_;
    for (const T value : values_) {
      least = std::min(least, value);
      most = std::max(most, value);
    }
    std::tie(least_, most_) = std::pair(least, most);
    values_.clear();
    return Encoding::DELTA_BINARY_PACKED;
  }

  // REQUIRES: a value precedes `values`.
  static void EncodeBlock(const T* values, size_t count, ByteBuffer& page) {
    std::array<Bits, kBlockValues> deltas;
    T least = std::numeric_limits<T>::max();
    for (size_t i = 0; i < count; ++i) {
      deltas[i] = static_cast<Bits>(values[i]) - static_cast<Bits>(*(values + i - 1));
      least = std::min(least, static_cast<T>(deltas[i]));
    }
    std::fill(deltas.begin() + count, deltas.end(), least);
    AppendZigzag(least, page);
    std::array<uint8_t, kBlockRuns> widths;
    for (size_t run = 0; run < kBlockRuns; ++run) {
      Bits all = 0;
      for (Bits& delta : std::span(deltas).subspan(run * kRunValues, kRunValues))
        all |= delta -= static_cast<Bits>(least);
      widths[run] = std::bit_width(all) > kMostPackedWidth ? 64 : std::bit_width(all);
    }
    page.Append(BytesOf(widths));
    for (size_t run = 0; run < kBlockRuns; ++run) {
      if (widths[run] > 0)
        AppendPacked<Bits>(std::span(deltas).subspan(run * kRunValues, kRunValues), widths[run],
                           page);
    }
  }

  std::optional<parquet::DictionaryPage> Describe(
      parquet::EncodedStatistics& statistics,
      parquet::ColumnChunkMetaDataBuilder& /*metadata*/) override {
    statistics.set_is_signed(true);
    if (least_ <= most_)
      statistics.set_min(std::string(BytesOf(least_))).set_max(std::string(BytesOf(most_)));
    return std::nullopt;
  }

  std::vector<T> values_;
  T least_ = std::numeric_limits<T>::max();
  T most_ = std::numeric_limits<T>::min();
};

class StringEncoder final : public PagedEncoder {
 public:
  using PagedEncoder::PagedEncoder;

 private:
  static constexpr size_t kMostBytes = size_t{256}
                                       << 10;  // Of the dictionary, and of a plain page.

  int64_t AddValues(const arrow::ArrayData& column, int64_t begin, int64_t end) override {
    const auto* offsets = column.GetValues<int32_t>(1);
    const char* bytes = column.buffers[2] == nullptr ? "" : column.GetValues<char>(2, 0);
    int64_t row = begin;
    for (; row < end; ++row) {
      const std::string_view text(bytes + offsets[row], offsets[row + 1] - offsets[row]);
      if (is_plain_) {
        if (plain_.size() >= kMostBytes) break;
        AppendValue(text, plain_);
      } else if (const auto known = ids_.find(text); known != ids_.end()) {
        indexes_.push_back(known->second);
      } else if (IsFull()) {
        break;
      } else {
        indexes_.push_back(ids_.size());
        ids_.emplace(keys_.Copy(text), indexes_.back());
        AppendValue(text, dictionary_);
      }
    }
    text_bytes_ += offsets[row] - offsets[begin];
    return row - begin;
  }

  bool IsFull() const { return dictionary_.size() >= kMostBytes; }

  void AppendValue(std::string_view text, ByteBuffer& out) {
    out.Append(BytesOf(static_cast<uint32_t>(text.size())));
    out.Append(text);
    if (!least_.has_value() || text < *least_) least_ = text;
    if (text > most_) most_ = text;
  }

  Encoding::type EncodeValues(ByteBuffer& page) override {
    if (std::exchange(is_plain_, IsFull())) {
      page.Append(plain_.view());
      plain_.Clear();
      return Encoding::PLAIN;
    }
    const int width = std::bit_width(std::max<size_t>(ids_.size(), 2) - 1);
    page.AppendByte(width);
    AppendPackedRun(indexes_, width, page);
    indexes_.clear();
    return Encoding::RLE_DICTIONARY;
  }

  std::optional<parquet::DictionaryPage> Describe(
      parquet::EncodedStatistics& statistics,
      parquet::ColumnChunkMetaDataBuilder& metadata) override {
    if (least_.has_value()) statistics.set_min(*least_).set_max(most_);
    metadata.SetSizeStatistics({.unencoded_byte_array_data_bytes = text_bytes_});
    dictionary_.Reserve(1);  // Codecs want an address even for no bytes.
    return parquet::DictionaryPage(std::make_shared<arrow::Buffer>(dictionary_.view()), ids_.size(),
                                   Encoding::PLAIN);
  }

  Arena keys_;
  absl::flat_hash_map<std::string_view, uint32_t> ids_;
  ByteBuffer dictionary_;
  std::vector<uint32_t> indexes_;
  bool is_plain_ = false;
  ByteBuffer plain_;
  std::optional<std::string> least_;
  std::string most_;
  int64_t text_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ChunkEncoder> ChunkEncoder::Make(const arrow::DataType& type,
                                                 const parquet::ColumnDescriptor& column,
                                                 const parquet::WriterProperties& properties) {
  using enum arrow::Type::type;
  const arrow::Type::type id = type.id();
  if (id == STRING || id == BINARY) return std::make_unique<StringEncoder>(column, properties);
  if (properties.encoding(column.path()) != Encoding::DELTA_BINARY_PACKED) return nullptr;
  if (id == INT32 || id == DATE32)
    return std::make_unique<IntegerEncoder<int32_t>>(column, properties);
  if (id == INT64 || id == TIMESTAMP || id == TIME64)
    return std::make_unique<IntegerEncoder<int64_t>>(column, properties);
  return nullptr;
}

}  // namespace weir
