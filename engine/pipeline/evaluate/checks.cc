#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "arrow/array/data.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/value_text.h"
#include "engine/pipeline/evaluate/evaluate.h"

namespace weir::pipeline {
namespace {

std::string Quoted(const std::string& name) {
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

// Null if the query has no row.
absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> FirstRows(Context& context, const Table& table,
                                                              const std::string& query) {
  WEIR_ASSIGN_OR_RETURN(const Rows rows, Sql(context, query, {{"checked", table}}).Collect());
  return FromArrow(arrow::TableBatchReader(rows).Next());
}

int64_t CountAt(const arrow::RecordBatch& row, int column) {
  return *row.column_data(column)->GetValues<int64_t>(1);
}

absl::Status CheckCounts(Context& context, const Table& table, const Checks& checks,
                         std::vector<std::string>& failures) {
  if (checks.min_rows == 0 && checks.not_null.empty()) return absl::OkStatus();
  std::string query = "SELECT count(*)";
  for (const std::string& name : checks.not_null)
    absl::StrAppend(&query, ", count(", Quoted(name), ")");
  WEIR_ASSIGN_OR_RETURN(const auto counts, FirstRows(context, table, query + " FROM checked"));
  const int64_t rows = CountAt(*counts, 0);
  if (rows < checks.min_rows) {
    failures.push_back(absl::StrCat("min_rows: it has ", rows, ", and needs ", checks.min_rows));
  }
  for (int i = 0; const std::string& name : checks.not_null) {
    const int64_t nulls = rows - CountAt(*counts, ++i);
    if (nulls == 0) continue;
    failures.push_back(
        absl::StrCat("not_null: ", name, " is null in ", nulls, " of ", rows, " rows"));
  }
  return absl::OkStatus();
}

// As in SQL, a key with a null in it equals no other.
absl::Status CheckUnique(Context& context, const Table& table, const std::vector<std::string>& key,
                         std::vector<std::string>& failures) {
  constexpr size_t kMostShown = 200;
  std::vector<std::string> columns;
  for (const std::string& name : key) columns.push_back(Quoted(name));
  const std::string list = absl::StrJoin(columns, ", ");
  WEIR_ASSIGN_OR_RETURN(
      const auto repeated,
      FirstRows(context, table,
                absl::StrCat("SELECT count(*), ", list, " FROM checked WHERE ",
                             absl::StrJoin(columns, " IS NOT NULL AND "), " IS NOT NULL GROUP BY ",
                             list, " HAVING count(*) > 1 ORDER BY 1 DESC LIMIT 1")));
  if (repeated == nullptr) return absl::OkStatus();
  std::string values;
  for (int i = 1; i < repeated->num_columns(); ++i) {
    absl::StrAppend(&values, i > 1 ? ", " : "", key[i - 1], " = ");
    AppendJson(*repeated->column_data(i), 0, values);
  }
  failures.push_back(
      absl::StrCat("unique: ", CountAt(*repeated, 0), " rows have ", values.substr(0, kMostShown)));
  return absl::OkStatus();
}

absl::Status Check(Context& context, const Checks& checks, const Value& value) {
  WEIR_ASSIGN_OR_RETURN(const Table table, AsTable(context, value));
  std::vector<std::string> failures;
  WEIR_RETURN_IF_ERROR(CheckCounts(context, table, checks, failures));
  for (const auto& key : checks.unique)
    WEIR_RETURN_IF_ERROR(CheckUnique(context, table, key, failures));
  if (failures.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat("its checks failed\n  ", absl::StrJoin(failures, "\n  ")));
}

}  // namespace

absl::Status RunChecks(Context& context, const Step& step, const OutputPort& port,
                       const Value& value) {
  const auto* stored = std::get_if<Stored>(&value);
  if (port.checks.empty() || (stored != nullptr && stored->is_checked)) return absl::OkStatus();
  return Annotate(Check(context, port.checks, value), NameOf(step, port));
}

}  // namespace weir::pipeline
