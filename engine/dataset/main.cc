#include "engine/dataset/main.h"

#include <cstdio>
#include <exception>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/cluster/executor_main.h"
#include "engine/driver/interrupt.h"
#include "engine/plan/flags.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr std::string_view kUsagePayload = "weir/usage";

absl::Status CallUserCode(const MainFunction& run, Context& context,
                          absl::Span<const std::string> args) {
  try {
    return run(context, args);
  } catch (const std::exception& error) {
    return absl::UnknownError(absl::StrCat("the driver's code threw: ", error.what()));
  } catch (...) {
    return absl::UnknownError("the driver's code threw something that is not a std::exception");
  }
}

absl::Status RunProgram(std::string_view name, const std::vector<std::string>& words,
                        const MainFunction& run, Options defaults) {
  const absl::StatusOr<CommandLine> command =
      ParseCommandLine(absl::MakeConstSpan(words).subspan(1), std::move(defaults));
  if (!command.ok()) return UsageError(command.status().message());
  if (command->help) {
    absl::PrintF("Usage: %s [flags] [--] ARGS\n\n%s", name, FlagHelp());
    return absl::OkStatus();
  }
  HandleInterrupts();
  WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<Context> context,
                        Context::Create(command->options, words));
  absl::Status status = CallUserCode(run, *context, command->args);
  status.Update(context->WriteReport(status));
  return status;
}

}  // namespace

int Main(int argc, char** argv, const MainFunction& run, Options defaults) {
  RunExecutorIfAsked();
  const std::vector<std::string> words(argv, argv + argc);
  const std::string name = words[0].substr(words[0].rfind('/') + 1);
  const absl::Status status = RunProgram(name, words, run, std::move(defaults));
  if (status.ok()) return 0;
  absl::FPrintF(stderr, "%s: %s\n", name, status.message());
  return status.GetPayload(kUsagePayload).has_value() ? 2 : 1;
}

absl::Status UsageError(std::string_view message) {
  absl::Status error = absl::InvalidArgumentError(message);
  error.SetPayload(kUsagePayload, absl::Cord());
  return error;
}

}  // namespace weir
