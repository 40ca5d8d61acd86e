#include <semaphore.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/cli/pipeline_command.h"
#include "engine/cli/verb.h"
#include "engine/dataset/context.h"
#include "engine/http/policy.h"
#include "engine/io/file.h"
#include "engine/pipeline/serve/endpoint.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

struct Settings {
  PipelineCommand command;
  http::ServerOptions server = {.listen = "127.0.0.1:8080"};
  std::string token_file;
  bool allow_stale = false;
};

std::vector<Flag> Flags(Settings& settings) {
  const auto set_size = [&settings](std::string_view text) {
    WEIR_ASSIGN_OR_RETURN(const int64_t size, ParseByteSize(text));
    if (size < 1024 || size > int64_t{1} << 30) {
      return absl::InvalidArgumentError("expected 1KiB to 1GiB");
    }
    settings.server.max_body = size;
    return absl::OkStatus();
  };
  std::vector<Flag> flags = {
      {"listen", "HOST:PORT", "Default: 127.0.0.1:8080. Beyond loopback it needs a token.",
       SetText(settings.server.listen), false},
      {"token-file", "PATH", "Holds the token that requests must bear. Or set WEIR_TOKEN.",
       SetText(settings.token_file)},
      {"tls-cert", "PATH", "With --tls-key, a PEM certificate that turns HTTPS on.",
       SetText(settings.server.certificate)},
      {"tls-key", "PATH", "The certificate's private key.", SetText(settings.server.key)},
      {"max-request-size", "SIZE", "Of a request's body. Default: 16MiB.", set_size},
      {"allow-stale", "", "Loads products even if they are out of date, or their inputs are gone.",
       SetSwitch(settings.allow_stale)},
  };
  flags.append_range(settings.command.Flags(/*runs_jobs=*/false));
  for (Flag& flag : JobFlags(settings.command.options)) {
    if (flag.name == "slots" || flag.name == "memory" || flag.name == "max-result-size" ||
        flag.name == "registration-required") {
      flags.push_back(std::move(flag));
    }
  }
  return flags;
}

// Empty if there is none.
absl::StatusOr<std::string> ReadToken(const std::string& file) {
  if (file.empty()) {
    const char* variable = std::getenv("WEIR_TOKEN");
    return std::string(absl::StripAsciiWhitespace(variable == nullptr ? "" : variable));
  }
  WEIR_ASSIGN_OR_RETURN(std::string token, ReadFile(file));
  absl::StripAsciiWhitespace(&token);
  if (!token.empty() && !token.contains('\n')) return token;
  return absl::InvalidArgumentError(
      absl::StrCat("--token-file: ", file, " must hold a token, on one line"));
}

// The first SIGINT or SIGTERM lets the requests under way finish, and a second ends the process.
class StopSignal {
 public:
  StopSignal() {
    sem_init(&raised_, 0, 0);
    struct sigaction action = {};
    action.sa_handler = [](int) { sem_post(&raised_); };
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  }

  void Wait() const {
    while (sem_wait(&raised_) != 0) {
    }
  }

 private:
  static inline sem_t raised_;
};

absl::Status Listen(Settings& settings, const std::string& token) {
  PipelineCommand& command = settings.command;
  command.options.in_process = command.options.in_memory = true;
  WEIR_ASSIGN_OR_RETURN(const auto context, command.NewContext());
  WEIR_ASSIGN_OR_RETURN(const auto endpoint,
                        pipeline::Endpoint::Start(*context, command.graph,
                                                  {.state = command.state,
                                                   .allow_stale = settings.allow_stale,
                                                   .token = token,
                                                   .max_body = settings.server.max_body}));
  if (const std::vector<std::string> loaded = endpoint->LoadedNames(); !loaded.empty()) {
    std::fprintf(stderr, "weir: loaded once: %s\n", absl::StrJoin(loaded, ", ").c_str());
  }
  const StopSignal stop;
  WEIR_ASSIGN_OR_RETURN(const auto server,
                        http::Server::Start(settings.server, [&](const http::Request& request) {
                          http::Response response = endpoint->Answer(request);
                          if (response.status >= 500)
                            std::fprintf(stderr, "weir: %s\n", response.body.c_str());
                          return response;
                        }));
  std::printf("weir serve listening on %s\n", server->url().c_str());
  std::fflush(stdout);
  stop.Wait();
  return absl::OkStatus();
}

absl::Status Serve(absl::Span<const std::string> words) {
  Settings settings;
  WEIR_RETURN_IF_ERROR(settings.command.Load(words, Flags(settings)));
  if (!settings.command.args.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("unexpected word ", settings.command.args[0],
                     "; the pipeline's `serve` block names the steps to serve"));
  }
  WEIR_ASSIGN_OR_RETURN(const std::string token, ReadToken(settings.token_file));
  settings.server.is_guarded = !token.empty();
  // Before the loading, which may be long.
  if (const auto address = http::CheckOptions(settings.server); !address.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(address.status().message(), " (see --listen, --token-file and --tls-cert)"));
  }
  return AsFailure(Listen(settings, token));
}

std::string Help() {
  Settings settings;
  return FlagHelp(Flags(settings));
}

}  // namespace

constinit const Verb kServe = {
    .name = "serve",
    .arguments = "[PIPELINE] [flags]",
    .summary = "Answers HTTP requests by running a pipeline in memory.",
    .examples =
        "  weir serve\n"
        "  weir serve pipeline.yaml --listen 0.0.0.0:8080 --token-file token.txt\n",
    .flag_help = Help,
    .run = Serve,
};

}  // namespace weir::cli
