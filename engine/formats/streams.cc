#include "engine/formats/streams.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/compressed.h"
#include "arrow/io/interfaces.h"
#include "arrow/io/transform.h"
#include "arrow/util/compression.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/options.h"

namespace weir {
namespace {

using BufferResult = arrow::Result<std::shared_ptr<arrow::Buffer>>;

arrow::Status ToArrow(const absl::Status& status) {
  return status.ok() ? arrow::Status::OK() : arrow::Status::IOError(status.message());
}

class InputAdapter final : public arrow::io::RandomAccessFile {
 public:
  explicit InputAdapter(const OpenInput& input)
      : file_(input.file), bytes_read_(input.bytes_read) {}

  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t size, void* out) override {
    if (offset < 0) return arrow::Status::Invalid("a negative offset");
    size = Available(offset, size);
    ARROW_RETURN_NOT_OK(
        ToArrow(file_->ReadAt(offset, absl::MakeSpan(static_cast<char*>(out), size))));
    *bytes_read_ += size;
    return size;
  }

  BufferResult ReadAt(int64_t offset, int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(Available(offset, size)));
    ARROW_RETURN_NOT_OK(ReadAt(offset, buffer->size(), buffer->mutable_data()));
    return buffer;
  }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    return ReadAt(Advance(size), size, out);
  }
  BufferResult Read(int64_t size) override { return ReadAt(Advance(size), size); }
  arrow::Result<int64_t> GetSize() override { return file_->file().size; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  int64_t Available(int64_t offset, int64_t size) const {
    return std::max<int64_t>(std::min(size, file_->file().size - offset), 0);
  }
  int64_t Advance(int64_t size) {
    return std::exchange(position_, position_ + Available(position_, size));
  }

  const std::shared_ptr<const InputReader> file_;
  const std::shared_ptr<int64_t> bytes_read_;
  int64_t position_ = 0;
};

class OutputAdapter final : public arrow::io::OutputStream {
 public:
  explicit OutputAdapter(std::function<absl::Status(std::string_view)> write)
      : write_(std::move(write)) {}

  arrow::Status Write(const void* data, int64_t size) override {
    position_ += size;
    return ToArrow(write_({static_cast<const char*>(data), static_cast<size_t>(size)}));
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  const std::function<absl::Status(std::string_view)> write_;
  int64_t position_ = 0;
};

// Null for none. Streams only take their state from a codec, which they need not outlive.
absl::StatusOr<std::unique_ptr<arrow::util::Codec>> CodecFor(std::string_view path,
                                                             const FormatOptions& options) {
  constexpr int kLevel = 3;  // Arrow's own level for gzip is 9, at a tenth of the speed.
  WEIR_ASSIGN_OR_RETURN(const std::string name, CompressionOf(path, options));
  if (name == kNoCompression) return nullptr;
  return FromArrow(arrow::util::Codec::Create(
      name == "gzip" ? arrow::Compression::GZIP : arrow::Compression::ZSTD, kLevel));
}

class Transcoder {
 public:
  Transcoder(iconv_t state, std::string encoding)
      : state_(state, iconv_close), encoding_(std::move(encoding)) {}

  // An empty `chunk` is the end.
  BufferResult operator()(const std::shared_ptr<arrow::Buffer>& chunk) {
    pending_ += std::string_view(*chunk);
    std::string text((4 * pending_.size()) + 16, '\0');
    char* in = pending_.data();
    char* out = text.data();
    size_t in_left = pending_.size();
    size_t out_left = text.size();
    const bool stopped =
        iconv(state_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1);
    done_ += std::ssize(pending_) - in_left;
    if (stopped && (errno == EILSEQ || chunk->size() == 0)) {
      return arrow::Status::Invalid("the bytes at offset ", done_, " are not ", encoding_,
                                    "; check the option encoding");
    }
    pending_.erase(0, pending_.size() - in_left);
    text.resize(text.size() - out_left);
    return arrow::Buffer::FromString(std::move(text));
  }

 private:
  std::shared_ptr<void> state_;
  std::string encoding_;
  std::string pending_;
  int64_t done_ = 0;
};

}  // namespace

absl::StatusOr<OpenInput> OpenInput::Open(const InputFile& file) {
  WEIR_ASSIGN_OR_RETURN(InputReader reader, InputReader::Open(file));
  OpenInput opened = {.file = std::make_shared<const InputReader>(std::move(reader))};
  opened.input = {file.path, std::make_shared<InputAdapter>(opened)};
  return opened;
}

std::shared_ptr<arrow::io::OutputStream> StreamTo(
    std::function<absl::Status(std::string_view)> write) {
  return std::make_shared<OutputAdapter>(std::move(write));
}

std::string_view CompressionOfPath(std::string_view path) {
  if (absl::EndsWithIgnoreCase(path, ".gz")) return "gzip";
  const bool zstd =
      absl::EndsWithIgnoreCase(path, ".zst") || absl::EndsWithIgnoreCase(path, ".zstd");
  return zstd ? "zstd" : kNoCompression;
}

absl::StatusOr<std::string> CompressionOf(std::string_view path, const FormatOptions& options) {
  OptionReader reader(options);
  const std::string name =
      reader.Choice("compression", {"auto", "none", "uncompressed", "gzip", "zstd"})
          .value_or("auto");
  WEIR_RETURN_IF_ERROR(reader.status());
  if (name == "auto") return std::string(CompressionOfPath(path));
  return name == "uncompressed" ? std::string(kNoCompression) : name;
}

absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> Decompress(const Input& input,
                                                                   const FormatOptions& options) {
  WEIR_ASSIGN_OR_RETURN(const auto codec, CodecFor(input.name, options));
  WEIR_ASSIGN_OR_RETURN(const int64_t size, FromArrow(input.bytes->GetSize()));
  WEIR_ASSIGN_OR_RETURN(auto bytes,
                        FromArrow(arrow::io::RandomAccessFile::GetStream(input.bytes, 0, size)));
  if (codec == nullptr) return bytes;
  return FromArrow(arrow::io::CompressedInputStream::Make(codec.get(), bytes));
}

absl::StatusOr<std::shared_ptr<arrow::io::OutputStream>> Compress(
    std::shared_ptr<arrow::io::OutputStream> out, const FormatOptions& options) {
  WEIR_ASSIGN_OR_RETURN(const auto codec, CodecFor("", options));
  if (codec == nullptr) return out;
  return FromArrow(arrow::io::CompressedOutputStream::Make(codec.get(), out));
}

absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> Transcode(
    std::shared_ptr<arrow::io::InputStream> bytes, const std::string& encoding) {
  const bool is_latin1 = absl::EqualsIgnoreCase(encoding, "latin-1");  // DuckDB's spelling.
  iconv_t state = iconv_open("UTF-8", is_latin1 ? "ISO-8859-1" : encoding.c_str());
  if (reinterpret_cast<intptr_t>(state) == -1) {
    return absl::InvalidArgumentError(
        absl::StrCat("there is no encoding '", encoding,
                     "'; try utf-8, utf-16, latin-1, cp1252 or another of iconv's"));
  }
  return std::make_shared<arrow::io::TransformInputStream>(std::move(bytes),
                                                           Transcoder(state, encoding));
}

}  // namespace weir
