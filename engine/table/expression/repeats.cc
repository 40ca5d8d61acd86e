#include "engine/table/expression/repeats.h"

#include <algorithm>

namespace weir::scalar {
namespace {

// How many batches to leave alone after one that had many distinct texts.
constexpr int kPause = 32;

// Points each row at the first with the same text, and returns those. Gives up if they are many.
std::optional<RowSet> FindFirsts(const Vector& vector, const RowSet& rows,
                                 std::vector<Pick>& picks) {
  const Reader<Text> texts(vector);
  const size_t most = rows.Count() / 3;
  absl::flat_hash_map<Text, int32_t> first_rows;
  RowSet firsts = rows.Where([&](int64_t row) {
    if (first_rows.size() > most) return false;
    const auto [first, is_new] = first_rows.try_emplace(texts[row], row);
    picks[row] = {0, first->second};
    return is_new;
  });
  if (first_rows.size() > most) return std::nullopt;
  return firsts;
}

}  // namespace

Kernel SkipRepeats(Kernel kernel) {
  return [kernel = std::move(kernel), pause = 0](const Frame& frame) mutable {
    const Vector& texts = frame.arguments[0];
    if (!std::ranges::all_of(frame.arguments.subspan(1), &Vector::constant)) return kernel(frame);
    if (pause > 0) {
      --pause;
      return kernel(frame);
    }
    std::vector<Pick> picks(frame.rows.batch_rows());
    const std::optional<RowSet> firsts = FindFirsts(texts, texts.Valid(frame.rows), picks);
    if (!firsts) {
      pause = kPause;
      return kernel(frame);
    }
    if (firsts->empty()) return MakeNulls(frame.type, picks.size());
    const Data results =
        kernel({frame.type, *firsts, frame.arguments, frame.evaluate, frame.as_condition});
    return Gather(frame.type, {results}, picks);
  };
}

}  // namespace weir::scalar
