#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/http/server.h"
#include "serde/codec.h"

namespace weir::http {
namespace {

std::array<unsigned char, SHA256_DIGEST_LENGTH> Digest(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

}  // namespace

std::optional<std::string_view> Request::BearerToken() const {
  constexpr std::string_view kScheme = "Bearer ";
  const auto found = headers.find("authorization");
  if (found == headers.end() || !absl::StartsWithIgnoreCase(found->second, kScheme)) {
    return std::nullopt;
  }
  return absl::StripAsciiWhitespace(std::string_view(found->second).substr(kScheme.size()));
}

Response Error(int status, std::string_view message) {
  const std::string text(message);
  return {.status = status,
          .body = absl::StrCat("{\"detail\":", serde::ToJson(serde::Describe<std::string>(), &text),
                               "}")};
}

// Digests hide the secret's length too.
bool IsSameSecret(std::string_view given, std::string_view expected) {
  return CRYPTO_memcmp(Digest(given).data(), Digest(expected).data(), SHA256_DIGEST_LENGTH) == 0;
}

}  // namespace weir::http
