// LIKE and ILIKE.

#include <algorithm>

#include "engine/table/expression/function_table.h"
#include "engine/table/expression/text.h"

namespace weir::scalar {
namespace {

class LikePattern {
 public:
  LikePattern(Text pattern, Text escape) {
    if (CountCharacters(escape) > 1) Fail("the escape ", Quote(escape), " is not one character");
    pieces_.emplace_back();
    for (Text rest = pattern; !rest.empty(); rest.remove_prefix(1)) {
      if (!escape.empty() && rest.starts_with(escape)) {
        rest.remove_prefix(escape.size());
        if (rest.empty()) Fail("the pattern ", Quote(pattern), " ends with its escape");
        pieces_.back() += rest[0];
      } else if (rest[0] == '%') {
        pieces_.emplace_back();
      } else {
        pieces_.back() += rest[0] == '_' ? kAny : rest[0];
        has_any_ |= rest[0] == '_';
      }
    }
  }

  bool Matches(Text text) const {
    if (!TakeFront(text, pieces_.front())) return false;
    if (pieces_.size() == 1) return text.empty();
    if (!TakeBack(text, pieces_.back())) return false;
    // The earliest place for each piece leaves the most room for the next.
    return std::all_of(pieces_.begin() + 1, pieces_.end() - 1,
                       [&](Text piece) { return TakeThrough(text, piece); });
  }

  // REQUIRES: none of `rows` is null.
  RowSet Select(const Vector& texts, RowSet rows) const {
    const Reader<Text> values(texts);
    if (!has_any_) {
      const Text front = pieces_.front();
      const Text back = pieces_.back();
      if (!front.empty()) rows = SelectStartingWith(texts, rows, front);
      if (!back.empty()) {
        rows = rows.Where([=](int64_t row) { return EndsWith(values[row], back); });
      }
      if (pieces_.size() == 2 && (front.empty() || back.empty())) return rows;
      if (pieces_.size() > 2) rows = SelectContaining(texts, rows, pieces_[1]);
      if (pieces_.size() == 3 && front.empty() && back.empty()) return rows;
    }
    return rows.Where([&](int64_t row) { return Matches(values[row]); });
  }

 private:
  static constexpr char kAny = '\xFF';  // Stands for _, and is never part of UTF-8.

  static bool TakeFront(Text& text, Text piece) {
    size_t at = 0;
    for (const char wanted : piece) {
      if (at == text.size() || (wanted != kAny && wanted != text[at])) return false;
      at = wanted == kAny ? NextCharacter(text, at) : at + 1;
    }
    text.remove_prefix(at);
    return true;
  }

  bool TakeBack(Text& text, Text piece) const {
    const size_t start = has_any_ ? SkipCharactersBack(text, CountCharacters(piece))
                                  : text.size() - std::min(text.size(), piece.size());
    Text back = text.substr(start);
    text = text.substr(0, start);
    return TakeFront(back, piece);
  }

  bool TakeThrough(Text& text, Text piece) const {
    const Text literal = has_any_ ? piece.substr(0, piece.find(kAny)) : piece;
    for (size_t at; (at = Find(text, literal)) != Text::npos;) {
      text.remove_prefix(at);
      if (TakeFront(text, piece)) return true;
      if (text.empty()) break;
      text.remove_prefix(NextCharacter(text, 0));
    }
    return false;
  }

  std::vector<std::string> pieces_;  // What stands between the % signs.
  bool has_any_ = false;
};

Data Like(const Frame& frame) {
  const RowSet valid = AllValid(frame.arguments, frame.rows);
  const auto pattern_at = [&](int64_t row) {
    return LikePattern(Reader<Text>(frame.arguments[1])[row],
                       frame.arguments.size() > 2 ? Reader<Text>(frame.arguments[2])[row] : "");
  };
  if (!valid.empty() && frame.arguments[1].constant && frame.arguments.back().constant) {
    return MakeBooleans(valid, pattern_at(0).Select(frame.arguments[0], valid));
  }
  const Reader<Text> texts(frame.arguments[0]);
  return MakeBooleans(
      valid, valid.Where([&](int64_t row) { return pattern_at(row).Matches(texts[row]); }));
}

}  // namespace

void AddLike(FunctionTable& table) {
  for (const size_t count : {2, 3}) {
    const std::vector texts(count, arrow::utf8());
    table.Add("like", Signature{texts, arrow::boolean()}, Like).may_fail = count == 3;
    table.AddRewrite("ilike", texts, [](Arguments arguments) {
      std::vector<ExpressionRef> lowered;
      for (const ExpressionRef& argument : arguments) {
        lowered.push_back(MakeCall("lower", {argument}));
      }
      return MakeCall("like", std::move(lowered));
    });
  }
}

}  // namespace weir::scalar
