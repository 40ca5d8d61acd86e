#include "engine/ledger/database.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

// Small pages and early checkpoints keep the log under half a MiB.
constexpr const char* kSettings = R"(
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA page_size = 1024;
  PRAGMA auto_vacuum = FULL;
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA wal_autocheckpoint = 400;
  PRAGMA journal_size_limit = 524288;
  PRAGMA temp_store = MEMORY;)";

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& path, int version,
                                                         const char* schema) {
  std::unique_ptr<Database> database(new Database);
  database->path_ = path;
  const auto run = [&](const std::string& script) {
    return sqlite3_exec(database->connection_, script.c_str(), nullptr, nullptr, nullptr) ==
                   SQLITE_OK
               ? absl::OkStatus()
               : database->Failure();
  };
  if (sqlite3_open(path.c_str(), &database->connection_) != SQLITE_OK) return database->Failure();
  WEIR_RETURN_IF_ERROR(run(kSettings));
  int64_t stored = 0;
  {
    Transaction transaction(*database, Durability::kSynced);
    stored = transaction.Number("PRAGMA user_version");
    WEIR_RETURN_IF_ERROR(transaction.Commit());
  }
  if (stored > version) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " has format version ", stored, ", and this Weir knows only version ",
                     version, "; use the newer Weir that wrote it"));
  }
  if (stored == 0) {
    WEIR_RETURN_IF_ERROR(
        run(absl::StrCat("BEGIN;", schema, "PRAGMA user_version = ", version, "; COMMIT")));
  }
  WEIR_ASSIGN_OR_RETURN(database->log_, File::Open(path + "-wal", O_RDWR));
  return database;
}

// After a failure, the kernel may call the next sync a success and still not have written.
absl::Status Database::Sync() {
  if (fdatasync(log_.descriptor()) != 0) has_failed_sync_ = true;
  if (!has_failed_sync_) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat("cannot sync ", log_.path(), "; check the disk, and restart the ledger"));
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

absl::Status Database::Failure() const {
  const std::string cause = absl::StrCat("cannot use ", path_, ": ", sqlite3_errmsg(connection_));
  switch (sqlite3_errcode(connection_)) {
    case SQLITE_FULL:
      return absl::ResourceExhaustedError(cause + "; free some space");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return absl::DataLossError(cause + "; restore it, or remove its folder to forget all jobs");
    default:
      return absl::UnavailableError(cause + "; check the disk, and who may write there");
  }
}

Transaction::Transaction(Database& database, Durability durability)
    : database_(database), lock_(database.mutex_) {
  if (database_.durability_ != durability) {
    // A pragma acts when it is prepared, so it cannot be kept as the statements are.
    const char* pragma = durability == Durability::kSynced ? "PRAGMA synchronous = FULL"
                                                           : "PRAGMA synchronous = NORMAL";
    if (sqlite3_exec(database_.connection_, pragma, nullptr, nullptr, nullptr) == SQLITE_OK) {
      database_.durability_ = durability;
    } else {
      status_ = database_.Failure();
    }
  }
  Run("BEGIN");
}

Transaction::~Transaction() {
  if (sqlite3_get_autocommit(database_.connection_) == 0) {
    sqlite3_exec(database_.connection_, "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

absl::Status Transaction::Commit() {
  Run("COMMIT");
  return status_;
}

void Transaction::Execute(std::string_view sql, absl::Span<const Value> values,
                          absl::FunctionRef<void(sqlite3_stmt*)> take_row) {
  if (!status_.ok()) return;
  sqlite3_stmt*& statement = database_.statements_[sql];
  int code = statement != nullptr ? SQLITE_OK
                                  : sqlite3_prepare_v2(database_.connection_, sql.data(),
                                                       sql.size(), &statement, nullptr);
  for (size_t i = 0; code == SQLITE_OK && i < values.size(); ++i) {
    const auto* text = std::get_if<std::string_view>(&values[i].held);
    code = text == nullptr ? sqlite3_bind_int64(statement, i + 1, std::get<int64_t>(values[i].held))
                           : sqlite3_bind_text(statement, i + 1, text->empty() ? "" : text->data(),
                                               text->size(), SQLITE_STATIC);
  }
  if (code == SQLITE_OK) {
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) take_row(statement);
  }
  if (code != SQLITE_DONE) status_ = database_.Failure();
  sqlite3_reset(statement);
}

void Transaction::Read(sqlite3_stmt* statement, int column, int64_t& field) {
  field = sqlite3_column_int64(statement, column);
}

void Transaction::Read(sqlite3_stmt* statement, int column, bool& field) {
  field = sqlite3_column_int64(statement, column) != 0;
}

void Transaction::Read(sqlite3_stmt* statement, int column, std::string& field) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
  field = std::string_view(bytes, sqlite3_column_bytes(statement, column));
}

}  // namespace weir::ledger
