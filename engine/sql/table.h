#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/dataset/dataset.h"
#include "engine/sql/bind/reshaper.h"
#include "engine/sql/records/records.h"
#include "engine/table/files.h"

namespace weir {
namespace sql {
class ResultPrinter;
struct Definition;
struct Script;
}  // namespace sql

class Table;
using NamedTables = std::map<std::string, Table>;

// Lazy, partitioned rows with named columns. A handle is cheap to copy. A fault in making a table
// is reported by each action on it, or on anything made from it. Thread-safe.
class Table {
 public:
  // For sources.
  Table(Context& context, absl::StatusOr<TableNode> node);

  // Reads text files whole, to be sure of their types.
  absl::StatusOr<std::shared_ptr<arrow::Schema>> Schema() const;

  // Within --max-result-size.
  absl::StatusOr<std::shared_ptr<arrow::Table>> Collect() const;
  absl::StatusOr<int64_t> Count() const;

  // Each returns the number of rows. The output appears whole or not at all.
  absl::StatusOr<int64_t> Write(std::string path) const;
  absl::StatusOr<int64_t> Write(const WriteRequest& request,
                                std::shared_ptr<arrow::Schema>* written = nullptr) const;

  // A table that keeps its rows after its first use, for as long as a handle or a reader is left.
  // This and ToDataset() fix the plan, so they read text files at once, as Schema() does.
  Table Cache(CacheLevel level = CacheLevel::kSerialized) const;

  // Each field of T takes the column of its name. A pair or a tuple takes columns in order.
  template <typename T>
  Dataset<T> ToDataset(internal::Where where = internal::Where::current()) const {
    return {*context_,
            RecordsNode(where, internal::TypeOf<T>(), kFactoryId<sql::MakeToRecords<T>>)};
  }

  // The rest is for Weir's own commands and operators.

  // Any number of rows.
  absl::Status Print(sql::ResultPrinter& printer) const;
  // The plan as it stands, with certain types.
  absl::StatusOr<TableNode> Plan() const;
  // With the types that a sample suggests. Not for running.
  absl::StatusOr<TableNode> GuessPlan() const;
  // Passes a plan whose text files have guessed types to `action`, and another if that fails
  // because a guess was wrong. It saves Plan()'s pass over them.
  absl::Status WithPlan(absl::FunctionRef<absl::Status(const TableNode&)> action) const;
  // `reshape` runs whenever the result is planned.
  Table Reshape(Reshaper reshape) const;

 private:
  friend class ParsedQuery;
  friend Table ReadFiles(Context&, ReadRequest);

  Table(Context& context, std::shared_ptr<const sql::Definition> definition);

  NodeRef RecordsNode(internal::Where where, RecordType type, FactoryId factory) const;

  Context* context_;
  std::shared_ptr<const sql::Definition> definition_;
};

// A query that is parsed once, to be run over any tables.
class ParsedQuery {
 public:
  static absl::StatusOr<ParsedQuery> Parse(std::string text);

  // The tables that it needs: in lower case, sorted, each once.
  std::vector<std::string> tables() const;
  // The files, folders and globs that it names.
  absl::StatusOr<std::vector<std::string>> paths() const;

  Table Over(Context& context, const NamedTables& tables, ReadSite site = {}) const;

 private:
  explicit ParsedQuery(std::shared_ptr<const sql::Script> script) : script_(std::move(script)) {}

  std::shared_ptr<const sql::Script> script_;
};

Table ReadFiles(Context& context, ReadRequest request);

// The result of one query, whose FROM clauses may name `tables`.
Table Sql(Context& context, const std::string& query, const NamedTables& tables = {});

// The tables that Sql() would need for `query`.
absl::StatusOr<std::vector<std::string>> TablesInQuery(const std::string& query);

// Copies `rows` at once.
Table ToTable(Context& context, const arrow::Table& rows);

// A column for each field of T, or one named `value` if T has no fields.
template <typename T>
Table ToTable(const Dataset<T>& records, internal::Where where = internal::Where::current()) {
  return {records.context(),
          sql::FromRecords(where, records.node(), kFactoryId<sql::MakeFromRecords<T>>)};
}

}  // namespace weir
