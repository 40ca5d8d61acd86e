#include "engine/pipeline/serve/response_body.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "arrow/io/interfaces.h"
#include "arrow/ipc/writer.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/conform.h"
#include "engine/formats/streams.h"
#include "engine/formats/value_text.h"

namespace weir::pipeline {
namespace {

// By Encoding.
constexpr std::array<std::string_view, 3> kMediaTypes = {
    "application/json", "application/vnd.apache.arrow.stream", "application/vnd.apache.arrow.file"};

absl::Status AppendRows(const arrow::Table& rows, Encoding encoding, std::string& body) {
  const auto out = StreamTo([&](std::string_view bytes) {
    body += bytes;
    return absl::OkStatus();
  });
  if (encoding == Encoding::kArrowStream) {
    WEIR_ASSIGN_OR_RETURN(const auto writer,
                          FromArrow(arrow::ipc::MakeStreamWriter(out, rows.schema())));
    WEIR_RETURN_IF_ERROR(FromArrow(writer->WriteTable(rows)));
    return FromArrow(writer->Close());
  }
  WEIR_ASSIGN_OR_RETURN(const auto writer,
                        NewTableWriter(encoding == Encoding::kJson ? "json" : "arrow",
                                       WithUniqueNames(*rows.schema()), {}, out));
  arrow::TableBatchReader reader(rows);
  while (true) {
    WEIR_ASSIGN_OR_RETURN(const auto batch, FromArrow(reader.Next()));
    if (batch == nullptr) return writer->Finish();
    WEIR_RETURN_IF_ERROR(writer->Write(*batch));
  }
}

absl::Status Append(const std::string& name, const Value& value, Encoding encoding,
                    std::string& body) {
  if (const auto* rows = std::get_if<Rows>(&value)) return AppendRows(**rows, encoding, body);
  WEIR_ASSIGN_OR_RETURN(const Object object, AsObject(value));
  if (object.encoding == "bytes") {
    return absl::InvalidArgumentError(
        absl::StrCat("the output ", name, " is bytes; ask for it alone, with ?output=", name));
  }
  if (object.encoding != "json") {
    return absl::InternalError(absl::StrCat(
        "the output ", name, " cannot be sent; have its step return a table, or what JSON holds"));
  }
  if (encoding != Encoding::kJson) {
    return absl::InvalidArgumentError(
        absl::StrCat("the output ", name, " is no table; accept application/json"));
  }
  body += *object.bytes;
  return absl::OkStatus();
}

double QualityOf(std::string_view range) {
  double quality = 1;
  const size_t at = range.find("q=");
  const bool is_given =
      at != std::string_view::npos && absl::SimpleAtod(range.substr(at + 2), &quality);
  return is_given ? quality : 1;
}

}  // namespace

std::string MediaType(std::string_view header) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(header.substr(0, header.find(';'))));
}

std::optional<Encoding> EncodingNamed(std::string_view media_type) {
  const auto* found = std::ranges::find(kMediaTypes, media_type);
  if (found == kMediaTypes.end()) return std::nullopt;
  return static_cast<Encoding>(found - kMediaTypes.begin());
}

std::string KnownMediaTypes() { return absl::StrJoin(kMediaTypes, ", "); }

std::optional<Encoding> Negotiate(std::string_view accept, Encoding usual) {
  if (accept.empty()) return usual;
  std::optional<Encoding> best;
  std::pair<double, bool> best_rank = {0, true};
  for (const std::string_view range : absl::StrSplit(accept, ',')) {
    const std::string type = MediaType(range);
    const bool is_any = type == "*/*" || type == "application/*";
    const std::optional<Encoding> encoding = is_any ? usual : EncodingNamed(type);
    const std::pair rank(QualityOf(range), !is_any);
    if (!encoding.has_value() || rank <= best_rank) continue;
    best = encoding;
    best_rank = rank;
  }
  return best;
}

absl::StatusOr<http::Response> RespondWith(const std::string& name, const Value& value,
                                           Encoding encoding) {
  if (const auto* object = std::get_if<Object>(&value); object && object->encoding == "bytes") {
    return http::Response{.content_type = "application/octet-stream", .body = *object->bytes};
  }
  http::Response response = {.content_type =
                                 std::string(kMediaTypes[std::to_underlying(encoding)])};
  WEIR_RETURN_IF_ERROR(Append(name, value, encoding, response.body));
  return response;
}

absl::StatusOr<http::Response> RespondWithAll(const std::vector<std::string>& names,
                                              const std::vector<Value>& values) {
  http::Response response = {.body = "{"};
  for (size_t i = 0; i < names.size(); ++i) {
    if (i > 0) response.body += ",";
    AppendJsonString(names[i], response.body);
    response.body += ":";
    WEIR_RETURN_IF_ERROR(Append(names[i], values[i], Encoding::kJson, response.body));
    absl::StripTrailingAsciiWhitespace(&response.body);
  }
  response.body += "}\n";
  return response;
}

}  // namespace weir::pipeline
