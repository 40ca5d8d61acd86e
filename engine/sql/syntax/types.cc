#include "engine/sql/syntax/types.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "arrow/type.h"
#include "engine/sql/syntax/spelling.h"

namespace weir::sql {
namespace {

constexpr int kMaxTypeDepth = 32;
constexpr int kMaxTypeParts = 100'000;

struct PlainType {
  std::string_view names;
  std::string_view spelling;  // In a column's name.
  TypeRef type;
};

const std::vector<PlainType>& PlainTypes() {
  using arrow::TimeUnit;
  static const auto* const types = new std::vector<PlainType>{
      {"BOOLEAN|BOOL|LOGICAL", "BOOLEAN", arrow::boolean()},
      {"TINYINT|INT1", "\"TINYINT\"", arrow::int8()},
      {"SMALLINT|INT2|INT16|SHORT", "SMALLINT", arrow::int16()},
      {"INTEGER|INT|INT4|INT32|SIGNED", "INTEGER", arrow::int32()},
      {"BIGINT|INT8|INT64|LONG", "BIGINT", arrow::int64()},
      {"HUGEINT|INT128", "\"HUGEINT\"", arrow::decimal128(38, 0)},
      {"UTINYINT|UINT8", "\"UTINYINT\"", arrow::uint8()},
      {"USMALLINT|UINT16", "\"USMALLINT\"", arrow::uint16()},
      {"UINTEGER|UINT32", "\"UINTEGER\"", arrow::uint32()},
      {"UBIGINT|UINT64", "\"UBIGINT\"", arrow::uint64()},
      {"FLOAT|REAL|FLOAT4", "FLOAT", arrow::float32()},
      {"DOUBLE|DOUBLE PRECISION|FLOAT8", "\"DOUBLE\"", arrow::float64()},
      {"DECIMAL|NUMERIC|DEC", "DECIMAL", arrow::decimal128(18, 3)},
      {"VARCHAR|TEXT|STRING|CHAR|BPCHAR|CHARACTER VARYING", "VARCHAR", arrow::utf8()},
      {"BLOB|BYTEA|BINARY|VARBINARY", "\"BLOB\"", arrow::binary()},
      {"DATE", "\"DATE\"", arrow::date32()},
      {"TIME|TIME WITHOUT TIME ZONE", "TIME", arrow::time64(TimeUnit::MICRO)},
      {"TIMESTAMP|DATETIME|TIMESTAMP WITHOUT TIME ZONE", "TIMESTAMP",
       arrow::timestamp(TimeUnit::MICRO)},
      {"TIMESTAMPTZ|TIMESTAMP WITH TIME ZONE", "\"TIMESTAMP WITH TIME ZONE\"",
       arrow::timestamp(TimeUnit::MICRO, "UTC")},
      {"INTERVAL", "INTERVAL", arrow::month_day_nano_interval()},
  };
  return *types;
}

const PlainType& FindPlainType(const Name& name, const std::string& upper) {
  std::vector<std::string_view> known = {"STRUCT", "MAP"};
  for (const PlainType& type : PlainTypes()) {
    for (const std::string_view candidate : absl::StrSplit(type.names, '|')) {
      if (candidate == upper) return type;
      known.push_back(candidate);
    }
  }
  for (const std::string_view other :
       {"UUID", "JSON", "BIT", "ENUM", "UNION", "UHUGEINT", "TIMETZ", "TIME WITH TIME ZONE",
        "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", "VARIANT", "BIGNUM"}) {
    if (other == upper) Unsupported(name.span, absl::StrCat("the type ", upper));
  }
  Fail(name.span, absl::StrCat("there is no type ", name.text, DidYouMean(name.text, known)));
}

TypeRef Decimal(Span span, const std::vector<TypeSyntax>& arguments) {
  const auto read = [&](size_t index, int& number) {
    return index >= arguments.size() || (arguments[index].type == nullptr &&
                                         absl::SimpleAtoi(arguments[index].label.text, &number));
  };
  int precision = 0;
  int scale = 0;
  if (arguments.size() > 2 || !read(0, precision) || !read(1, scale) || precision < 1 ||
      precision > 38 || scale > precision) {
    Fail(span, "DECIMAL takes a precision from 1 to 38, and a scale that is no larger");
  }
  return arrow::decimal128(precision, scale);
}

TypeRef Struct(Span span, const std::vector<TypeSyntax>& arguments) {
  arrow::FieldVector fields;
  absl::flat_hash_set<std::string> seen;
  for (const auto& [type, label, spelling] : arguments) {
    if (type == nullptr || label.text.empty()) break;
    if (!seen.insert(absl::AsciiStrToLower(label.text)).second) {
      Fail(label.span, absl::StrCat("the struct has two fields named ", label.text));
    }
    fields.push_back(arrow::field(label.text, type));
  }
  if (fields.empty() || fields.size() < arguments.size()) {
    Fail(span, "STRUCT takes names and types: STRUCT(a INTEGER, b VARCHAR)");
  }
  return arrow::struct_(fields);
}

TypeRef Map(Span span, const std::vector<TypeSyntax>& arguments) {
  if (arguments.size() != 2 || !arguments[0].label.text.empty() ||
      !arguments[1].label.text.empty()) {
    Fail(span, "MAP takes two types: MAP(VARCHAR, INTEGER)");
  }
  return arrow::map(arguments[0].type, arguments[1].type);
}

void CheckPart(const arrow::DataType& type, int depth, int& parts, Span span) {
  if (depth > kMaxTypeDepth || ++parts > kMaxTypeParts) {
    Fail(span, absl::StrCat("a type may be nested ", kMaxTypeDepth, " levels deep, and have ",
                            kMaxTypeParts, " parts, at most"));
  }
  for (const auto& field : type.fields()) CheckPart(*field->type(), depth + 1, parts, span);
}

}  // namespace

void CheckTypeSize(const arrow::DataType& type, Span span) {
  int parts = 0;
  CheckPart(type, 0, parts, span);
}

TypeSyntax NamedType(const Name& name, const std::vector<TypeSyntax>& arguments) {
  TypeSyntax named = {.spelling = absl::AsciiStrToUpper(name.text)};
  if (named.spelling == "STRUCT") {
    named.type = Struct(name.span, arguments);
  } else if (named.spelling == "MAP") {
    named.type = Map(name.span, arguments);
  } else {
    const PlainType& plain = FindPlainType(name, named.spelling);
    named = {.type = plain.type, .spelling = std::string(plain.spelling)};
    if (arguments.empty()) return named;
    if (named.spelling == "DECIMAL") {
      named.type = Decimal(name.span, arguments);
    } else if (named.spelling != "VARCHAR") {  // Its length has no effect.
      Fail(name.span, absl::StrCat("the type ", name.text, " takes no arguments"));
    }
  }
  CheckTypeSize(*named.type, name.span);
  std::vector<std::string> parts;
  for (const auto& [type, label, spelling] : arguments) {
    parts.push_back(type == nullptr      ? label.text
                    : label.text.empty() ? spelling
                                         : absl::StrCat(QuoteName(label.text), " ", spelling));
  }
  absl::StrAppend(&named.spelling, "(", absl::StrJoin(parts, ", "), ")");
  return named;
}

TypeSyntax ListType(const TypeSyntax& element, Span span) {
  const TypeRef list = arrow::list(element.type);
  CheckTypeSize(*list, span);
  return {.type = list, .spelling = element.spelling + "[]"};
}

}  // namespace weir::sql
