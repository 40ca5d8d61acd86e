#include "engine/rpc/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/types/span.h"

namespace weir {
namespace {

std::string Hex(absl::Span<const unsigned char> bytes) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

void InitializeOpenSsl() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }

std::string RandomId() {
  InitializeOpenSsl();
  std::array<unsigned char, 16> bytes = {};
  CHECK(RAND_bytes(bytes.data(), bytes.size()) == 1);
  return Hex(bytes);
}

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  InitializeOpenSsl();
  CHECK(EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

void Sha256::Add(std::string_view bytes) {
  CHECK(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
}

std::string Sha256::Finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest = {};
  CHECK(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) == 1);
  return Hex(digest);
}

}  // namespace weir
