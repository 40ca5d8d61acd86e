#include "engine/pipeline/state/digest.h"

#include <random>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/pipeline/state/digest_avx2.h"

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace weir::pipeline {

Digest DigestOf(std::string_view bytes) {
  XXH128_canonical_t hash;
  char* const out = reinterpret_cast<char*>(hash.digest);
  if (__builtin_cpu_supports("avx2")) {
    internal::Hash128Avx2(bytes.data(), bytes.size(), out);
  } else {
    XXH128_canonicalFromHash(&hash, XXH3_128bits(bytes.data(), bytes.size()));
  }
  return absl::BytesToHexString({out, sizeof(hash.digest)});
}

Digest DigestOfAll(absl::Span<const std::string> texts) {
  std::string joined;
  for (const std::string& text : texts) absl::StrAppend(&joined, text.size(), ":", text);
  return DigestOf(joined);
}

std::string RandomId() {
  std::random_device random;
  return absl::StrFormat("%08x%08x", random(), random());
}

}  // namespace weir::pipeline
