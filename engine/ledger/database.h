#pragma once

// A thin layer over SQLite.

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "engine/io/file.h"

struct sqlite3;
struct sqlite3_stmt;

namespace weir::ledger {

// Every commit survives the death of the process. A kSynced one survives a loss of power too.
enum class Durability : uint8_t { kWritten, kSynced };

class Database {
 public:
  // Runs `schema` if the file is new. Refuses a file of a later `version`.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& path, int version,
                                                        const char* schema);
  ~Database();

  // Makes all commits so far kSynced, without keeping transactions waiting.
  absl::Status Sync();

 private:
  friend class Transaction;

  Database() = default;
  absl::Status Failure() const;

  std::string path_;
  File log_;
  std::atomic<bool> has_failed_sync_ = false;
  absl::Mutex mutex_;
  sqlite3* connection_ = nullptr;
  absl::flat_hash_map<std::string, sqlite3_stmt*> statements_;
  Durability durability_ = Durability::kSynced;
};

// Has the database to itself. After a statement fails the others do nothing, and Commit() gives the
// error, so act on no row before that. Without Commit(), nothing changes.
class Transaction {
 public:
  explicit Transaction(Database& database, Durability durability = Durability::kWritten);
  ~Transaction();

  template <typename... Values>
  void Run(std::string_view sql, const Values&... values) {
    Execute(sql, {Value(values)...}, [](sqlite3_stmt*) {});
  }

  // `Row::Fields()` ties the fields that the columns go to.
  template <typename Row, typename... Values>
  std::vector<Row> Select(std::string_view sql, const Values&... values) {
    std::vector<Row> rows;
    Execute(sql, {Value(values)...}, [&](sqlite3_stmt* statement) {
      int column = 0;
      std::apply([&](auto&... fields) { (Read(statement, column++, fields), ...); },
                 rows.emplace_back().Fields());
    });
    return rows;
  }

  // The first column of the last row. Zero if it is null, or there is no row.
  template <typename... Values>
  int64_t Number(std::string_view sql, const Values&... values) {
    int64_t number = 0;
    Execute(sql, {Value(values)...}, [&](sqlite3_stmt* statement) { Read(statement, 0, number); });
    return number;
  }

  absl::Status Commit();

 private:
  struct Value {
    explicit Value(int64_t number) : held(number) {}
    explicit Value(std::string_view text) : held(text) {}

    std::variant<int64_t, std::string_view> held;
  };

  void Execute(std::string_view sql, absl::Span<const Value> values,
               absl::FunctionRef<void(sqlite3_stmt*)> take_row);
  static void Read(sqlite3_stmt* statement, int column, int64_t& field);
  static void Read(sqlite3_stmt* statement, int column, bool& field);
  static void Read(sqlite3_stmt* statement, int column, std::string& field);

  Database& database_;
  const absl::MutexLock lock_;
  absl::Status status_;
};

}  // namespace weir::ledger
