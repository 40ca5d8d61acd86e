#pragma once

// What the driver has learnt of a table's files.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/piece_reader.h"
#include "engine/formats/source.h"

namespace weir {

struct Catalog {
  struct File {
    InputFile file;
    FileFacts facts;              // Of a format that knows its types.
    std::vector<TextSpan> spans;  // Of a text format, once they are known.
    bool can_split = false;
  };

  const Format* format = nullptr;
  std::vector<std::string> patterns;
  std::string starting_folder;  // Of relative patterns.
  FileRecipe recipe;
  SchemaRef declared;
  std::vector<File> files;

  SchemaRef stored;  // The columns that the files hold.
  double rows = 0;
  bool is_guess = false;
  bool may_lack_columns = false;

  // Of a text format.
  std::vector<double> column_bytes;  // Of a row, once decoded.
  double text_bytes = 1;             // Of a row.
  std::vector<std::string> doubts;   // By column.
  std::vector<std::string> warnings;
  std::shared_ptr<const std::string> rejects_reservation;
};

// Each fills in what follows `files`.
absl::Status DescribeTypedFiles(Catalog& catalog, const InputOpener& opener);
// Examines about `sample_bytes` of a text format here, or all of it in a job.
absl::Status SampleTextFiles(Catalog& catalog, const InputOpener& opener, int64_t sample_bytes);
absl::Status SurveyTextFiles(Catalog& catalog, Context& context);

// The files' bytes, as if they were not compressed.
int64_t TextBytes(const Catalog& catalog, const Catalog::File& file);
// The size of a piece of text, for about so many pieces.
int64_t SpanBytes(const Catalog& catalog, uint32_t partitions);
// The file's known spans, or else guessed ones.
std::vector<TextSpan> SpansOf(const Catalog::File& file, int64_t span_bytes);

// Adds one file's or span's findings to those of the table.
absl::Status AddFindings(const Findings& findings, const InputFile& file, Findings& all);
// Chooses the types from `all`.
void ConcludeText(Catalog& catalog, const Findings& all, bool is_sample);

}  // namespace weir
