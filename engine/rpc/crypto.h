#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace weir {

// Call before any use of OpenSSL, gRPC's included. It keeps OpenSSL from freeing its state at
// exit, while gRPC's threads may still use it.
void InitializeOpenSsl();

// 128 bits that nobody can guess, in hex.
std::string RandomId();

class Sha256 {
 public:
  Sha256();

  void Add(std::string_view bytes);
  // In lower-case hex. Call it once.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace weir
