#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "engine/formats/built_in.h"
#include "engine/formats/options.h"
#include "engine/formats/text_reader.h"
#include "serde/status.h"

namespace weir {
namespace {

namespace json = simdjson::ondemand;

constexpr size_t kNone = std::string_view::npos;
constexpr int kMostDepth = 32;  // What lies deeper is text.
constexpr size_t kMostColumns = 10 * kMostStructFields;

// Thrown, as simdjson's own errors are, to leave a record.
struct Refusal {
  std::string reason;
  bool is_misfit = false;  // Only an inferred type is at fault.
};

// The size of the object or array at the front of `text`, or kNone if it does not end there.
size_t NestedSize(std::string_view text) {
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return at + 1;
    }
  }
  return kNone;
}

std::string_view Token(json::value value) {
  return absl::StripTrailingAsciiWhitespace(value.raw_json_token());
}

std::string_view KeyOf(json::field& field) {
  const std::string_view key = field.escaped_key();
  return key.contains('\\') ? field.unescaped_key().value() : key;
}

class JsonReader final : public TextReader {
 public:
  explicit JsonReader(const TextSetup& setup) : TextReader(setup) {}

  absl::Status Open() {
    OptionReader options(setup_.options);
    const std::string shape =
        options.Choice("format", {"auto", "array", "newline_delimited", "nd", "unstructured"})
            .value_or("auto");
    WEIR_RETURN_IF_ERROR(options.status());
    WEIR_ASSIGN_OR_RETURN(const std::string head, Begin(size_t{16} << 10));
    const std::string_view text = absl::StripLeadingAsciiWhitespace(head);
    is_array_ = text.starts_with('[') && !shape.starts_with('n');
    if (shape == "array" && !is_array_ && !text.empty())
      return Refuse("it does not start with [, as format => 'array' says");
    if (is_array_) data_start_ += std::ssize(head) - std::ssize(text) + 1;
    // In an indented object, the second line does not start another.
    const size_t line_end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = absl::StripAsciiWhitespace(text.substr(0, line_end));
    const bool is_indented =
        line.starts_with('{') && NestedSize(line) != line.size() &&
        !absl::StripLeadingAsciiWhitespace(text.substr(line_end)).starts_with('{');
    by_lines_ = shape.starts_with('n') || (shape == "auto" && !is_array_ && !is_indented);
    line_end_ = has_line_records_ ? '\n' : '\r';
    has_line_records_ &= by_lines_;
    return absl::OkStatus();
  }

 private:
  absl::Status Prepare() override {
    array_has_ended_ = false;
    if (findings_ != nullptr) findings_->is_tabular = false;
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> Take(std::string_view text, bool at_end) override {
    readable_end_ = text.end() + simdjson::SIMDJSON_PADDING;
    std::string_view rest = text;
    while (!(rest = absl::StripLeadingAsciiWhitespace(rest)).empty()) {
      if (!by_lines_ && (rest[0] == ',' || (is_array_ && rest[0] == ']'))) {
        array_has_ended_ |= rest[0] == ']';
        rest.remove_prefix(1);
        continue;
      }
      const size_t size = RecordSize(rest);
      if (size == kNone && !at_end) break;
      const std::string_view record = rest.substr(0, size);
      WEIR_RETURN_IF_ERROR(array_has_ended_ ? Bad(record, "text follows the end of the array")
                                            : TakeRecord(record));
      rest.remove_prefix(record.size());
    }
    if (at_end && is_array_ && !array_has_ended_)
      return Refuse("the array has no closing ]; the file may be cut short");
    const size_t taken = text.size() - rest.size();
    // A CRLF stays in one block, so that it counts as one line end.
    return !at_end && text.substr(0, taken).ends_with('\r') ? taken - 1 : taken;
  }

  size_t RecordSize(std::string_view text) const {
    if (by_lines_) return text.find(line_end_);
    return text[0] == '{' || text[0] == '[' ? NestedSize(text) : text.find_first_of(",]\n", 1);
  }

  absl::Status TakeRecord(std::string_view record) {
    Refusal refusal;
    try {
      if (record[0] != '{')
        throw Refusal{.reason = absl::StrCat("the record is not a JSON object: ",
                                             IsUtf8(record) ? Excerpt(record) : "")};
      if (findings_ != nullptr || skips_bad_records()) Check(record);
      if (findings_ == nullptr || !columns_.empty()) {
        json::document document = Parse(record);
        ReadFields(document.get_object(), columns_, rows_, true);
        CheckEnded(document);
      }
      if (findings_ != nullptr && !setup_.lists_all_columns) {
        json::document document = Parse(record);
        ObserveFields(document.get_object(), findings_->record, 0);
        if (findings_->record.fields.size() > kMostColumns) {
          return Refuse(absl::StrCat("its records have more than ", kMostColumns,
                                     " different keys; declare the columns that you need"));
        }
      }
      ++rows_;
      return absl::OkStatus();
    } catch (const simdjson::simdjson_error& error) {
      refusal.reason = Explain(error);
    } catch (const Refusal& thrown) {
      refusal = thrown;
    }
    for (ColumnBuilder& column : columns_) column.Truncate(rows_);
    // A record that the survey skipped for a later value may not fit the inferred types either.
    return refusal.is_misfit && !(skips_bad_records() && !is_guess()) ? Misfit(refusal.reason)
                                                                      : Bad(record, refusal.reason);
  }

  static std::string Explain(const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::UTF8_ERROR) return std::string(kNotUtf8);
    if (error.error() == simdjson::STRING_ERROR) {
      return "a string has a wrong escape, or half of a surrogate pair";
    }
    const bool is_structure = error.error() == simdjson::TAPE_ERROR;
    return absl::StrCat(
        "the record is not valid JSON (",
        is_structure ? "a comma, bracket, key or value is missing or out of place" : error.what(),
        ")");
  }

