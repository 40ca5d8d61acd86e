#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/plan/plan.h"
#include "engine/sql/syntax/syntax.h"

namespace weir::sql {

// The columns that a FROM clause brings, by name. Case does not matter.
class Scope {
 public:
  struct Entry {
    std::string table;  // In lower case.
    std::string name;
    ColumnId id;
    // What the name means with no table before it. Of two columns that USING merges, the first has
    // the merged one here and the second has nothing.
    std::optional<ColumnId> bare;
  };

  Scope() = default;
  Scope(std::string_view table, const std::vector<NamedColumn>& columns);

  void Append(const Scope& other);

  const std::vector<Entry>& entries() const { return entries_; }
  bool HasTable(const Name& table) const { return tables_.contains(Lower(table)); }
  std::vector<std::string_view> Names() const;

  // Each returns null if there is no such column, and fails if there are several.
  const Entry* Find(const Name& column) const;
  const Entry* Find(const Name& table, const Name& column) const;
  void SetBare(const Entry& entry, std::optional<ColumnId> id);

 private:
  void Add(Entry entry);
  const Entry* FindIf(const Name& column, absl::FunctionRef<bool(const Entry&)> matches) const;

  std::vector<Entry> entries_;
  absl::flat_hash_map<std::string, std::vector<size_t>> by_name_;
  absl::flat_hash_set<std::string> tables_;
};

// Renames the second `a` to `a_1`, and so on.
void MakeNamesUnique(std::vector<NamedColumn>& columns);

}  // namespace weir::sql
