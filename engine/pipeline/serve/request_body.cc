#include "engine/pipeline/serve/request_body.h"

#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/array/array_base.h"
#include "arrow/buffer.h"
#include "arrow/device.h"
#include "arrow/io/memory.h"
#include "arrow/ipc/reader.h"
#include "arrow/memory_pool.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "arrow/util/byte_size.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/source.h"
#include "engine/pipeline/model/problems.h"
#include "engine/plan/byte_size.h"

namespace weir::pipeline {
namespace {

namespace json = simdjson::ondemand;

constexpr std::string_view kShapes =
    "send a row such as {\"a\": 1}, a list of rows, or a map from each input's name to its rows";

absl::Status TooLarge(int64_t most_bytes) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the rows take more than ", FormatByteSize(most_bytes),
                   " once decoded; send fewer at a time, or raise --max-request-size"));
}

std::shared_ptr<arrow::io::BufferReader> Open(std::string_view bytes) {
  return std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes));
}

absl::StatusOr<Rows> ReadRows(const std::string& name, std::string_view bytes, ReadRequest request,
                              int64_t most_bytes) {
  arrow::RecordBatchVector batches;
  int64_t total = 0;
  const absl::Status status =
      ReadTable({name, Open(bytes)}, std::move(request), [&](const arrow::RecordBatch& batch) {
        // Nulls take no bytes in Arrow, but do in a job.
        total += std::min(batch.num_rows(), most_bytes) * (batch.num_columns() + 1);
        total += arrow::util::TotalBufferSize(batch);
        if (total > most_bytes) return TooLarge(most_bytes);
        WEIR_ASSIGN_OR_RETURN(batches.emplace_back(),
                              FromArrow(batch.CopyTo(arrow::default_cpu_memory_manager())));
        return absl::OkStatus();
      });
  // The readers' last words are about options, which a request cannot pass.
  const std::string_view message = status.message();
  if (!status.ok())
    return absl::Status(status.code(), message.substr(0, message.rfind("; to set")));
  return FromArrow(arrow::Table::FromRecordBatches(batches));
}

// The text of one input's rows, and the keys that they have.
struct JsonRows {
  std::string_view text;
  int64_t count = 0;
  absl::flat_hash_map<std::string, bool> keys;  // Whether a row has a list or an object there.
};

// Each of these throws simdjson's errors.
class JsonBody {
 public:
  explicit JsonBody(std::string_view body) : text_(body) {}

  // Empty unless the body is an object whose values are all objects or lists.
  std::vector<std::pair<std::string, std::string_view>> NestedMembers() {
    std::vector<std::pair<std::string, std::string_view>> members;
    json::document document = parser_.iterate(text_);
    if (document.type() != json::json_type::object) return {};
    for (json::field field : document.get_object()) {
      std::string key(field.unescaped_key().value());
      if (field.value().is_scalar()) return {};
      members.emplace_back(std::move(key), field.value().raw_json().value());
    }
    if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
    return members;
  }

  // REQUIRES: `text` lies in whole().
  JsonRows Survey(std::string_view text) {
    JsonRows rows = {.text = text};
    json::document document =
        parser_.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING);
    const auto add = [&](json::object row) {
      ++rows.count;
      for (json::field field : row) {
        const std::string_view key = field.unescaped_key();
        rows.keys[key] |= !field.value().is_scalar();
      }
    };
    if (document.type() == json::json_type::array) {
      for (json::value row : document.get_array()) add(row.get_object());
    } else {
      add(document.get_object());
    }
    if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
    return rows;
  }

  std::string_view whole() const { return text_; }

 private:
  const simdjson::padded_string text_;
  json::parser parser_;
};

// The column of that name, in any letter case unless one has this very spelling. -1 if none.
int FindColumn(const arrow::Schema& schema, const std::string& key) {
  if (const int exact = schema.GetFieldIndex(key); exact >= 0) return exact;
  const auto found = std::ranges::find_if(schema.fields(), [&](const auto& field) {
    return absl::EqualsIgnoreCase(field->name(), key);
  });
  return found == schema.fields().end() ? -1 : static_cast<int>(found - schema.fields().begin());
}

// Each of the input's columns, as the rows spell it.
absl::StatusOr<std::vector<std::string>> MatchKeys(const JsonRows& rows, const ServedInput& input) {
  const auto refuse = [&](const auto&... words) {
    return absl::InvalidArgumentError(absl::StrCat(input.name, ": ", words...));
  };
  std::vector<std::string> names = input.schema->field_names();
  std::vector<bool> is_given(names.size());
  std::vector<std::pair<std::string, bool>> keys(rows.keys.begin(), rows.keys.end());
  std::ranges::sort(keys);
  for (const auto& [key, is_nested] : keys) {
    const int column = FindColumn(*input.schema, key);
    if (column < 0 && input.drops_other_columns) continue;
    if (column < 0)
      return refuse(Unknown("column", key.substr(0, 200), input.schema->field_names()));
    if (is_given[column]) {
      return refuse(names[column], " and ", key, " are one column; spell it in one way");
    }
    if (is_nested && input.schema->field(column)->type()->id() == arrow::Type::STRING) {
      return refuse(key, " is VARCHAR, and a row has a list or an object there; send a string");
    }
    is_given[column] = true;
    names[column] = key;
  }
  std::vector<std::string> missing;
  for (size_t i = 0; i < names.size(); ++i) {
    if (!is_given[i] && input.needs_every_column && rows.count > 0) missing.push_back(names[i]);
  }
  if (missing.empty()) return names;
  return refuse("missing columns ", absl::StrJoin(missing, ", "), "; give each a value, or null");
}

