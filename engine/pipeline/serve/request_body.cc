#include "engine/pipeline/serve/request_body.h"

#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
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
  absl::flat_hash_set<std::string> keys;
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
        if (!rows.keys.contains(key)) rows.keys.emplace(key);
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

absl::Status CheckKeys(const JsonRows& rows, const ServedInput& input) {
  std::vector<std::string> missing;
  size_t known = 0;
  for (const auto& field : input.schema->fields()) {
    if (rows.keys.contains(field->name())) {
      ++known;
    } else if (input.needs_every_column && rows.count > 0) {
      missing.push_back(field->name());
    }
  }
  if (known < rows.keys.size() && !input.drops_other_columns) {
    std::vector<std::string> unknown(rows.keys.begin(), rows.keys.end());
    std::erase_if(unknown, [&](const std::string& key) {
      return !input.schema->GetAllFieldIndices(key).empty();
    });
    return absl::InvalidArgumentError(absl::StrCat(
        input.name, ": ",
        Unknown("column", std::ranges::min(unknown).substr(0, 200), input.schema->field_names())));
  }
  if (missing.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(input.name, ": missing columns ",
                                                 absl::StrJoin(missing, ", "),
                                                 "; give each a value, or null"));
}

absl::StatusOr<Rows> ReadJsonRows(const JsonRows& rows, const ServedInput& input,
                                  int64_t most_bytes) {
  ReadRequest request = {.format = "json"};
  int64_t columns = std::ssize(rows.keys);
  if (input.schema != nullptr) {
    WEIR_RETURN_IF_ERROR(CheckKeys(rows, input));
    for (const auto& field : input.schema->fields()) {
      request.column_types.emplace_back(field->name(), field->type());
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
  return ReadRows(input.name, absl::StripAsciiWhitespace(rows.text), std::move(request),
                  most_bytes);
}

// The text of each input's rows.
absl::StatusOr<std::vector<std::string_view>> SplitByInput(JsonBody& body,
                                                           const std::vector<ServedInput>& inputs) {
  const auto members = body.NestedMembers();
  if (inputs.size() == 1) {
    const ServedInput& only = inputs[0];
    const bool is_map = members.size() == 1 && members[0].first == only.name &&
                        (only.schema == nullptr || only.schema->GetFieldIndex(only.name) < 0);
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
        absl::StrCat("the body is not valid JSON (", error.what(), "); ", kShapes));
  }
  return values;
}

absl::StatusOr<Rows> ReadArrowBody(std::string_view body, const ServedInput& input,
                                   int64_t most_bytes) {
  WEIR_RETURN_IF_ERROR(CheckDecodedSize(body, most_bytes));
  return ReadRows(input.name, body, {.format = "arrow"}, most_bytes);
}

}  // namespace weir::pipeline
