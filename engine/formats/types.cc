#include "engine/formats/types.h"

#include <stdexcept>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/ipc/dictionary.h"
#include "arrow/ipc/reader.h"
#include "arrow/ipc/writer.h"
#include "arrow/type.h"

namespace weir {
namespace {

std::string_view PlainName(arrow::Type::type id) {
  using arrow::Type;
  static constexpr std::pair<Type::type, std::string_view> kNames[] = {
      {Type::NA, "NULL"},
      {Type::BOOL, "BOOLEAN"},
      {Type::INT8, "TINYINT"},
      {Type::INT16, "SMALLINT"},
      {Type::INT32, "INTEGER"},
      {Type::INT64, "BIGINT"},
      {Type::UINT8, "UTINYINT"},
      {Type::UINT16, "USMALLINT"},
      {Type::UINT32, "UINTEGER"},
      {Type::UINT64, "UBIGINT"},
      {Type::FLOAT, "FLOAT"},
      {Type::DOUBLE, "DOUBLE"},
      {Type::STRING, "VARCHAR"},
      {Type::BINARY, "BLOB"},
      {Type::DATE32, "DATE"},
      {Type::TIME64, "TIME"},
      {Type::INTERVAL_MONTH_DAY_NANO, "INTERVAL"}};
  for (const auto& [known, name] : kNames) {
    if (known == id) return name;
  }
  return "";
}

}  // namespace

std::string TypeName(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::Decimal128Type&>(type);
      return absl::StrCat("DECIMAL(", decimal.precision(), ",", decimal.scale(), ")");
    }
    case arrow::Type::TIMESTAMP:
      return static_cast<const arrow::TimestampType&>(type).timezone().empty()
                 ? "TIMESTAMP"
                 : "TIMESTAMP WITH TIME ZONE";
    case arrow::Type::LIST:
      return TypeName(*type.field(0)->type()) + "[]";
    case arrow::Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      return absl::StrCat("MAP(", TypeName(*map.key_type()), ", ", TypeName(*map.item_type()), ")");
    }
    case arrow::Type::STRUCT: {
      const auto describe = [](std::string* out, const std::shared_ptr<arrow::Field>& field) {
        absl::StrAppend(out, field->name(), " ", TypeName(*field->type()));
      };
      return absl::StrCat("STRUCT(", absl::StrJoin(type.fields(), ", ", describe), ")");
    }
    default: {
      const std::string_view name = PlainName(type.id());
      return name.empty() ? type.ToString() : std::string(name);
    }
  }
}

std::string EncodeSchema(const arrow::Schema& schema) {
  const auto bytes = arrow::ipc::SerializeSchema(schema);
  if (!bytes.ok()) throw std::runtime_error(bytes.status().message());
  return (*bytes)->ToString();
}

SchemaRef DecodeSchema(std::string_view bytes) {
  // The copy is aligned, as the reader requires.
  arrow::io::BufferReader input(arrow::Buffer::FromString(std::string(bytes)));
  arrow::ipc::DictionaryMemo dictionaries;
  auto schema = arrow::ipc::ReadSchema(&input, &dictionaries);
  if (!schema.ok()) throw std::runtime_error("damaged schema: " + schema.status().message());
  return *std::move(schema);
}

}  // namespace weir
