#pragma once

// Weir's files as Arrow's streams, and the layers between a file's bytes and its text.

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/formats/format.h"
#include "engine/io/input.h"

namespace weir {

struct OpenInput {
  static absl::StatusOr<OpenInput> Open(const InputFile& file);

  Input input;
  std::shared_ptr<const InputReader> file;  // Null for bytes in memory.
  std::shared_ptr<int64_t> bytes_read = std::make_shared<int64_t>();
};

// Closing it does nothing.
std::shared_ptr<arrow::io::OutputStream> StreamTo(
    std::function<absl::Status(std::string_view)> write);

inline constexpr std::string_view kNoCompression = "none";
// Each gives "gzip", "zstd" or kNoCompression. The option `compression` beats the extension.
std::string_view CompressionOfPath(std::string_view path);
absl::StatusOr<std::string> CompressionOf(std::string_view path, const FormatOptions& options);

// Both follow CompressionOf().
absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> Decompress(const Input& input,
                                                                   const FormatOptions& options);
absl::StatusOr<std::shared_ptr<arrow::io::OutputStream>> Compress(
    std::shared_ptr<arrow::io::OutputStream> out, const FormatOptions& options);

// The text of `bytes`, which are in one of iconv's encodings, as UTF-8.
absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> Transcode(
    std::shared_ptr<arrow::io::InputStream> bytes, const std::string& encoding);

}  // namespace weir
