#include "engine/rpc/credentials.h"

#include <iostream>
#include <string>

#include "absl/status/status.h"
#include "engine/cli/verb.h"
#include "engine/plan/flags.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

absl::Status MakeCredentials(absl::Span<const std::string> words) {
  WEIR_ASSIGN_OR_RETURN(const Arguments arguments, ParseFlags(words, {}));
  if (arguments.args.size() != 1 || arguments.args.front().empty()) {
    return absl::InvalidArgumentError("give one folder");
  }
  const std::string& folder = arguments.args.front();
  WEIR_RETURN_IF_ERROR(CreateCredentials(folder));
  std::cout << "Made credentials in " << folder
            << ". Give a copy to each driver and worker, as --credentials.\n";
  return absl::OkStatus();
}

}  // namespace

constinit const Verb kCredentials = {
    .name = "credentials",
    .arguments = "DIR",
    .summary = "Makes the certificates that a cluster's drivers and workers share.",
    .examples =
        "  weir credentials secrets\n"
        "  weir-worker --listen 0.0.0.0:7077 --credentials secrets\n",
    .flag_help = nullptr,
    .run = MakeCredentials,
};

}  // namespace weir::cli
