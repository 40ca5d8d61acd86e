#include "engine/formats/partition_folders.h"

#include <charconv>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "arrow/array/data.h"
#include "arrow/type.h"
#include "arrow/util/utf8.h"
#include "engine/formats/value_text.h"

namespace weir {
namespace {

constexpr std::string_view kNull = "__HIVE_DEFAULT_PARTITION__";

void AppendEscaped(std::string_view text, bool escapes_first, std::string& out) {
  constexpr std::string_view kSpecial = " \"#%'*+/:<=>?[\\]^{|}\x7F";
  for (const unsigned char byte : text) {
    if (std::exchange(escapes_first, false) || byte < ' ' || kSpecial.contains(byte)) {
      absl::StrAppendFormat(&out, "%%%02X", byte);
    } else {
      out += static_cast<char>(byte);
    }
  }
}

std::string Unescape(std::string_view text) {
  std::string plain;
  for (const char* at = text.begin(); at < text.end(); ++at) {
    unsigned char byte = 0;
    const bool is_escape = *at == '%' && text.end() - at > 2 &&
                           std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3;
    plain += is_escape ? static_cast<char>(byte) : *at;
    at += is_escape ? 2 : 0;
  }
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(plain) ? plain : std::string(text);
}

}  // namespace

void AppendPartitionFolder(std::string_view name, const arrow::ArrayData& column, int64_t row,
                           std::string& out) {
  // Readers skip a folder whose name starts with one of these.
  AppendEscaped(name, name.starts_with('_') || name.starts_with('.'), out);
  out += '=';
  if (column.type->id() == arrow::Type::NA || column.IsNull(row)) {
    out += kNull;
  } else {
    std::string value;
    AppendText(column, row, value);
    AppendEscaped(value, value == kNull, out);
  }
  out += '/';
}

std::vector<std::pair<std::string, std::optional<std::string>>> PartitionsOf(
    std::string_view path) {
  std::vector<std::pair<std::string, std::optional<std::string>>> partitions;
  for (const std::string_view folder : absl::StrSplit(path.substr(0, path.rfind('/') + 1), '/')) {
    const size_t equals = folder.find('=');
    if (equals == std::string_view::npos || equals == 0) continue;
    const std::string_view value = folder.substr(equals + 1);
    partitions.emplace_back(Unescape(folder.substr(0, equals)),
                            value == kNull ? std::nullopt : std::optional(Unescape(value)));
  }
  return partitions;
}

}  // namespace weir
