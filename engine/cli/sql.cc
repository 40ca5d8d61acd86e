#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "engine/cli/printing.h"
#include "engine/cli/verb.h"
#include "engine/dataset/context.h"
#include "engine/driver/interrupt.h"
#include "engine/formats/format.h"
#include "engine/io/file.h"
#include "engine/plan/flags.h"
#include "engine/sql/statement.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

struct Settings {
  Options options;
  std::string file;
  std::string format;
  int max_rows = 40;
  WriteRequest output;
  bool has_mode = false;
};

std::vector<Flag> Flags(Settings& settings) {
  const auto set_mode = [&settings](std::string_view text) {
    settings.has_mode = true;
    WEIR_ASSIGN_OR_RETURN(settings.output.mode, sql::ParseWriteMode(text));
    return absl::OkStatus();
  };
  std::vector<Flag> flags = {
      {"file", "PATH", "Reads the query from a file. A query of - is read from standard input.",
       SetText(settings.file), false},
      {"output", "PATH", "Writes the result to a file, or to a folder of parts if it ends in /.",
       SetText(settings.output.path), false},
      {"mode", "MODE", "Of --output: replace (the default), append or replace_partitions.",
       set_mode, false},
      {"partition-by", "COLUMN,...", "Gives --output a folder for each value of these columns.",
       SetList(settings.output.partition_by), false},
      {"format", "NAME", "table (a terminal's default), csv (a pipe's), jsonl or another format.",
       SetText(settings.format), false},
      {"max-rows", "N", "The rows that a table shows. Default: 40.", SetCount(settings.max_rows)},
  };
  flags.append_range(JobFlags(settings.options));
  return flags;
}

absl::Status CheckSettings(const Settings& settings) {
  const bool writes = !settings.output.path.empty();
  if (!writes && (settings.has_mode || !settings.output.partition_by.empty())) {
    return absl::InvalidArgumentError("--mode and --partition-by need --output");
  }
  if (!settings.format.empty() && (writes || settings.format != "table")) {
    const absl::Status known = FindFormat(settings.format).status();
    if (!known.ok()) return absl::InvalidArgumentError(absl::StrCat("--format: ", known.message()));
  }
  return CheckOptions(settings.options);
}

absl::StatusOr<std::string> QueryText(const Settings& settings,
                                      const std::vector<std::string>& args) {
  if (args.size() != (settings.file.empty() ? 1 : 0)) {
    return absl::InvalidArgumentError("give one query, in quotes, or --file");
  }
  if (!args.empty() && args[0] != "-") return args[0];
  const std::string path = args.empty() ? settings.file : "/dev/stdin";
  const std::unique_ptr<FILE, int (*)(FILE*)> file(args.empty() ? fopen(path.c_str(), "re") : stdin,
                                                   fclose);
  if (file == nullptr) return FileError(errno, "open", path);
  std::string text;
  char buffer[1 << 16];
  while (const size_t size = fread(buffer, 1, sizeof(buffer), file.get()))
    text.append(buffer, size);
  if (ferror(file.get()) != 0) return FileError(errno, "read", path);
  return text;
}

absl::Status Run(Settings settings, std::string text) {
  std::optional<WriteRequest> output;
  if (!settings.output.path.empty()) {
    output = settings.output;
    output->format = settings.format;
    if (!output->partition_by.empty() && !output->path.ends_with('/')) output->path += '/';
  }
  // The operators are Weir's own, so there is no user's code to keep in another process.
  settings.options.in_process = settings.options.workers.empty();
  HandleInterrupts();
  WEIR_ASSIGN_OR_RETURN(const auto context, Context::Create(settings.options, {"weir"}));
  absl::Status status =
      PrintResults(output.has_value() ? "" : settings.format, settings.max_rows,
                   [&](sql::ResultPrinter& printer) {
                     return sql::RunScript(*context, std::move(text), printer, output);
                   });
  status.Update(context->WriteReport(status));
  return status;
}

absl::Status Sql(absl::Span<const std::string> words) {
  std::vector<std::string> spaced(words.begin(), words.end());
  for (std::string& word : spaced) {
    // A query may begin with a comment, and is then no flag.
    if (word.starts_with("--") && word.contains('\n')) word.insert(0, " ");
  }
  Settings settings;
  WEIR_ASSIGN_OR_RETURN(const Arguments arguments, ParseFlags(spaced, Flags(settings)));
  WEIR_RETURN_IF_ERROR(CheckSettings(settings));
  WEIR_ASSIGN_OR_RETURN(std::string text, QueryText(settings, arguments.args));
  const absl::Status status = Run(std::move(settings), std::move(text));
  // A fault in the query is not wrong usage.
  return absl::IsInvalidArgument(status) ? absl::FailedPreconditionError(status.message()) : status;
}

std::string Help() {
  Settings settings;
  return FlagHelp(Flags(settings));
}

}  // namespace

constinit const Verb kSql = {
    .name = "sql",
    .arguments = "QUERY [flags]",
    .summary = "Runs SQL over files: SELECT * FROM 'sales/*.parquet'.",
    .examples =
        "  weir sql \"SELECT store, sum(cents) FROM 'sales/*.parquet' GROUP BY store\"\n"
        "  weir sql \"FROM 'sales.csv'\" --output sales/ --partition-by year --format parquet\n"
        "  weir sql --file report.sql --workers a:7077,b:7077\n",
    .flag_help = Help,
    .run = Sql,
};

}  // namespace weir::cli
