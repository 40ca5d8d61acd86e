#include "engine/ledger/access.h"

#include <openssl/sha.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engine/http/server.h"
#include "engine/io/file.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

absl::Status CheckToken(std::string_view token) {
  constexpr size_t kLeastSize = 16;
  if (token.size() >= kLeastSize && std::ranges::all_of(token, absl::ascii_isgraph)) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      "a token must have at least 16 printable ASCII characters and no spaces; make one with "
      "`openssl rand -hex 16`");
}

// It is also the name of the user's folder.
bool IsUserName(std::string_view name) {
  return absl::ascii_isalnum(name[0]) && std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || std::string_view("._-@").contains(c);
         });
}

}  // namespace

bool Caller::MayOpen(std::string_view job, std::string_view owner,
                     std::string_view token_digest) const {
  if (is_master || (!owner.empty() && owner == user)) return true;
  if (token_digest.empty()) return owner.empty() && is_admitted;
  return http::IsSameSecret(TokenDigest(job, job_token), token_digest);
}

absl::Status NeedsToken() {
  return absl::PermissionDeniedError(
      "this server needs a token that it knows; send the header Authorization: Bearer TOKEN");
}

std::string TokenDigest(std::string_view job, std::string_view token) {
  if (token.empty()) return "";
  const std::string salted = absl::StrCat(job, "\n", token);
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(salted.data()), salted.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

absl::Status Tokens::ReadUsers(const std::string& path) {
  WEIR_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  int number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    const std::string place = absl::StrCat(path, ":", ++number);
    const std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    if (words.empty() || words[0].starts_with('#')) continue;
    if (words.size() != 2 || !IsUserName(words[0])) {
      return absl::FailedPreconditionError(
          place + ": write NAME TOKEN, with only letters, digits and ._-@ in the name");
    }
    WEIR_RETURN_IF_ERROR(Annotate(CheckToken(words[1]), place));
    const Caller holder = Identify({words[1]});
    if (holder.is_master || !holder.user.empty() || !users.emplace(words[0], words[1]).second) {
      return absl::FailedPreconditionError(
          place + ": this name or token is taken; give each user their own");
    }
  }
  if (users.empty()) {
    return absl::FailedPreconditionError(path + " names no user; write a line NAME TOKEN for each");
  }
  return absl::OkStatus();
}

absl::Status Tokens::SetMaster(std::string_view token) {
  master = absl::StripAsciiWhitespace(token);
  return CheckToken(master);
}

Caller Tokens::Identify(const std::vector<std::string>& given) const {
  Caller caller = {.is_admitted = !is_required};
  for (const std::string& token : given) {
    bool is_known = !master.empty() && http::IsSameSecret(token, master);
    caller.is_master |= is_known;
    for (const auto& [name, users_token] : users) {
      if (!http::IsSameSecret(token, users_token)) continue;
      caller.user = name;
      is_known = true;
    }
    if (!is_known) caller.job_token = token;
  }
  return caller;
}

}  // namespace weir::ledger
