#include "engine/sql/syntax/secrets.h"

#include <map>
#include <mutex>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_replace.h"

namespace weir::sql {
namespace {

std::mutex mu;

std::map<std::string, std::string>& Stars() {
  static absl::NoDestructor<std::map<std::string, std::string>> stars;
  return *stars;
}

}  // namespace

void NoteSecret(std::string_view text) {
  constexpr size_t kLeastBytes = 6;
  if (text.size() < kLeastBytes) return;
  const std::scoped_lock lock(mu);
  for (const std::string& spelt : {std::string(text), absl::StrReplaceAll(text, {{"'", "''"}})}) {
    Stars().try_emplace(spelt, spelt.size(), '*');
  }
}

std::string Conceal(std::string_view text) {
  const std::scoped_lock lock(mu);
  return absl::StrReplaceAll(text, Stars());
}

}  // namespace weir::sql
