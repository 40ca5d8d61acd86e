#include "engine/sql/table.h"

#include <functional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "engine/sql/bind/sources.h"
#include "engine/sql/query.h"
#include "engine/sql/spool.h"
#include "engine/table/operators.h"

namespace weir {
namespace {

// For a plan that others build on, which cannot be made again.
constexpr sql::Typing kFixed = {.certain = true, .keeps_null_type = true};

std::shared_ptr<const sql::Definition> Define(decltype(sql::Definition::value) value) {
  return std::make_shared<const sql::Definition>(std::move(value));
}

template <typename Result>
absl::StatusOr<Result> Act(Context& context, const sql::Definition& table, sql::Typing typing,
                           absl::FunctionRef<absl::StatusOr<Result>(const TableNode&)> action) {
  Result result{};
  WEIR_RETURN_IF_ERROR(sql::WithPlan(context, table, typing, [&](const TableNode& node) {
    WEIR_ASSIGN_OR_RETURN(result, action(node));
    return absl::OkStatus();
  }));
  return result;
}

}  // namespace

Table::Table(Context& context, std::shared_ptr<const sql::Definition> definition)
    : context_(&context), definition_(std::move(definition)) {}

Table::Table(Context& context, absl::StatusOr<TableNode> node)
    : Table(context, node.ok() ? Define(*std::move(node)) : Define(node.status())) {}

absl::StatusOr<std::shared_ptr<arrow::Schema>> Table::Schema() const {
  return Act<SchemaRef>(*context_, *definition_, {.certain = true},
                        [](const TableNode& table) { return table.schema; });
}

absl::StatusOr<std::shared_ptr<arrow::Table>> Table::Collect() const {
  return Act<std::shared_ptr<arrow::Table>>(
      *context_, *definition_, {},
      [&](const TableNode& table) { return weir::Collect(*context_, table); });
}

absl::StatusOr<int64_t> Table::Count() const {
  const Table count = Sql(*context_, "SELECT 1 FROM counted", {{"counted", *this}});
  return Act<int64_t>(
      *context_, *count.definition_, {}, [&](const TableNode& table) -> absl::StatusOr<int64_t> {
        int64_t rows = 0;
        WEIR_RETURN_IF_ERROR(
            context_->Run({internal::CountOutput(internal::Where::current(), table.node, &rows)}));
        return rows;
      });
}

absl::StatusOr<int64_t> Table::Write(std::string path) const {
  return Write(WriteRequest{.path = std::move(path)});
}

absl::StatusOr<int64_t> Table::Write(const WriteRequest& request, SchemaRef* written) const {
  return Act<int64_t>(*context_, *definition_, {.is_written = true}, [&](const TableNode& table) {
    if (written != nullptr) *written = table.schema;
    return weir::Write(*context_, table, request);
  });
}

Table Table::Cache(CacheLevel level) const {
  absl::StatusOr<TableNode> table = Plan();
  if (table.ok()) internal::SetCacheLevel(*context_, *table->node, level);
  return {*context_, std::move(table)};
}

NodeRef Table::RecordsNode(internal::Where where, RecordType type, FactoryId factory) const {
  const absl::StatusOr<NodeRef> records = Act<NodeRef>(
      *context_, *definition_, kFixed,
      [&](const TableNode& table) { return sql::ToRecords(where, table, type, factory); });
  if (records.ok()) return *records;
  internal::NodeBuilder failed("ToDataset", where, factory, type);
  failed.node().error = Annotate(records.status(), failed.node().op.label);
  return failed.Finish();
}

absl::Status Table::Print(sql::ResultPrinter& printer) const {
  return sql::WithPlan(*context_, *definition_, {}, [&](const TableNode& table) {
    return sql::Spool(*context_, table, printer);
  });
}

absl::StatusOr<TableNode> Table::Plan() const {
  return Act<TableNode>(*context_, *definition_, kFixed, std::identity());
}

absl::StatusOr<TableNode> Table::GuessPlan() const {
  return Act<TableNode>(*context_, *definition_, {.keeps_null_type = true}, std::identity());
}

absl::Status Table::WithPlan(absl::FunctionRef<absl::Status(const TableNode&)> action) const {
  return sql::WithPlan(*context_, *definition_, {.is_written = true, .keeps_null_type = true},
                       action);
}

Table Table::Reshape(Reshaper reshape) const {
  return {*context_, Define(sql::Reshaped{definition_, std::move(reshape)})};
}

absl::StatusOr<ParsedQuery> ParsedQuery::Parse(std::string text) {
  std::shared_ptr<const sql::Script> script;
  WEIR_RETURN_IF_ERROR(sql::Catch(text, [&] { script = sql::Parse(text); }));
  const std::vector<sql::Statement>& statements = script->statements;
  if (statements.size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("a table is one query, and this text has ", statements.size(),
                     "; join them with WITH or UNION ALL, or make a step of each"));
  }
  if (statements.empty() || statements[0].kind != sql::Statement::Kind::kQuery ||
      statements[0].explain != sql::Statement::Explain::kNo) {
    return absl::InvalidArgumentError("a table is one query, and not COPY, DESCRIBE or EXPLAIN");
  }
  return ParsedQuery(std::move(script));
}

std::vector<std::string> ParsedQuery::tables() const {
  std::set<std::string> names;
  for (const sql::Name& name : script_->tables) names.insert(Lower(name));
  return {names.begin(), names.end()};
}

absl::StatusOr<std::vector<std::string>> ParsedQuery::paths() const {
  std::vector<std::string> paths;
  WEIR_RETURN_IF_ERROR(sql::Catch(script_->text, [&] {
    for (const sql::FromItem* item : script_->from_items) {
      if (ReadsFiles(*item)) paths.append_range(ReadRequestOf(*item, {}).patterns);
    }
  }));
  return paths;
}

Table ParsedQuery::Over(Context& context, const NamedTables& tables, ReadSite site) const {
  sql::QueryText text = {script_, script_->statements[0].query, {}, std::move(site)};
  for (const auto& [name, table] : tables) {
    const bool fresh = text.tables.emplace(absl::AsciiStrToLower(name), table.definition_).second;
    if (fresh && table.context_ == &context) continue;
    return {context,
            Define(absl::InvalidArgumentError(absl::StrCat(
                "the table ", name,
                fresh ? " belongs to another context" : " is given twice, in two cases")))};
  }
  return {context, Define(std::move(text))};
}

Table Sql(Context& context, const std::string& query, const NamedTables& tables) {
  const absl::StatusOr<ParsedQuery> parsed = ParsedQuery::Parse(query);
  return parsed.ok() ? parsed->Over(context, tables) : Table(context, parsed.status());
}

absl::StatusOr<std::vector<std::string>> TablesInQuery(const std::string& query) {
  WEIR_ASSIGN_OR_RETURN(const ParsedQuery parsed, ParsedQuery::Parse(query));
  return parsed.tables();
}

Table ReadFiles(Context& context, ReadRequest request) {
  return {context, Define(std::move(request))};
}

Table ToTable(Context& context, const arrow::Table& rows) {
  return {context, Values("Values", context, rows)};
}

}  // namespace weir
