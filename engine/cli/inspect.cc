#include <csignal>
#include <iostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/cli/verb.h"
#include "engine/io/input.h"
#include "engine/plan/flags.h"
#include "serde/record_file.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

absl::Status Inspect(absl::Span<const std::string> words) {
  WEIR_ASSIGN_OR_RETURN(const Arguments arguments, ParseFlags(words, {}));
  if (arguments.args.empty()) return absl::InvalidArgumentError("give a record file or a folder");
  // End quietly under `| head`, even if the parent ignores the signal.
  std::signal(SIGPIPE, SIG_DFL);
  std::ios::sync_with_stdio(false);
  for (const std::string& pattern : arguments.args) {
    WEIR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, ListInput(pattern));
    for (const InputFile& file : files) {
      WEIR_RETURN_IF_ERROR(serde::InspectRecordFile(file.path, std::cout));
    }
  }
  return absl::OkStatus();
}

}  // namespace

constinit const Verb kInspect = {
    .name = "inspect",
    .arguments = "FILE|FOLDER...",
    .summary = "Prints the records of record files as JSON Lines.",
    .examples = "  weir inspect out/sales | head\n",
    .flag_help = nullptr,
    .run = Inspect,
};

}  // namespace weir::cli
