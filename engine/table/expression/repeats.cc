#include "engine/table/expression/repeats.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "engine/table/expression/text.h"

namespace weir::scalar {
namespace {

// How many batches to leave alone after one that had many distinct texts.
constexpr int kPause = 32;

constexpr int kSlotBits = 11;

// Points each row at an earlier one with the same text, and returns those that have none. A slot
// remembers only one row, so a collision costs a needless call and no more.
RowSet FindFirsts(const Vector& vector, const RowSet& rows, std::vector<Pick>& picks) {
  constexpr uint64_t kSpread = 0x9E37'79B9'7F4A'7C15;
  const Heads heads(vector);
  std::vector<int32_t> slots(1 << kSlotBits, -1);
  return rows.Where([&](int64_t row) {
    const Text text = heads.texts[row];
    const uint64_t head = heads[row];
    const bool is_long = text.size() > Heads::kBytes;
    const uint64_t hash = is_long ? absl::HashOf(text) : (head ^ head >> 32) * kSpread;
    int32_t& slot = slots[hash >> (64 - kSlotBits)];
    const bool seen = slot >= 0 && heads[slot] == head && heads.texts[slot].size() == text.size() &&
                      (!is_long || heads.texts[slot] == text);
    if (!seen) slot = row;
    picks[row] = {0, slot};
    return !seen;
  });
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
    const RowSet firsts = FindFirsts(texts, texts.Valid(frame.rows), picks);
    if (firsts.Count() > frame.rows.Count() / 2) {
      pause = kPause;
      return kernel(frame);
    }
    if (firsts.empty()) return MakeNulls(frame.type, picks.size());
    const Data results =
        kernel({frame.type, firsts, frame.arguments, frame.evaluate, frame.as_condition});
    return Gather(frame.type, {results}, picks);
  };
}

}  // namespace weir::scalar
