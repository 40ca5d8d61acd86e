#include "engine/python/gathered.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir::python {

void Gathered::AddBytes(std::string_view verb, const std::string& output, std::string_view detail,
                        std::string_view bytes) {
  if (verb == "file") {
    std::get<Files>(results_.try_emplace(output, Files()).first->second)[std::string(detail)] +=
        bytes;
  } else {
    const auto at = results_.try_emplace(output, Encoded{.encoding = std::string(detail)}).first;
    std::get<Encoded>(at->second).bytes += bytes;
  }
}

absl::Status Gathered::AddSchema(const std::string& output, const arrow::Schema& schema,
                                 std::string_view filled) {
  return InOutput(schemas_[output].Add(schema, filled), output);
}

absl::StatusOr<Results> Gathered::Finish(
    const Call& call,
    absl::FunctionRef<absl::StatusOr<Result>(const std::string&, const SchemaRef&)> make_table) && {
  for (const auto& [output, columns] : call.declared) schemas_.try_emplace(output);
  for (const auto& [output, common] : schemas_) {
    const auto declared = call.declared.find(output);
    const SchemaRef schema =
        common.Finish(declared == call.declared.end() ? nullptr : declared->second);
    if (schema == nullptr || results_.contains(output)) continue;
    WEIR_ASSIGN_OR_RETURN(results_[output], make_table(output, schema));
  }
  return std::move(results_);
}

absl::Status InOutput(const absl::Status& status, std::string_view output) {
  if (status.ok()) return status;
  return Annotate(status, output == "output" ? "its output" : absl::StrCat("output ", output));
}

}  // namespace weir::python