  json::document Parse(std::string_view record) {
    return parser_.iterate(record.data(), record.size(), readable_end_ - record.data());
  }

  static void CheckEnded(json::document& document) {
    if (!document.at_end()) throw Refusal{.reason = "more text follows the record on its line"};
  }

  // simdjson checks only the values that are asked for, so this asks for all.
  void Check(std::string_view record) {
    json::document document = Parse(record);
    keys_.clear();
    CheckValue(document.get_value(), 0);
    CheckEnded(document);
  }

  void CheckValue(json::value value, int depth) {
    const json::json_type type = value.type();
    if (depth > 8 * kMostDepth) throw Refusal{.reason = "the record is nested too deeply"};
    if (type == json::json_type::object) {
      const size_t first = keys_.size();
      for (json::field field : value.get_object()) {
        keys_.push_back(field.unescaped_key());
        CheckValue(field.value(), depth + 1);
      }
      std::sort(keys_.begin() + first, keys_.end());
      const auto twice = std::adjacent_find(keys_.begin() + first, keys_.end());
      if (twice != keys_.end()) throw RepeatedKey(*twice);
      keys_.resize(first);
    } else if (type == json::json_type::array) {
      for (json::value element : value.get_array()) CheckValue(element, depth + 1);
    } else if (type == json::json_type::string) {
      std::ignore = value.get_string().value();
    } else {
      CheckAtom(Token(value));
    }
  }

  static Refusal RepeatedKey(std::string_view key) {
    return {.reason = absl::StrCat("the key ", key, " appears twice in one object")};
  }

  // NaN and Infinity are not in the standard, but Python writes them.
  static void CheckAtom(std::string_view token) {
    const std::string_view body = token.substr(token.starts_with('-') ? 1 : 0);
    const auto in_number = [](char c) {
      return absl::ascii_isdigit(c) || std::string_view(".eE+-").contains(c);
    };
    if ((!body.empty() && absl::ascii_isdigit(body[0]) && std::ranges::all_of(body, in_number)) ||
        token == "null" || token == "true" || token == "false" || token == "NaN" ||
        body == "Infinity") {
      return;
    }
    throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
  }

  void ObserveFields(json::object object, Evidence& evidence, int depth) {
    size_t hint = 0;
    for (json::field field : object) {
      if (depth > 0 && evidence.fields.size() > kMostStructFields) continue;
      Evidence& child = evidence.Field(KeyOf(field), false, hint);
      Observe(field.value(), child, depth + 1);
    }
  }

