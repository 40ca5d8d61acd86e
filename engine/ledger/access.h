#pragma once

// Who a request comes from, and which jobs are theirs.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace weir::ledger {

struct Caller {
  static Caller Master() { return {.is_master = true}; }

  // Of a job with this owner and this digest of its token, either of which may be empty.
  bool MayOpen(std::string_view job, std::string_view owner, std::string_view token_digest) const;
  bool MayCreate() const { return is_master || !user.empty() || is_admitted; }

  bool is_master = false;
  std::string user;
  bool is_admitted = false;  // The server lets in those who have no token.
  std::string job_token;     // One that is neither a user's nor the master's.
};

absl::Status NeedsToken();

// What is stored in place of a job's token.
std::string TokenDigest(std::string_view job, std::string_view token);

struct Tokens {
  // Each fails without quoting a token. The file has a line "NAME TOKEN" for each user.
  absl::Status ReadUsers(const std::string& path);
  absl::Status SetMaster(std::string_view token);

  Caller Identify(const std::vector<std::string>& given) const;

  std::string master;
  std::map<std::string, std::string> users;  // By name.
  bool is_required = false;                  // Nothing but /health answers without one.
};

}  // namespace weir::ledger
