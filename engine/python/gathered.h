#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/python/call.h"
#include "engine/python/rows.h"

namespace weir::python {

// Puts a call's results together from their parts, on the driver.
class Gathered {
 public:
  // Takes the fields of an "object" or a "file" message.
  void AddBytes(std::string_view verb, const std::string& output, std::string_view detail,
                std::string_view bytes);
  absl::Status AddSchema(const std::string& output, const arrow::Schema& schema,
                         std::string_view filled);

  // `make_table` gives the rows of an output, with their common schema.
  absl::StatusOr<Results> Finish(
      const Call& call,
      absl::FunctionRef<absl::StatusOr<Result>(const std::string&, const SchemaRef&)>
          make_table) &&;

 private:
  Results results_;
  std::map<std::string, CommonSchema> schemas_;
};

// Says in which output an error lies.
absl::Status InOutput(const absl::Status& status, std::string_view output);

}  // namespace weir::python
