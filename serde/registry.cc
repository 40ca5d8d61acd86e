#include "serde/registry.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "serde/description.h"

namespace weir::serde {
namespace {

// A header registers its type again in each source file that includes it.
struct Registration {
  const TypeDescriptor* type;
  std::string name;
  std::string_view source_file;
};

struct Use {
  TypeDescriptor* const* slot;
  std::string_view source_file;
};

struct Registry {
  absl::Mutex mutex;
  std::vector<Registration> registrations ABSL_GUARDED_BY(mutex);
  std::vector<Use> uses ABSL_GUARDED_BY(mutex);
};

Registry& TheRegistry() {
  static absl::NoDestructor<Registry> registry;
  return *registry;
}

std::string Place(const Registration& registration) {
  return absl::StrCat(registration.type->name, " (in ", registration.source_file, ")");
}

void FindClashes(absl::Span<const Registration> registrations, std::set<std::string>& problems) {
  std::map<uint32_t, const Registration*> by_id;
  std::map<const TypeDescriptor*, const Registration*> by_type;
  for (const Registration& each : registrations) {
    const auto [same_type, is_new] = by_type.try_emplace(each.type, &each);
    if (same_type->second->name != each.name) {
      problems.insert(absl::StrCat(each.type->name, " is registered both as \"",
                                   same_type->second->name, "\" and as \"", each.name,
                                   "\"; keep one registration"));
    }
    if (!is_new) continue;
    const Registration& first = *by_id.try_emplace(internal::IdOf(each.name), &each).first->second;
    if (&first == &each) continue;
    problems.insert(absl::StrCat(
        Place(first), " and ", Place(each), " are registered with the same ",
        first.name == each.name ? absl::StrCat("name, \"", each.name, "\"") : "id",
        "; register one with WEIR_REGISTER_AS(\"another name\", ", each.type->name, ")"));
  }
}

void FindUnseen(absl::Span<const Registration> registrations, absl::Span<const Use> uses,
                std::set<std::string>& problems) {
  std::map<const TypeDescriptor*, std::set<std::string_view>> seen_by;
  for (const Registration& each : registrations) seen_by[each.type].insert(each.source_file);
  for (const Use& use : uses) {
    const auto files = seen_by.find(*use.slot);
    if (files == seen_by.end() || files->second.contains(use.source_file)) continue;
    const std::string& name = files->first->name;
    problems.insert(absl::StrCat(*files->second.begin(), " sees WEIR_REGISTER(", name, ") and ",
                                 use.source_file, " does not; move it to the header that defines ",
                                 name));
  }
}

void FindUnregistered(const TypeDescriptor& type, std::set<const TypeDescriptor*>& seen,
                      std::vector<const TypeDescriptor*>& found) {
  if (!seen.insert(&type).second) return;
  if (type.lacks_registration) found.push_back(&type);
  for (const FieldDescriptor& field : type.fields) FindUnregistered(*field.type, seen, found);
}

}  // namespace

absl::Status RequireRegistered(absl::Span<const TypeUse> uses) {
  std::map<std::string, std::vector<std::string>> places_of;
  for (const TypeUse& use : uses) {
    std::set<const TypeDescriptor*> seen;
    std::vector<const TypeDescriptor*> found;
    FindUnregistered(*use.type, seen, found);
    for (const TypeDescriptor* type : found) {
      std::string place = use.where;
      if (type != use.type) absl::StrAppend(&place, " (inside ", use.type->name, ")");
      std::vector<std::string>& places = places_of[type->name];
      if (!std::ranges::contains(places, place)) places.push_back(std::move(place));
    }
  }
  if (places_of.empty()) return absl::OkStatus();
  std::string message = "registration is required, and these types are not registered:";
  std::string lines = "\nAdd each of these lines after the definition of its type:";
  for (const auto& [name, places] : places_of) {
    absl::StrAppend(&message, "\n  ", name, ": ", absl::StrJoin(places, "; "));
    absl::StrAppend(&lines, "\n  WEIR_REGISTER(", name, ");");
  }
  return absl::FailedPreconditionError(message + lines);
}

absl::Status CheckRegistry() {
  Registry& registry = TheRegistry();
  const absl::MutexLock lock(registry.mutex);
  std::set<std::string> problems;
  FindClashes(registry.registrations, problems);
  FindUnseen(registry.registrations, registry.uses, problems);
  if (problems.empty()) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrJoin(problems, "\n"));
}

namespace internal {

bool NoteUse(TypeDescriptor* const* slot, const char* source_file) {
  Registry& registry = TheRegistry();
  const absl::MutexLock lock(registry.mutex);
  registry.uses.push_back({slot, source_file});
  return true;
}

void AddRegistration(TypeDescriptor& type, std::string_view name, const char* source_file) {
  if (!IsUserType(type.kind)) return;  // Other types need no registration.
  Registry& registry = TheRegistry();
  const absl::MutexLock lock(registry.mutex);
  if (!name.empty()) type.label = name;
  type.lacks_registration = false;
  registry.registrations.push_back({&type, type.label, source_file});
}

std::string RegisteredName(uint32_t id) {
  Registry& registry = TheRegistry();
  const absl::MutexLock lock(registry.mutex);
  for (const Registration& each : registry.registrations) {
    if (IdOf(each.name) == id) return each.name;
  }
  return "";
}

}  // namespace internal
}  // namespace weir::serde
