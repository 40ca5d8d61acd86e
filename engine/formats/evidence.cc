#include "engine/formats/evidence.h"

#include <algorithm>
#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "arrow/util/key_value_metadata.h"

namespace weir {
namespace {

constexpr Kinds kDayFirst = Bit(Kind::kDayFirstDate) | Bit(Kind::kDayFirstTimestamp);
constexpr Kinds kMonthFirst = Bit(Kind::kMonthFirstDate) | Bit(Kind::kMonthFirstTimestamp);

Kind Narrowest(Kinds kinds) {
  return static_cast<Kind>(std::countr_zero(kinds | Bit(Kind::kText)));
}

bool HasAmbiguousDates(Kinds kinds) {
  return (Bit(Narrowest(kinds)) & kDayFirst) != 0 && (kinds & kMonthFirst) != 0;
}

bool HasAmbiguousCommas(Kinds kinds) {
  return (kinds & Bit(Kind::kGroupedNumber)) != 0 && (kinds & kPlainNumbers) == 0;
}

bool MayPartThousands(std::string_view number, size_t dot) {
  const size_t first = number.find_first_not_of(" -");
  return number[first] != '0' && dot > first && dot - first <= 3 && number.size() - dot == 4;
}

}  // namespace

void Evidence::Add(std::string_view text, Kinds its_kinds) {
  ++values;
  bytes += std::ssize(text);
  if ((kinds & its_kinds) == kinds) return;
  kinds &= its_kinds;
  example = Excerpt(text);
}

void Evidence::AddCell(std::string_view text, const Spelling& spelling) {
  constexpr int64_t kMostTested = 100;
  const bool tests_all = tested < kMostTested;
  const Kinds found =
      tests_all || kinds != 0 ? Classify(text, tests_all ? kScalarKinds : kinds, spelling) : 0;
  tested += tests_all ? 1 : 0;
  lookalikes += tests_all && found != 0 ? 1 : 0;
  Add(text, found);
  if (spelling.may_have_decimal_commas && (kinds & Bit(Kind::kDouble)) != 0) {
    if (const size_t dot = text.find('.'); dot != std::string_view::npos) {
      has_fraction |= !MayPartThousands(text, dot);
      if (dotted.empty()) dotted = Excerpt(text);
    }
  }
  if (spaced.empty() && (text.starts_with(' ') || text.ends_with(' '))) spaced = Excerpt(text);
}

void Evidence::Merge(const Evidence& other, bool folds_case) {
  if ((kinds & other.kinds) != kinds) example = other.example;
  kinds &= other.kinds;
  values += other.values;
  null_words += other.null_words;
  bytes += other.bytes;
  tested += other.tested;
  lookalikes += other.lookalikes;
  is_padding |= other.is_padding;
  if (spaced.empty()) spaced = other.spaced;
  if (dotted.empty()) dotted = other.dotted;
  has_fraction |= other.has_fraction;
  size_t hint = 0;
  for (const Evidence& field : other.fields)
    Field(field.name, folds_case, hint).Merge(field, folds_case);
  if (other.elements.empty()) return;
  elements.resize(1);
  elements[0].Merge(other.elements[0], folds_case);
}

Evidence& Evidence::Field(std::string_view field_name, bool folds_case, size_t& hint) {
  const auto matches = [&](const Evidence& field) {
    return folds_case ? absl::EqualsIgnoreCase(field.name, field_name) : field.name == field_name;
  };
  if (hint >= fields.size() || !matches(fields[hint])) {
    hint = std::ranges::find_if(fields, matches) - fields.begin();
    if (hint == fields.size()) fields.push_back({.name = std::string(field_name)});
  }
  return fields[hint++];
}

std::shared_ptr<arrow::Field> Evidence::Conclude(bool is_sample) const {
  Kind kind = Narrowest(kinds);
  TypeRef type = arrow::utf8();
  if (values == 0 || HasAmbiguousDates(kinds) || HasAmbiguousCommas(kinds) ||
      (kind == Kind::kStruct && fields.empty())) {
    kind = Kind::kText;
    if (is_sample || values + null_words == 0) type = arrow::null();
  } else if (kind == Kind::kList) {
    type = arrow::list(
        (elements.empty() ? Evidence() : elements[0]).Conclude(is_sample)->WithName("item"));
  } else if (kind == Kind::kStruct && fields.size() <= kMostStructFields) {
    arrow::FieldVector children;
    for (const Evidence& field : fields) children.push_back(field.Conclude(is_sample));
    type = arrow::struct_(children);
  } else if (kind < Kind::kList) {
    type = TypeOfKind(kind);
  } else {
    kind = Kind::kText;
  }
  return arrow::field(
      name, type, arrow::key_value_metadata({"kind"}, {std::to_string(static_cast<int>(kind))}));
}

std::string Evidence::Doubt() const {
  if (values == 0) return "";
  if (Narrowest(kinds) == Kind::kDouble) {
    if (dotted.empty() || has_fraction) return "";
    return absl::StrCat("column ", name, " is read as fractions, but the dot of '", dotted,
                        "' may part thousands; pass decimal_separator => '.', or "
                        "decimal_separator => ',' and thousands => '.'");
  }
  const std::string start =
      absl::StrCat("column ", name, " is read as text, because '", example, "' ");
  if (HasAmbiguousDates(kinds)) {
    return start +
           "may have the day or the month first; pass dateformat or timestampformat, such as "
           "'%d/%m/%Y'";
  }
  if (HasAmbiguousCommas(kinds)) {
    return start + "has a comma; pass thousands => ',' or decimal_separator => ','";
  }
  const bool is_code =
      example.starts_with('0') && std::ranges::all_of(example, absl::ascii_isdigit);
  if (kinds != 0 || is_code || lookalikes == 0 || lookalikes * 2 < tested) {
    return spaced.empty()
               ? ""
               : absl::StrCat("column ", name, " keeps the spaces around values such as '", spaced,
                              "'; trim() removes them");
  }
  return start +
         "is quoted, or is not a number, time or boolean like the others; declare the column's "
         "type, or pass nullstr, thousands or rejects";
}

Kind KindOf(const arrow::Field& field) {
  if (!field.HasMetadata() || !field.metadata()->Contains("kind")) return Kind::kDeclared;
  return static_cast<Kind>(std::stoi(*field.metadata()->Get("kind")));
}

}  // namespace weir