absl::StatusOr<Rows> ReadJsonRows(const JsonRows& rows, const ServedInput& input,
                                  int64_t most_bytes) {
  ReadRequest request = {.format = "json"};
  int64_t columns = std::ssize(rows.keys);
  if (input.schema != nullptr) {
    WEIR_ASSIGN_OR_RETURN(const std::vector<std::string> keys, MatchKeys(rows, input));
    for (int i = 0; i < std::ssize(keys); ++i) {
      request.column_types.emplace_back(keys[i], input.schema->field(i)->type());
    }
    request.lists_all_columns = true;
    columns = input.schema->num_fields();
  } else if (columns == 0) {
    return absl::InvalidArgumentError(
        absl::StrCat(input.name, ": there is no value to tell its columns by; send a row, or give ",
                     "the step a `schema`"));
  }
  // Rows that leave out most keys still take room for each column.
  if (rows.count * columns > most_bytes / 8) return TooLarge(most_bytes);
  request.options["format"] = "unstructured";
  if (absl::StripLeadingAsciiWhitespace(rows.text).starts_with('[')) {
    request.options["format"] = "array";
  }
  WEIR_ASSIGN_OR_RETURN(Rows table, ReadRows(input.name, absl::StripAsciiWhitespace(rows.text),
                                             std::move(request), most_bytes));
  if (input.schema == nullptr) return table;
  return FromArrow(table->RenameColumns(input.schema->field_names()));
}

// The text of each input's rows.
absl::StatusOr<std::vector<std::string_view>> SplitByInput(JsonBody& body,
                                                           const std::vector<ServedInput>& inputs) {
  const auto members = body.NestedMembers();
  if (inputs.size() == 1) {
    const ServedInput& only = inputs[0];
    const bool is_map = members.size() == 1 && members[0].first == only.name &&
                        (only.schema == nullptr || FindColumn(*only.schema, only.name) < 0);
    return std::vector{is_map ? members[0].second : body.whole()};
  }
  std::vector<std::string> names;
  for (const ServedInput& input : inputs) names.push_back(input.name);
  std::vector<std::string_view> texts(inputs.size());
  for (const auto& [name, text] : members) {
    const size_t index = std::ranges::find(names, name) - names.begin();
    if (index == names.size()) {
      return absl::InvalidArgumentError(Unknown("input", name.substr(0, 200), names));
    }
    if (!std::exchange(texts[index], text).empty()) {
      return absl::InvalidArgumentError(absl::StrCat("the input ", name, " is given twice"));
    }
  }
  if (members.size() == inputs.size()) return texts;
  return absl::InvalidArgumentError(absl::StrCat(
      "send a map with a row or a list of rows for each of ", absl::StrJoin(names, ", ")));
}

// simdjson's own words for these speak of its parser.
std::string_view Cause(simdjson::error_code code) {
  switch (code) {
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
      return "it is cut short, or text follows its end";
    case simdjson::TRAILING_CONTENT:
      return "text follows its end";
    case simdjson::TAPE_ERROR:
      return "a comma, a colon, a bracket or a key is missing or out of place";
    default:
      return simdjson::error_message(code);
  }
}

// IPC may be compressed, so a small body could decode to any size. The reader reports other faults.
absl::Status CheckDecodedSize(std::string_view body, int64_t most_bytes) {
  arrow::CappedMemoryPool pool(arrow::default_memory_pool(), most_bytes);
  arrow::ipc::IpcReadOptions options;
  options.memory_pool = &pool;
  options.use_threads = false;
  const auto decode = [&]() -> arrow::Result<arrow::RecordBatchVector> {
    if (body.starts_with("ARROW1")) {
      ARROW_ASSIGN_OR_RAISE(auto file,
                            arrow::ipc::RecordBatchFileReader::Open(Open(body), options));
      return file->ToRecordBatches();
    }
    ARROW_ASSIGN_OR_RAISE(auto stream,
                          arrow::ipc::RecordBatchStreamReader::Open(Open(body), options));
    return stream->ToRecordBatches();
  };
  return decode().status().IsOutOfMemory() ? TooLarge(most_bytes) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Value>> ReadJsonBody(std::string_view body,
                                                const std::vector<ServedInput>& inputs,
                                                int64_t most_bytes) {
  std::vector<Value> values;
  try {
    JsonBody parsed(body);
    WEIR_ASSIGN_OR_RETURN(const auto texts, SplitByInput(parsed, inputs));
    for (size_t i = 0; i < inputs.size(); ++i) {
      WEIR_ASSIGN_OR_RETURN(Rows rows,
                            ReadJsonRows(parsed.Survey(texts[i]), inputs[i], most_bytes));
      values.emplace_back(std::move(rows));
    }
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::INCORRECT_TYPE) {
      return absl::InvalidArgumentError(absl::StrCat("a row must be a JSON object; ", kShapes));
    }
    return absl::InvalidArgumentError(
        absl::StrCat("the body is not valid JSON (", Cause(error.error()), "); ", kShapes));
  }
  return values;
}

absl::StatusOr<Rows> ReadArrowBody(std::string_view body, const ServedInput& input,
                                   int64_t most_bytes) {
  WEIR_RETURN_IF_ERROR(CheckDecodedSize(body, most_bytes));
  return ReadRows(input.name, body, {.format = "arrow"}, most_bytes);
}

}  // namespace weir::pipeline
