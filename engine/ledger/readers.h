#pragma once

// An input file as lines, one for each id:
//
//   line := record in JSON | "" for a blank | "!" why it cannot be read

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/io/file.h"
#include "engine/ledger/book.h"
#include "engine/ledger/spec.h"

namespace weir {
struct Input;
}  // namespace weir

namespace weir::ledger {

inline constexpr char kUnreadable = '!';
inline constexpr int64_t kPieceBytes = int64_t{1} << 20;

using TextConsumer = absl::FunctionRef<absl::Status(std::string_view)>;

struct Survey {
  void AddPiece(int64_t records, int64_t begin, int64_t end);
  int64_t total() const { return pieces.empty() ? 0 : pieces.back().stop; }

  std::vector<InputPiece> pieces;
  std::string schema;
  std::string warning;
  bool can_resume = true;  // Otherwise reading any piece means reading from the top.
};

// Plain JSON Lines. The registry's reader makes typed columns, which would respell numbers, reorder
// keys and lose the lines' numbers, so these pass each line on as it stands.
absl::StatusOr<Survey> SurveyLines(const File& file, std::string_view name);
absl::Status ReadLines(const File& file, const InputPiece& piece, TextConsumer take_line);

// Calls `take` with runs of whole lines, and with their offsets, up to `size`.
absl::Status ForEachBlock(const File& file, int64_t size,
                          absl::FunctionRef<absl::Status(int64_t, std::string_view)> take);

// Any format of the registry.
absl::StatusOr<Survey> SurveyTable(const File& file, const InputSpec& spec);
absl::Status ReadTablePiece(const File& file, const InputSpec& spec, const std::string& schema,
                            const InputPiece& piece, TextConsumer take_line);
// The file's text, decompressed and in UTF-8, in chunks of any size.
absl::Status DecodeText(const File& file, const InputSpec& spec, TextConsumer take_chunk);
absl::StatusOr<bool> IsPlainText(const InputSpec& spec);

absl::StatusOr<Input> AsInput(const File& file, std::string name);

}  // namespace weir::ledger
