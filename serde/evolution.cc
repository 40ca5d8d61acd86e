#include "serde/evolution.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"

namespace weir::serde::internal {
namespace {

bool Widens(Kind from, Kind to) {
  if (!IsInteger(from) || !IsInteger(to) || (IsSigned(from) && !IsSigned(to))) return false;
  return IntegerBytes(from) < IntegerBytes(to);
}

// Compares the types themselves, and not what is inside them.
bool Agrees(const TypeDescriptor& stored, const TypeDescriptor& type) {
  if (stored.kind != type.kind) return Widens(stored.kind, type.kind);
  if (type.kind == Kind::kStruct) return true;
  if (type.kind == Kind::kVariant) return stored.fields.size() <= type.fields.size();
  if (type.kind == Kind::kLabelled) return stored.label == type.label;
  return stored.fields.size() == type.fields.size() && stored.length == type.length;
}

std::string Summary(const TypeDescriptor& type) {
  if (type.kind == Kind::kLabelled) return type.label;
  if (type.kind == Kind::kArray) return absl::StrCat("array of ", type.length);
  if (type.kind != Kind::kTuple && type.kind != Kind::kVariant) return KindName(type.kind);
  return absl::StrCat(KindName(type.kind), " of ", type.fields.size());
}

}  // namespace

const FieldDescriptor* FindField(const TypeDescriptor& type, std::string_view name) {
  for (const FieldDescriptor& field : type.fields) {
    if (field.name == name) return &field;
  }
  return nullptr;
}

absl::Status CheckReadable(const TypeDescriptor& stored, const TypeDescriptor& type) {
  struct Pair {
    const TypeDescriptor* stored;
    const TypeDescriptor* type;
    std::string place;
  };
  std::vector<Pair> pending = {{&stored, &type, "the record"}};
  absl::flat_hash_set<std::pair<const void*, const void*>> seen;
  while (!pending.empty()) {
    const Pair pair = std::move(pending.back());
    pending.pop_back();
    if (!seen.emplace(pair.stored, pair.type).second) continue;
    if (!Agrees(*pair.stored, *pair.type)) {
      return absl::FailedPreconditionError(absl::StrCat(pair.place, " was written as ",
                                                        Summary(*pair.stored), " and is read as ",
                                                        Summary(*pair.type)));
    }
    if (pair.type->kind != Kind::kStruct) {
      for (size_t i = 0; i < pair.stored->fields.size(); ++i) {
        pending.push_back({pair.stored->fields[i].type, pair.type->fields[i].type, pair.place});
      }
      continue;
    }
    for (const FieldDescriptor& field : pair.type->fields) {
      std::string place = absl::StrCat("field ", pair.type->name, "::", field.name);
      if (const FieldDescriptor* written = FindField(*pair.stored, field.name)) {
        pending.push_back({written->type, field.type, std::move(place)});
      } else if (field.reset == nullptr) {
        return absl::FailedPreconditionError(
            absl::StrCat(place, " was not written; make it a std::optional, or add WEIR_DEFAULTS(",
                         field.name, ") to the struct"));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace weir::serde::internal
