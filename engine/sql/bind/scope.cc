#include "engine/sql/bind/scope.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace weir::sql {

Scope::Scope(std::string_view table, const std::vector<NamedColumn>& columns) {
  const std::string lower = absl::AsciiStrToLower(table);
  for (const auto& [name, id] : columns) Add({lower, name, id, id});
}

void Scope::Append(const Scope& other) {
  for (const Entry& entry : other.entries_) Add(entry);
}

void Scope::Add(Entry entry) {
  by_name_[absl::AsciiStrToLower(entry.name)].push_back(entries_.size());
  tables_.insert(entry.table);
  entries_.push_back(std::move(entry));
}

std::vector<std::string_view> Scope::Names() const {
  std::vector<std::string_view> names;
  for (const Entry& entry : entries_) names.push_back(entry.name);
  return names;
}

const Scope::Entry* Scope::Find(const Name& column) const {
  return FindIf(column, [](const Entry& entry) { return entry.bare.has_value(); });
}

const Scope::Entry* Scope::Find(const Name& table, const Name& column) const {
  const std::string lower = Lower(table);
  return FindIf(column, [&](const Entry& entry) { return entry.table == lower; });
}

const Scope::Entry* Scope::FindIf(const Name& column,
                                  absl::FunctionRef<bool(const Entry&)> matches) const {
  const auto candidates = by_name_.find(Lower(column));
  if (candidates == by_name_.end()) return nullptr;
  const Entry* found = nullptr;
  for (const size_t index : candidates->second) {
    const Entry& entry = entries_[index];
    if (!matches(entry)) continue;
    if (found != nullptr) {
      const bool told_apart =
          found->table != entry.table && !found->table.empty() && !entry.table.empty();
      Fail(column.span,
           absl::StrCat(column.text, " is ambiguous; ",
                        told_apart ? absl::StrCat("write ", found->table, ".", found->name, " or ",
                                                  entry.table, ".", entry.name)
                                   : "give each table an alias of its own"));
    }
    found = &entry;
  }
  return found;
}

void Scope::SetBare(const Entry& entry, std::optional<ColumnId> id) {
  entries_[&entry - entries_.data()].bare = id;
}

void MakeNamesUnique(std::vector<NamedColumn>& columns) {
  absl::flat_hash_map<std::string, int> uses;
  for (NamedColumn& column : columns) {
    const std::string wanted = column.name;
    while (!uses.emplace(absl::AsciiStrToLower(column.name), 0).second) {
      column.name = absl::StrCat(wanted, "_", ++uses[absl::AsciiStrToLower(wanted)]);
    }
  }
}

}  // namespace weir::sql