  void Observe(json::value value, Evidence& evidence, int depth) {
    const json::json_type type = value.type();
    const std::string_view token = Token(value);
    if (type == json::json_type::null) return;
    if (type == json::json_type::object && depth < kMostDepth) {
      evidence.Add(token, Bit(Kind::kStruct));
      ObserveFields(value.get_object(), evidence, depth);
    } else if (type == json::json_type::array && depth < kMostDepth) {
      evidence.Add(token, Bit(Kind::kList));
      evidence.elements.resize(1);
      for (json::value element : value.get_array())
        Observe(element, evidence.elements[0], depth + 1);
    } else {
      const bool is_plain = type == json::json_type::number || type == json::json_type::boolean;
      ++evidence.tested;
      evidence.lookalikes += is_plain ? 1 : 0;
      evidence.Add(token, Classify(token, evidence.kinds & (kPlainNumbers | Bit(Kind::kBoolean)),
                                   plain_spelling_));
    }
  }

  // Adds one value to each of `fields`, which all have `size` values.
  void ReadFields(json::object object, std::vector<ColumnBuilder>& fields, int64_t size,
                  bool may_skip) {
    size_t hint = 0;
    for (json::field field : object) {
      const std::string_view key = KeyOf(field);
      const auto matches = [key](const ColumnBuilder& column) {
        return column.field().name() == key;
      };
      const size_t index = hint < fields.size() && matches(fields[hint])
                               ? hint
                               : std::ranges::find_if(fields, matches) - fields.begin();
      if (index < fields.size()) {
        if (fields[index].size() > size) throw RepeatedKey(key);
        ReadValue(field.value(), fields[index]);
        hint = index + 1;
      } else if (!may_skip || (&fields == &columns_ && !IsKnownColumn(key))) {
        throw Refusal{absl::StrCat("it has a further key, ", key), true};
      }
    }
    for (ColumnBuilder& column : fields) {
      if (column.size() == size) column.AppendNull();
    }
  }

  bool IsKnownColumn(std::string_view key) const {
    return findings_ != nullptr || setup_.lists_all_columns || table_->GetFieldIndex(key) >= 0;
  }

  void ReadValue(json::value value, ColumnBuilder& column) {
    const json::json_type type = value.type();
    const arrow::Type::type id = column.field().type()->id();
    const bool is_declared = column.kind() == Kind::kDeclared;
    std::string_view text = Token(value);
    if (type == json::json_type::object && id == arrow::Type::STRUCT) {
      ReadFields(value.get_object(), column.children(), column.size(), is_declared);
      return column.EndNested();
    }
    if (type == json::json_type::object && id == arrow::Type::MAP) {
      ColumnBuilder& entries = column.children()[0];
      for (json::field field : value.get_object()) {
        const std::string_view key = KeyOf(field);
        if (!entries.children()[0].Append(key)) throw Refusal{.reason = column.Refusal(key)};
        ReadValue(field.value(), entries.children()[1]);
        entries.EndNested();
      }
      return column.EndNested();
    }
    if (type == json::json_type::array && id == arrow::Type::LIST) {
      for (json::value element : value.get_array()) ReadValue(element, column.children()[0]);
      return column.EndNested();
    }
    if (type == json::json_type::object || type == json::json_type::array) {
      text = absl::StripTrailingAsciiWhitespace(value.raw_json().value());
    } else if (type != json::json_type::string) {
      if (text == "null") return column.AppendNull();
      CheckAtom(text);
    } else if (column.is_text() || is_declared) {  // Otherwise its quotes make it fail.
      text = text.contains('\\') ? value.get_string().value() : text.substr(1, text.size() - 2);
    }
    if (!column.Append(text)) throw Refusal{column.Refusal(text), !is_declared};
  }

  bool is_array_ = false;
  bool by_lines_ = false;
  char line_end_ = '\n';
  const Spelling plain_spelling_;

  json::parser parser_;
  const char* readable_end_ = nullptr;
  bool array_has_ended_ = false;
  std::vector<std::string_view> keys_;  // Of the objects that CheckValue() is in.
};

}  // namespace

Format JsonFormat(std::string name, std::vector<std::string> extensions, bool writes_array) {
  Format format = {
      .name = std::move(name),
      .extensions = std::move(extensions),
      .read_options = {"dateformat", "format", "timestampformat"},
      .open_text = [](const TextSetup& setup) -> absl::StatusOr<std::unique_ptr<TextReader>> {
        auto reader = std::make_unique<JsonReader>(setup);
        WEIR_RETURN_IF_ERROR(reader->Open());
        return reader;
      }};
  AddJsonWriter(format, writes_array);
  return format;
}

}  // namespace weir
