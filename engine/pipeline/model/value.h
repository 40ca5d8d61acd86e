#pragma once

// What passes from an output port to input ports.

#include <map>
#include <memory>
#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/pipeline/model/description.h"
#include "engine/sql/table.h"

namespace weir::pipeline {

// A table in the driver's memory, with canonical types.
using Rows = std::shared_ptr<arrow::Table>;

// A value that is no table, in the driver's memory.
struct Object {
  std::string encoding;  // "bytes", "json" or "pickle".
  std::shared_ptr<const std::string> bytes;
  std::string product;  // The path that it was read from, if any.
  bool is_own = false;  // As in Stored.
};

// A value that lies in a product, committed or staged, and has not been read.
struct Stored {
  Product product;
  // Set if Weir wrote a table there, so that a text format reads back with the same types.
  SchemaRef schema;
  // It is as a step of this pipeline left it. Only then may it be unpickled unasked.
  bool is_own = false;
  bool is_checked = false;  // Its port's checks have passed, on the table that was written.
};

using Value = std::variant<Table, Rows, Object, Stored>;
using Values = std::map<std::string, Value>;  // By port.

// The request that reads back what `serializer` wrote at `path`, with no type declared.
ReadRequest RequestFor(const std::string& path, const Serializer& serializer);

// Reads files that should meet `contract`. Text has no types of its own, so a column takes the
// contract's type if its values allow.
Table ReadFor(Context& context, ReadRequest request, const std::optional<Contract>& contract);

// Each fails if `value` is no table. The first runs no job.
absl::StatusOr<Table> AsTable(Context& context, const Value& value,
                              const std::optional<Contract>& read_for = {});
absl::StatusOr<Rows> AsRows(Context& context, const Value& value);
// Reads a file whole. Fails for a table that is not stored, and for a folder.
absl::StatusOr<Object> AsObject(const Value& value);

// Writes a table with the product's serializer, or an object's bytes as they are.
absl::StatusOr<Stored> Store(Context& context, const Value& value, const Product& product);

}  // namespace weir::pipeline
