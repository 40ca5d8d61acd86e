#include "engine/sql/statement.h"

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "arrow/record_batch.h"
#include "engine/dataset/context.h"
#include "engine/sql/explain.h"
#include "engine/sql/query.h"
#include "engine/sql/spool.h"
#include "serde/status.h"

namespace weir::sql {
namespace {

const Name& OneValue(const CopyOption& option) {
  if (option.values.size() != 1) {
    Fail(option.name.span, absl::StrCat(option.name.text, " takes one value"));
  }
  return option.values[0];
}

bool IsOn(const CopyOption& option) {
  if (option.values.empty()) return true;
  const std::string value = Lower(OneValue(option));
  if (value != "true" && value != "1" && value != "false" && value != "0") {
    Fail(option.values[0].span, absl::StrCat(option.name.text, " is true or false"));
  }
  return value == "true" || value == "1";
}

WriteRequest WriteRequestOf(const Statement& copy) {
  WriteRequest request = {.path = copy.path.text};
  bool folder = false;
  bool has_mode = false;
  for (const CopyOption& option : copy.options) {
    const std::string name = Lower(option.name);
    const auto set_mode = [&](WriteMode mode) {
      if (std::exchange(has_mode, true)) Fail(option.name.span, "this is a second mode");
      request.mode = mode;
    };
    if (name == "format") {
      request.format = Lower(OneValue(option));
    } else if (name == "partition_by") {
      if (option.values.empty()) Fail(option.name.span, "PARTITION_BY takes columns");
      for (const Name& column : option.values) request.partition_by.push_back(column.text);
      folder = true;
    } else if (name == "per_thread_output") {
      folder |= IsOn(option);
    } else if (name == "mode") {
      set_mode(OrFail(OneValue(option).span, ParseWriteMode(OneValue(option).text)));
    } else if (name == "append" || name == "overwrite") {
      if (name == "overwrite" && !IsOn(option)) {
        Unsupported(option.name.span, "OVERWRITE false",
                    "an output is replaced, unless you APPEND");
      }
      if (IsOn(option)) set_mode(name == "append" ? WriteMode::kAppend : WriteMode::kReplace);
    } else if (name == "overwrite_or_ignore") {
      Unsupported(option.name.span, "OVERWRITE_OR_IGNORE", "use MODE replace_partitions");
    } else {
      request.options[name] = option.values.empty() ? "true" : OneValue(option).text;
    }
  }
  if (folder && !request.path.ends_with('/')) request.path += '/';
  return request;
}

absl::Status Print(const Listing& listing, ResultPrinter& printer) {
  WEIR_RETURN_IF_ERROR(listing.status());
  WEIR_RETURN_IF_ERROR(printer.Begin((*listing)->schema(), (*listing)->num_rows(), true).status());
  WEIR_RETURN_IF_ERROR(printer.Add(**listing));
  return printer.End();
}

absl::Status RunStatement(Context& context, const Statement& statement, const TableNode& table,
                          const std::optional<WriteRequest>& output, ResultPrinter& printer) {
  if (statement.kind == Statement::Kind::kDescribe) return Print(Describe(*table.schema), printer);
  const auto write = [&] { return Write(context, table, *output).status(); };
  switch (statement.explain) {
    case Statement::Explain::kNo:
      return output.has_value() ? write() : Spool(context, table, printer);
    case Statement::Explain::kPlan:
      return Print(Explain(table, output.has_value() ? "Write " + output->path : "Result"),
                   printer);
    case Statement::Explain::kAnalyze: {
      int64_t rows = 0;
      Output count = internal::CountOutput(internal::Where::current(), table.node, &rows);
      count.sink.node->op.label = "Result";
      return Print(ExplainAnalyze(context, [&] { return output ? write() : context.Run({count}); }),
                   printer);
    }
  }
  std::unreachable();
}

}  // namespace

absl::StatusOr<WriteMode> ParseWriteMode(std::string_view text) {
  const std::string mode = absl::StrReplaceAll(absl::AsciiStrToLower(text), {{"_", "-"}});
  if (mode == "replace") return WriteMode::kReplace;
  if (mode == "append") return WriteMode::kAppend;
  if (mode == "replace-partitions") return WriteMode::kReplacePartitions;
  return absl::InvalidArgumentError("the mode is replace, append or replace_partitions");
}

absl::Status RunScript(Context& context, std::string text, ResultPrinter& printer,
                       const std::optional<WriteRequest>& output) {
  std::shared_ptr<const Script> script;
  std::vector<std::optional<WriteRequest>> outputs;
  WEIR_RETURN_IF_ERROR(Catch(text, [&] {
    script = Parse(text);
    if (script->statements.empty()) Fail({}, "the query is empty");
    for (const Statement& statement : script->statements) {
      outputs.emplace_back();
      if (statement.kind == Statement::Kind::kCopy) outputs.back() = WriteRequestOf(statement);
    }
    if (!output.has_value()) return;
    if (script->statements.back().kind != Statement::Kind::kQuery) {
      Fail({}, "--output takes the rows of a query, and not those of COPY or DESCRIBE");
    }
    outputs.back() = output;
  }));
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Statement& statement = script->statements[i];
    const bool describes = statement.kind == Statement::Kind::kDescribe;
    const absl::Status status = WithPlan(
        context, {QueryText{script, statement.query, {}, {}}},
        {.certain = describes, .is_written = outputs[i].has_value()}, [&](const TableNode& table) {
          return RunStatement(context, statement, table, outputs[i], printer);
        });
    if (status.ok()) continue;
    return outputs.size() == 1 ? status : Annotate(status, absl::StrCat("statement ", i + 1));
  }
  return absl::OkStatus();
}

}  // namespace weir::sql
