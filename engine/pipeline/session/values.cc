#include "engine/pipeline/session/values.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "arrow/buffer.h"
#include "arrow/table.h"
#include "engine/formats/arrow_status.h"
#include "engine/python/rows.h"

namespace weir::pipeline::session {
namespace {

absl::StatusOr<std::shared_ptr<arrow::Buffer>> Encode(Context& context, const Value& value,
                                                      Param& about) {
  if (const auto* object = std::get_if<Object>(&value)) {
    about.Set("encoding", object->encoding);
    if (!object->product.empty()) {
      about.Set("path", object->product);
      about.Set("is_own", object->is_own);
    }
    return arrow::Buffer::FromString(*object->bytes);
  }
  if (const auto* stored = std::get_if<Stored>(&value)) {
    about.Set("encoding", "stored");
    about.Set("path", stored->product.path);
    about.Set("is_own", stored->is_own);
    about.Set("is_table", stored->schema != nullptr);
    about.Set("has_format", stored->schema != nullptr || !stored->product.by_fallback);
    return arrow::Buffer::FromString("");
  }
  about.Set("encoding", "arrow");
  WEIR_ASSIGN_OR_RETURN(const Rows rows, AsRows(context, value));
  WEIR_ASSIGN_OR_RETURN(const python::Stream stream, python::WriteStream(*rows));
  return arrow::Buffer::FromString(absl::StrJoin(stream.pieces, ""));
}

}  // namespace

absl::StatusOr<std::vector<Value>> TakeValues(const Message& request) {
  std::vector<Value> values;
  const std::vector<Param>& encodings = request["values"].items();
  if (encodings.size() != request.parts.size()) return absl::DataLossError("a damaged request");
  for (size_t i = 0; i < encodings.size(); ++i) {
    if (encodings[i].text() == "arrow") {
      WEIR_ASSIGN_OR_RETURN(const auto batches, python::ReadStream(request.parts[i]));
      WEIR_ASSIGN_OR_RETURN(Rows rows, FromArrow(arrow::Table::FromRecordBatches(batches)));
      values.emplace_back(std::move(rows));
    } else {
      values.emplace_back(
          Object{.encoding = encodings[i].text(),
                 .bytes = std::make_shared<const std::string>(request.parts[i]->ToString())});
    }
  }
  return values;
}

absl::StatusOr<Message> GiveValues(Context& context, const std::vector<Value>& values) {
  Message answer;
  std::vector<Param> abouts;
  for (const Value& value : values) {
    WEIR_ASSIGN_OR_RETURN(auto part, Encode(context, value, abouts.emplace_back()));
    answer.parts.push_back(std::move(part));
  }
  answer.header.Set("values", Param::List(std::move(abouts)));
  return answer;
}

}  // namespace weir::pipeline::session
