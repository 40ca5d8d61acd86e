#include "serde/json.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <ostream>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "serde/column.h"
#include "serde/description.h"
#include "serde/reader.h"

namespace weir::serde {
namespace {

using internal::Column;

// Returns the size of the well-formed UTF-8 character of several bytes that starts `text`, or 0.
size_t MultibyteSize(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t size = std::countl_one(lead);
  if (size < 2 || size > 4 || size > text.size()) return 0;
  uint32_t code = lead & (0x7f >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr std::array<uint32_t, 3> kLeast = {0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLeast[size - 2] && code <= 0x10ffff && !surrogate ? size : 0;
}

void PrintString(std::string_view text, std::ostream& out) {
  out << '"';
  while (!text.empty()) {
    const auto byte = static_cast<uint8_t>(text[0]);
    const size_t size = std::max<size_t>(MultibyteSize(text), 1);
    if (byte == '"' || byte == '\\') {
      out << '\\' << text[0];
    } else if (byte == '\n' || byte == '\t') {
      out << (byte == '\n' ? "\\n" : "\\t");
    } else if (size == 1 && (byte < 0x20 || byte >= 0x7f)) {
      out << absl::StreamFormat("\\u%04x", byte);
    } else {
      out << text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  out << '"';
}

// Does not depend on the stream's locale or flags, and gives a float its shortest exact digits.
template <class Number>
void PrintNumber(Number value, std::ostream& out) {
  if (std::isnan(value)) {
    out << "\"NaN\"";
  } else if (std::isinf(value)) {
    out << (value > 0 ? "\"Infinity\"" : "\"-Infinity\"");
  } else {
    std::array<char, 32> digits;
    out << std::string_view(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }
}

void PrintScalar(Kind kind, uint64_t bits, std::ostream& out) {
  if (kind == Kind::kBool) {
    out << (bits != 0 ? "true" : "false");
  } else if (kind == Kind::kFloat) {
    PrintNumber(std::bit_cast<float>(static_cast<uint32_t>(bits)), out);
  } else if (kind == Kind::kDouble) {
    PrintNumber(std::bit_cast<double>(bits), out);
  } else if (IsSigned(kind)) {
    PrintNumber(static_cast<int64_t>(bits), out);
  } else {
    PrintNumber(bits, out);
  }
}

// Each method prints the next value of a column.
class Printer {
 public:
  explicit Printer(std::ostream& out) : out_(out) {}

  void Value(const TypeDescriptor& type, Column& column) {
    if (type.kind <= Kind::kDouble) return PrintScalar(type.kind, column.NextNumber(), out_);
    switch (type.kind) {
      case Kind::kString:
        return PrintString(column.NextString(), out_);
      case Kind::kBytes:
      case Kind::kWords:
        return PrintString(absl::Base64Escape(column.NextString()), out_);
      case Kind::kStruct:
        return Sequence("{}", type.fields.size(), [&](size_t i) {
          PrintString(type.fields[i].name, out_);
          out_ << ':';
          Field(type, column, i);
        });
      case Kind::kTuple:
        return Sequence("[]", type.fields.size(), [&](size_t i) { Field(type, column, i); });
      case Kind::kArray:
      case Kind::kList:
      case Kind::kMap:
        return Elements(type, column);
      case Kind::kOptional:
        if (column.NextNumber() != 0) return Field(type, column, 0);
        out_ << "null";
        return;
      case Kind::kVariant:
        return Field(type, column, column.NextNumber());
      default:
        return Field(type, column, 0);
    }
  }

 private:
  void Field(const TypeDescriptor& type, Column& column, size_t index) {
    Value(*type.fields[index].type, column.fields[index]);
  }

  void Elements(const TypeDescriptor& type, Column& column) {
    const size_t count = type.kind == Kind::kArray ? type.length : column.NextNumber();
    if (type.kind != Kind::kMap || type.element().element().kind != Kind::kString) {
      return Sequence("[]", count, [&](size_t) { Field(type, column, 0); });
    }
    Sequence("{}", count, [&](size_t) {
      Field(type.element(), column.fields[0], 0);
      out_ << ':';
      Field(type.element(), column.fields[0], 1);
    });
  }

  template <class PrintItem>
  void Sequence(std::string_view brackets, size_t count, PrintItem print_item) {
    out_ << brackets[0];
    for (size_t i = 0; i < count && out_.good(); ++i) {
      if (i > 0) out_ << ',';
      print_item(i);
    }
    out_ << brackets[1];
  }

  std::ostream& out_;
};

void PrintRecords(const Block& block, std::ostream& out) {
  const internal::StoredType stored(block.description);
  const TypeDescriptor& type = stored.root();

  internal::Reader check(block.bytes, block.header_size);
  for (size_t done = 0; done < block.rows; done += kGroupRows) {
    SkipGroup(type, std::min(kGroupRows, block.rows - done), check);
  }
  check.Finish();

  internal::Reader in(block.bytes, block.header_size);
  for (size_t done = 0; done < block.rows && out.good(); done += kGroupRows) {
    const size_t rows = std::min(kGroupRows, block.rows - done);
    Column column;
    ReadGroup(type, rows, in, column);
    for (size_t i = 0; i < rows; ++i) {
      Printer(out).Value(type, column);
      out << '\n';
    }
  }
}

}  // namespace

absl::Status WriteJsonLines(const Block& block, std::ostream& out) {
  if (block.description.empty()) {
    return absl::FailedPreconditionError(
        "a block of the registered codec cannot be read without its C++ type; write it with the "
        "reflective codec, or to a record file");
  }
  try {
    PrintRecords(block, out);
  } catch (const internal::DamagedBlock& damage) {
    return absl::DataLossError(absl::StrCat("cannot read a block: ", damage.what()));
  }
  return out.flush() ? absl::OkStatus() : absl::UnavailableError("cannot write the records");
}

}  // namespace weir::serde
