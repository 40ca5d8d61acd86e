#pragma once

// Planchet's protocol, with Weir's additions. docs/ledger.md has the table.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/http/server.h"
#include "engine/ledger/access.h"
#include "engine/ledger/ledger.h"

namespace weir::ledger {

inline constexpr std::string_view kDefaultAddress = "127.0.0.1:5005";

struct Routes {
  // Thread-safe.
  http::Response Answer(const http::Request& request) const;

  // A request for a job goes to the ledger that has it, and a new job to the first.
  std::vector<Ledger*> ledgers;
  const Tokens& tokens;
  int64_t max_request = http::ServerOptions().max_body;
  bool only_for_workers = false;  // No request can create, clean or delete a job.
};

// Sets `tokens.is_required` and `server.is_guarded`, by the address and the tokens that there are.
void DecideGuard(Tokens& tokens, http::ServerOptions& server);

}  // namespace weir::ledger
