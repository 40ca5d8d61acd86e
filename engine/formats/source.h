#pragma once

// Files as a table.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/formats/format.h"

namespace weir {

class Context;
struct SourceLayout;

// Who is reading.
struct ReadSite {
  std::string folder;     // Where relative paths start. Empty takes the working folder.
  bool may_write = true;  // Otherwise the option `rejects` skips bad records, and lists none.

  std::string Locate(const std::string& path) const;
};

struct ReadRequest {
  std::vector<std::string> patterns;  // Files, folders or globs: local, or s3://.
  std::string format;                 // "csv". Empty takes it from the files' extension.
  FormatOptions options;
  // Columns whose type is declared and not inferred. With `lists_all_columns`, they are the file's
  // columns in order.
  std::vector<std::pair<std::string, std::shared_ptr<arrow::DataType>>> column_types;
  bool lists_all_columns = false;
  ReadSite site;
};

// What the driver knows of a set of files. Immutable.
class TableSource {
 public:
  // Lists the files. A text format's types and record boundaries are guessed from a sample, and
  // every scan checks the guess: see IsWrongGuess().
  static absl::StatusOr<std::shared_ptr<const TableSource>> Open(ReadRequest request);
  virtual ~TableSource() = default;

  // Its types are canonical: see types.h.
  virtual const std::shared_ptr<arrow::Schema>& schema() const = 0;
  virtual int64_t estimated_rows() const = 0;

  // Whether the format stores no types.
  virtual bool is_text() const = 0;
  virtual bool is_guess() const = 0;
  // Whether the files may have columns that the guess lacks.
  virtual bool may_lack_columns() const = 0;
  // The same files with no guess left, after a job that reads them whole.
  virtual absl::StatusOr<std::shared_ptr<const TableSource>> Survey(Context& context) const = 0;

  // Prints what is doubtful about the files to standard error, which may be why a query does not
  // fit them.
  virtual void WarnOfDoubts() const = 0;

  virtual const std::vector<std::string>& patterns() const = 0;
  // Cuts the files that `hints` leave into about `partitions` pieces, for a PieceReader. Prints
  // what is doubtful about `columns` to standard error.
  virtual absl::StatusOr<SourceLayout> LayOut(const std::vector<int>& columns,
                                              const std::vector<ScanHint>& hints,
                                              uint32_t partitions) const = 0;
};

// Reads one whole file, or bytes in memory, on this thread and with no job. It passes on at least
// one batch, with canonical types. `request.patterns` is not used.
absl::Status ReadTable(const Input& input, ReadRequest request, BatchConsumer consume);

// Whether a job failed because a source's guess was wrong. The cure is to Survey() its sources,
// and to plan the query again.
bool IsWrongGuess(const absl::Status& error);

}  // namespace weir
