#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/cli/pipeline_command.h"
#include "engine/cli/printing.h"
#include "engine/cli/verb.h"
#include "engine/dataset/context.h"
#include "engine/formats/format.h"
#include "engine/io/file.h"
#include "engine/pipeline/run/run.h"
#include "engine/pipeline/serve/constants.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

struct Settings {
  PipelineCommand command;
  std::string format;
  int max_rows = 40;
};

std::vector<Flag> Flags(Settings& settings) {
  const auto set_format = [&settings](std::string_view name) {
    settings.format = name;
    return name == "table" ? absl::OkStatus() : FindFormat(name).status();
  };
  std::vector<Flag> flags = {
      {"format", "NAME", "table (a terminal's default), csv (a pipe's), jsonl or another format.",
       set_format, false},
      {"max-rows", "N", "The rows that a table shows. Default: 40.", SetCount(settings.max_rows)},
  };
  flags.append_range(settings.command.Flags(true));
  return flags;
}

// A file that a step wrote by itself is shown as it is, unless it plainly holds rows.
bool IsTable(const pipeline::Value& value, bool prefers_rows) {
  const auto* stored = std::get_if<pipeline::Stored>(&value);
  if (stored == nullptr) return !std::holds_alternative<pipeline::Object>(value);
  return pipeline::HoldsTable(*stored, prefers_rows);
}

absl::Status PrintObject(const pipeline::Value& value, const pipeline::Step& step,
                         const std::string& name) {
  WEIR_ASSIGN_OR_RETURN(const pipeline::Object object, pipeline::AsObject(value));
  const std::string& bytes = *object.bytes;
  // A product does not record its encoding, but every pickle starts with this byte.
  if (object.encoding == "pickle" || (step.kind == "python" && bytes.starts_with('\x80'))) {
    return absl::FailedPreconditionError(absl::StrCat(
        name, " is a Python object, and not a table; get it in Python, with get_output()"));
  }
  if (bytes.contains('\0') && isatty(STDOUT_FILENO) != 0) {
    return absl::FailedPreconditionError(
        absl::StrCat(name, " is neither a table nor text; send it to a file, with > FILE"));
  }
  std::signal(SIGPIPE, SIG_IGN);
  fwrite(bytes.data(), 1, bytes.size(), stdout);
  if (object.encoding == "json" && !bytes.ends_with('\n')) fputc('\n', stdout);
  const bool is_written = fflush(stdout) == 0 && ferror(stdout) == 0;
  if (is_written || errno == EPIPE) return absl::OkStatus();
  return FileError(errno, "write to", "standard output");
}

absl::Status Print(Context& context, const Settings& settings, pipeline::PortId port) {
  const PipelineCommand& command = settings.command;
  const auto run = pipeline::Run::Inspect(context, command.graph,
                                          {.state = command.state, .keeps_outputs = false});
  WEIR_ASSIGN_OR_RETURN(const pipeline::Value value, run->Output(port));
  const pipeline::Graph::Node& node = command.graph.nodes[port.step];
  const bool prefers_rows = node.logic->is_lazy() || !settings.format.empty();
  if (!IsTable(value, prefers_rows))
    return PrintObject(value, node.step, command.graph.NameOf(port));
  WEIR_ASSIGN_OR_RETURN(const Table table, pipeline::AsTable(context, value));
  return Annotate(PrintResults(settings.format, settings.max_rows,
                               [&](sql::ResultPrinter& printer) { return table.Print(printer); }),
                  absl::StrCat("step ", node.step.name));
}

absl::Status Show(absl::Span<const std::string> words) {
  Settings settings;
  PipelineCommand& command = settings.command;
  WEIR_RETURN_IF_ERROR(command.Load(words, Flags(settings)));
  if (command.args.size() != 1) return absl::InvalidArgumentError("give one step, or step.port");
  WEIR_ASSIGN_OR_RETURN(const pipeline::PortId port, command.graph.FindPort(command.args[0]));
  WEIR_ASSIGN_OR_RETURN(const auto context, command.NewContext());
  absl::Status status = Print(*context, settings, port);
  status.Update(context->WriteReport(status));
  return AsFailure(status);
}

std::string Help() {
  Settings settings;
  return FlagHelp(Flags(settings));
}

}  // namespace

constinit const Verb kShow = {
    .name = "show",
    .arguments = "[pipeline.yaml] STEP[.PORT] [flags]",
    .summary = "Prints a step's output. Computes what is out of date, and writes nothing.",
    .examples =
        "  weir show delays\n"
        "  weir show split.test --format jsonl\n",
    .flag_help = Help,
    .run = Show,
};

}  // namespace weir::cli
