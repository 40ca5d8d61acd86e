#pragma once

// The registry of file formats, and what a format implements. Nothing here needs a job.

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "arrow/io/type_fwd.h"
#include "arrow/type_fwd.h"
#include "engine/formats/types.h"

namespace weir {

class TextReader;
class WritableFile;
struct InputFile;
struct TextSetup;

// By lower-case name, as docs/files.md lists them. A switch is "true" or "false", and a list has
// a line feed between its items.
using FormatOptions = std::map<std::string, std::string>;

using BatchConsumer = absl::FunctionRef<absl::Status(const arrow::RecordBatch&)>;

struct Input {
  std::string name;  // For errors. Its extension tells the compression.
  std::shared_ptr<arrow::io::RandomAccessFile> bytes;
};

// A part of a file that one task can read alone. The format chooses the unit of its range.
struct Piece {
  static constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

  int64_t begin = 0;
  int64_t end = kToTheEnd;
  int64_t bytes = 0;  // Roughly, of the wanted columns once decoded.
};

// A test that the plan applies later anyway, by which a scan may skip files and row groups.
struct ScanHint {
  enum class Test : uint8_t { kEqual, kNotEqual, kLess, kAtMost, kGreater, kAtLeast };

  int column;  // Of the source.
  Test test;
  std::shared_ptr<arrow::Scalar> value;  // Of the column's type, and not null.
};

struct FileFacts {
  SchemaRef schema;   // Any Arrow types.
  int64_t rows = -1;  // Negative if unknown.
  // If empty, the file is one piece. Columns, the hints' too, are those of `schema`. It must not
  // keep the file open.
  std::function<std::vector<Piece>(const std::vector<int>& columns,
                                   const std::vector<ScanHint>& hints)>
      cut;
};

// An open file of a format that knows its own types. Used by one thread.
class FileReader {
 public:
  virtual ~FileReader() = default;

  virtual absl::StatusOr<FileFacts> Describe() = 0;
  // Yields these `columns` of the file's schema, in batches of a few MiB at most. `columns` ascend,
  // and may be none.
  virtual absl::Status Read(const Piece& piece, const std::vector<int>& columns,
                            BatchConsumer consume) = 0;
};

// Used by one thread.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  // `batch` has canonical types, and is valid only during the call.
  virtual absl::Status Write(const arrow::RecordBatch& batch) = 0;
  virtual absl::Status Finish() = 0;
};

struct WriterSetup {
  SchemaRef schema;
  FormatOptions options;
  std::shared_ptr<arrow::io::OutputStream> out;
  bool is_fragment = false;            // It is for Format::join, and has at least one row.
  int64_t memory = int64_t{64} << 20;  // What it may hold back.
};

struct Format {
  std::string name;
  std::vector<std::string> extensions;  // In lower case: ".csv". Parts get the first.
  std::vector<std::string> read_options;
  std::vector<std::string> write_options;
  // Otherwise the option `compression`, or a further extension, applies to the file as a whole.
  bool compresses_itself = false;

  // A format that can be read has one of these two. The second infers types: see text_reader.h.
  std::function<absl::StatusOr<std::unique_ptr<FileReader>>(Input, const FormatOptions&)> open;
  std::function<absl::StatusOr<std::unique_ptr<TextReader>>(const TextSetup&)> open_text;

  std::function<absl::StatusOr<std::unique_ptr<TableWriter>>(const WriterSetup&)> new_writer;
  // Makes one file from the fragments that tasks wrote, without decoding them. Without it, tasks
  // write Arrow files, and one writer on the driver takes all their rows.
  std::function<absl::Status(const WriterSetup&, absl::Span<const InputFile>, WritableFile&)> join;
};

// Call during static initialisation, so that executors have it too. It replaces a format of the
// same name, and takes over its extensions from others. Returns true.
bool RegisterFormat(Format format);

std::vector<std::string> FormatNames();
absl::StatusOr<const Format*> FindFormat(std::string_view name);
// By the extension, in any letter case, before one of compression.
absl::StatusOr<const Format*> FormatOfPath(std::string_view path);

std::vector<std::string> ReadOptionNames(const Format& format);
// Each refuses an option that the format does not have, and gives the others their main names.
absl::StatusOr<FormatOptions> CheckReadOptions(const Format& format, const FormatOptions& options);
absl::StatusOr<FormatOptions> CheckWriteOptions(const Format& format, const FormatOptions& options);

// Writes a whole file to `out`, which stays open.
absl::StatusOr<std::unique_ptr<TableWriter>> NewTableWriter(
    std::string_view format, SchemaRef schema, const FormatOptions& options,
    std::shared_ptr<arrow::io::OutputStream> out);
// REQUIRES: the options have been checked.
absl::StatusOr<std::unique_ptr<TableWriter>> NewTableWriter(const Format& format,
                                                            WriterSetup setup);

}  // namespace weir
