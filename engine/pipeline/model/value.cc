#include "engine/pipeline/model/value.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/formats/conform.h"
#include "engine/io/file_system.h"
#include "engine/table/expression/expression.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// Gives the columns the order, names and types that they had before they were written.
absl::StatusOr<std::vector<NamedExpression>> Restore(const arrow::Schema& written,
                                                     const arrow::Schema& read) {
  std::vector<NamedExpression> columns;
  for (const auto& field : written.fields()) {
    // A text file has one column and no name for it.
    const int found = read.num_fields() == 1 ? 0 : FindColumn(read, field->name());
    if (found < 0) {
      return absl::DataLossError(absl::StrCat("a product has lost its column ", field->name()));
    }
    ExpressionRef value = ColumnRef(found, read.field(found)->type());
    // Only a reader of this column fails.
    if (arrow::is_nested(field->type()->id()) && value->type->id() == arrow::Type::STRING) {
      const std::string cure = absl::StrCat(
          "column ", field->name(), " is ", TypeName(*field->type()),
          ", which this product holds only as text; store it as .parquet or .jsonl. It has ");
      WEIR_ASSIGN_OR_RETURN(value, weir::Call("concat", {StringLiteral(cure), value}));
      WEIR_ASSIGN_OR_RETURN(value, weir::Call("error", {value}));
    }
    WEIR_ASSIGN_OR_RETURN(value, Cast(value, field->type()));
    columns.push_back({field->name(), std::move(value)});
  }
  return columns;
}

absl::StatusOr<Table> ReadStored(Context& context, const Stored& stored,
                                 const std::optional<Contract>& contract) {
  const Product& product = stored.product;
  if (stored.schema == nullptr && (product.by_fallback || product.serializer.format.empty())) {
    return absl::InvalidArgumentError(
        absl::StrCat(product.path, " is not known to hold a table; give it an extension such as ",
                     ".parquet or .csv, or map its own to a format under `serializers`"));
  }
  ReadRequest request = RequestFor(product.path, product.serializer);
  if (stored.schema == nullptr) return ReadFor(context, std::move(request), contract);

  WEIR_ASSIGN_OR_RETURN(const Format* format, FindFormat(request.format));
  const bool infers_types = format->open_text && format->name != "text";
  const bool is_csv = std::ranges::contains(format->read_options, "auto_detect");
  if (is_csv) {
    request.options.insert(
        {{"auto_detect", "false"}, {"header", "true"}, {"skip_empty_rows", "false"}});
  }
  const SchemaRef written = WithUniqueNames(*stored.schema);
  arrow::FieldVector in_folders;
  for (const auto& field : written->fields()) {
    const bool is_partition = std::ranges::any_of(product.partition_by, [&](const auto& name) {
      return FindColumn(arrow::Schema({field}), name) >= 0;
    });
    if (is_partition) in_folders.push_back(field);
    if (is_partition || !infers_types) continue;
    const arrow::Type::type id = field->type()->id();
    const bool is_text =
        id == arrow::Type::INTERVAL_MONTH_DAY_NANO || (is_csv && arrow::is_nested(id));
    request.column_types.emplace_back(field->name(), is_text ? arrow::utf8() : field->type());
  }
  request.lists_all_columns = infers_types && in_folders.empty();
  for (const auto& field : in_folders)
    request.column_types.emplace_back(field->name(), field->type());
  return ReadFiles(context, std::move(request)).Reshape([written](const arrow::Schema& read) {
    return Restore(*written, read);
  });
}

}  // namespace

ReadRequest RequestFor(const std::string& path, const Serializer& serializer) {
  // Only the folders inside a product are partitions.
  const std::string_view whole = absl::StripSuffix(path, "/");
  const size_t name = whole.rfind('/') + 1;
  ReadRequest request = {.patterns = {path.substr(name)},
                         .format = serializer.format,
                         .site = {.folder = path.substr(0, name)}};
  const absl::StatusOr<const Format*> format = FindFormat(serializer.format);
  if (!format.ok()) return request;
  for (const auto& option : serializer.options) {
    if (CheckReadOptions(**format, {option}).ok()) request.options.insert(option);
  }
  return request;
}

Table ReadFor(Context& context, ReadRequest request, const std::optional<Contract>& contract) {
  if (!contract.has_value() || request.lists_all_columns) return ReadFiles(context, request);
  const auto source = TableSource::Open(request);
  if (!source.ok() || !(*source)->is_text()) return ReadFiles(context, request);
  const arrow::Schema& guess = *(*source)->schema();
  for (const auto& [name, type] : contract->columns) {
    const int found = FindColumn(guess, name);
    if (found < 0 || guess.field(found)->type()->Equals(type)) continue;
    const auto is_declared = [&](const auto& column) {
      return FindColumn(guess, column.first) == found;
    };
    if (std::ranges::any_of(request.column_types, is_declared)) continue;
    request.column_types.emplace_back(guess.field(found)->name(), type);
    if (!TableSource::Open(request).ok()) request.column_types.pop_back();
  }
  return ReadFiles(context, std::move(request));
}

absl::StatusOr<Table> AsTable(Context& context, const Value& value,
                              const std::optional<Contract>& read_for) {
  if (const auto* table = std::get_if<Table>(&value)) return *table;
  if (const auto* rows = std::get_if<Rows>(&value)) return ToTable(context, **rows);
  if (const auto* stored = std::get_if<Stored>(&value))
    return ReadStored(context, *stored, read_for);
  return absl::InvalidArgumentError("it is an object, where a table is needed");
}

absl::StatusOr<Rows> AsRows(Context& context, const Value& value) {
  if (const auto* rows = std::get_if<Rows>(&value)) return *rows;
  WEIR_ASSIGN_OR_RETURN(const Table table, AsTable(context, value));
  return table.Collect();
}

absl::StatusOr<Object> AsObject(const Value& value) {
  if (const auto* object = std::get_if<Object>(&value)) return *object;
  const auto* stored = std::get_if<Stored>(&value);
  if (stored == nullptr) return absl::InvalidArgumentError("it is a table, where bytes are needed");
  WEIR_ASSIGN_OR_RETURN(const FileSystem* files, FileSystemFor(stored->product.path));
  WEIR_ASSIGN_OR_RETURN(std::string bytes, files->ReadAll(stored->product.path));
  return Object{"bytes", std::make_shared<const std::string>(std::move(bytes)),
                stored->product.path, stored->is_own};
}

absl::StatusOr<Stored> Store(Context& context, const Value& value, const Product& product) {
  Stored stored = {.product = product, .is_own = true};
  if (const auto* object = std::get_if<Object>(&value)) {
    if (product.path.ends_with('/')) {
      return absl::InvalidArgumentError("only a table can be stored as a folder of parts");
    }
    WEIR_ASSIGN_OR_RETURN(const FileSystem* files, FileSystemFor(product.path));
    WEIR_RETURN_IF_ERROR(files->WriteAll(product.path, *object->bytes));
    return stored;
  }
  WEIR_ASSIGN_OR_RETURN(const Table table, AsTable(context, value));
  WEIR_RETURN_IF_ERROR(table
                           .Write({.path = product.path,
                                   .format = product.serializer.format,
                                   .options = product.serializer.options,
                                   .partition_by = product.partition_by},
                                  &stored.schema)
                           .status());
  return stored;
}

}  // namespace weir::pipeline
