#include "engine/ledger/ledger.h"

#include <semaphore.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/cli/ledger_status.h"
#include "engine/cli/verb.h"
#include "engine/http/server.h"
#include "engine/io/file.h"
#include "engine/ledger/routes.h"
#include "engine/plan/byte_size.h"
#include "engine/plan/flag_parser.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

struct Settings {
  ledger::LedgerOptions ledger;
  http::ServerOptions server = {.listen = std::string(ledger::kDefaultAddress)};
  std::string users_file;
  std::string master_token_file;
};

std::vector<Flag> Flags(Settings& settings) {
  const auto set_lease = [&settings](std::string_view text) {
    WEIR_ASSIGN_OR_RETURN(settings.ledger.lease_ms, ledger::ParseLease(text));
    return absl::OkStatus();
  };
  const auto set_max_request = [&settings](std::string_view text) {
    WEIR_ASSIGN_OR_RETURN(settings.server.max_body, ParseByteSize(text));
    return settings.server.max_body >= 1024 && settings.server.max_body <= (128 << 20)
               ? absl::OkStatus()
               : absl::InvalidArgumentError("it must be from 1KiB to 128MiB");
  };
  return {
      {"root", "DIR", "the folder that jobs' files lie in", SetText(settings.ledger.root)},
      {"state", "DIR", "the ledger's own folder (default: ROOT/.weir-ledger)",
       SetText(settings.ledger.state)},
      {"listen", "HOST:PORT", "default: 127.0.0.1:5005; any but loopback needs a token",
       SetText(settings.server.listen)},
      {"users", "FILE", "a line NAME TOKEN for each user, whose files lie in ROOT/NAME",
       SetText(settings.users_file)},
      {"master-token-file", "FILE", "holds the token that opens every job (or WEIR_MASTER_TOKEN)",
       SetText(settings.master_token_file)},
      {"tls-cert", "FILE", "serve HTTPS with this certificate, in PEM",
       SetText(settings.server.certificate)},
      {"tls-key", "FILE", "the certificate's key", SetText(settings.server.key)},
      {"lease", "SECONDS", "how long a batch is a worker's without a renewal (default: 300)",
       set_lease},
      {"attempts", "N", "how often a record is served before it fails (default: 3)",
       SetCount(settings.ledger.attempts)},
      {"max-request", "SIZE", "the largest body of a request (default: 16MiB)", set_max_request}};
}

std::string Help() {
  Settings unused;
  return absl::StrCat(FlagHelp(Flags(unused)), "\nOf `weir ledger status`:\n", LedgerStatusHelp());
}

absl::StatusOr<ledger::Tokens> ReadTokens(const Settings& settings) {
  ledger::Tokens tokens;
  if (!settings.master_token_file.empty()) {
    WEIR_ASSIGN_OR_RETURN(const std::string token, ReadFile(settings.master_token_file));
    WEIR_RETURN_IF_ERROR(Annotate(tokens.SetMaster(token), settings.master_token_file));
  }
  // Whoever comes from Planchet with its variable set must not find /purge open.
  for (const char* variable : {"WEIR_MASTER_TOKEN", "PLANCHET_MASTER_TOKEN"}) {
    const char* token = std::getenv(variable);
    if (!tokens.master.empty() || token == nullptr || *token == 0) continue;
    WEIR_RETURN_IF_ERROR(Annotate(tokens.SetMaster(token), variable));
  }
  if (!settings.users_file.empty()) WEIR_RETURN_IF_ERROR(tokens.ReadUsers(settings.users_file));
  return tokens;
}

absl::Status RunLedger(absl::Span<const std::string> words) {
  if (!words.empty() && words[0] == "status") return ShowLedgerStatus(words.subspan(1));
  Settings settings;
  WEIR_ASSIGN_OR_RETURN(const Arguments arguments, ParseFlags(words, Flags(settings)));
  if (!arguments.args.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("unexpected argument ", arguments.args[0]));
  }
  if (settings.ledger.root.empty()) {
    return absl::InvalidArgumentError("give --root, the folder that jobs may read and write");
  }
  WEIR_ASSIGN_OR_RETURN(ledger::Tokens tokens, ReadTokens(settings));
  ledger::DecideGuard(tokens, settings.server);
  settings.ledger.secrets = {settings.users_file, settings.master_token_file, settings.server.key,
                             settings.server.certificate};
  for (const auto& [name, token] : tokens.users) settings.ledger.users.push_back(name);

  // Libraries may have threads already, which would not inherit a mask, so a handler passes the
  // signal on. A second one ends the process at once.
  static sem_t stop;
  sem_init(&stop, 0, 0);
  struct sigaction action{};
  action.sa_handler = [](int) { sem_post(&stop); };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);

  WEIR_ASSIGN_OR_RETURN(const auto books, ledger::Ledger::Open(settings.ledger));
  const ledger::Routes routes = {{books.get()}, tokens, settings.server.max_body};
  WEIR_ASSIGN_OR_RETURN(const auto server,
                        http::Server::Start(settings.server, [&](const http::Request& request) {
                          return routes.Answer(request);
                        }));
  if (!http::IsLoopback(settings.server.listen) && settings.server.certificate.empty()) {
    std::cerr << "warning: tokens and records cross the network unencrypted; give --tls-cert and "
                 "--tls-key\n";
  }
  std::cout << "Listening on " << server->url() << "\n" << std::flush;
  while (sem_wait(&stop) != 0) {
  }
  return absl::OkStatus();
}

}  // namespace

constinit const Verb kLedger = {
    .name = "ledger",
    .arguments = "--root DIR [flags] | status [JOB] [flags]",
    .summary = "Serves batches of records to outside workers, and writes their results.",
    .examples =
        "  weir ledger --root data\n"
        "  weir ledger --root data --listen 0.0.0.0:5005 --users users.txt\n"
        "  weir ledger status\n",
    .flag_help = Help,
    .run = RunLedger,
    .first_words = "status",
};

}  // namespace weir::cli
