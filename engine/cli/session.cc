#include "engine/pipeline/session/session.h"

#include <csignal>
#include <memory>
#include <string>
#include <utility>

#include "engine/cli/pipeline_command.h"
#include "engine/cli/verb.h"
#include "engine/dataset/context.h"
#include "engine/pipeline/session/server.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

using pipeline::session::Control;
using pipeline::session::Session;

absl::StatusOr<std::unique_ptr<Session>> Start(absl::Span<const std::string> words) {
  PipelineCommand command;
  WEIR_RETURN_IF_ERROR(ParseFlags(words, command.Flags(/*runs_jobs=*/true)).status());
  command.environment.registration_required = command.options.registration_required;
  WEIR_ASSIGN_OR_RETURN(std::unique_ptr<Context> context, command.NewContext());
  return std::make_unique<Session>(std::move(context), std::move(command.environment));
}

absl::Status Run(absl::Span<const std::string> words) {
  WEIR_ASSIGN_OR_RETURN(const Control control, Control::Take());
  std::signal(SIGPIPE, SIG_IGN);  // The parent may have been reading standard error.
  absl::StatusOr<std::unique_ptr<Session>> session = Start(words);
  control.Greet(session.status());
  if (session.ok()) pipeline::session::Serve(control, *std::move(session));
  return absl::OkStatus();
}

std::string Help() {
  PipelineCommand command;
  return FlagHelp(command.Flags(/*runs_jobs=*/true));
}

}  // namespace

constinit const Verb kSession = {
    .name = "session",
    .arguments = "[flags]",
    .summary = "Runs pipelines for the Python package, which starts it.",
    .flag_help = Help,
    .run = Run,
};

}  // namespace weir::cli
