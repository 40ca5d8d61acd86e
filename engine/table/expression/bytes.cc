// Digests, and bytes as text.

#include <openssl/evp.h>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "arrow/util/utf8.h"
#include "engine/table/expression/function_table.h"
#include "engine/table/expression/repeats.h"

namespace weir::scalar {
namespace {

void AppendHex(TextWriter& out, Text bytes, Text digits) {
  char* to = out.Reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) {
    *to++ = digits[byte >> 4];
    *to++ = digits[byte & 15];
  }
  out.Commit(to);
}

Data Digest(const Frame& frame, const char* algorithm) {
  const std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> method(
      EVP_MD_fetch(nullptr, algorithm, nullptr), EVP_MD_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  return MapValues(frame, [&](TextWriter& out, Text bytes) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    if (method == nullptr || context == nullptr ||
        EVP_DigestInit_ex2(context.get(), method.get(), nullptr) != 1 ||
        EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) != 1 ||
        EVP_DigestFinal_ex(context.get(), digest, &size) != 1) {
      Fail("this machine's OpenSSL does not offer ", algorithm);
    }
    AppendHex(out, {reinterpret_cast<char*>(digest), size}, "0123456789abcdef");
  });
}

// For VARCHAR and for BLOB.
void AddOnBytes(FunctionTable& table, Text names, const Kernel& kernel) {
  table.Add(names, Signature{{arrow::utf8()}, arrow::utf8()}, kernel);
  table.Add(names, Signature{{arrow::binary()}, arrow::utf8()}, kernel);
}

}  // namespace

void AddBytes(FunctionTable& table) {
  for (const char* name : {"md5", "sha1", "sha256"}) {
    AddOnBytes(table, name,
               SkipRepeats([name](const Frame& frame) { return Digest(frame, name); }));
  }
  AddOnBytes(table, "hex to_hex", PerValue([](TextWriter& out, Text bytes) {
               AppendHex(out, bytes, "0123456789ABCDEF");
             }));
  table.Add("hex to_hex", [](TextWriter& out, int64_t value) {
    out.Append(absl::AsciiStrToUpper(absl::StrCat(absl::Hex(value))));
  });
  AddOnBytes(table, "base64 to_base64",
             PerValue([](TextWriter& out, Text bytes) { out.Append(absl::Base64Escape(bytes)); }));

  const Signature to_blob{{arrow::utf8()}, arrow::binary()};
  table.Add("encode", to_blob, PerValue([](Text text) { return text; }));
  table.AddFallible("decode", [](Blob blob) {
    arrow::util::InitializeUTF8();
    if (!arrow::util::ValidateUTF8(blob.bytes)) {
      Fail(Quote(absl::CHexEscape(blob.bytes)), " is not UTF-8; CAST it to VARCHAR to escape it");
    }
    return blob.bytes;
  });
  const auto from_base64 = [](TextWriter& out, Text text) {
    std::string bytes;
    if (!absl::Base64Unescape(text, &bytes)) Fail(Quote(text), " is not Base64");
    out.Append(bytes);
  };
  table.Add("from_base64", to_blob, PerValue(from_base64)).may_fail = true;
  const auto from_hex = [](TextWriter& out, Text text) {
    std::string bytes;
    if (!absl::HexStringToBytes(absl::StrCat(text.size() % 2 == 0 ? "" : "0", text), &bytes)) {
      Fail(Quote(text), " is not hexadecimal");
    }
    out.Append(bytes);
  };
  table.Add("unhex from_hex", to_blob, PerValue(from_hex)).may_fail = true;
}

}  // namespace weir::scalar
