#include "engine/io/store_tidying.h"

#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir {

absl::Status TidyAfterCommit(const ObjectStore& store, const std::string& output,
                             const std::vector<std::string>& old_parts, const Manifest& manifest) {
  const auto at = [&](std::string_view name) { return absl::StrCat(output, "/", name); };
  std::set<std::string> emptied;
  for (const std::string& name : old_parts) {
    if (manifest.contains(name)) continue;
    WEIR_RETURN_IF_ERROR(store.Remove(at(name)));
    for (size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1)) {
      const std::string folder = name.substr(0, end + 1);
      const auto next = manifest.lower_bound(folder);
      if (next != manifest.end() && next->first.starts_with(folder)) continue;
      emptied.insert(name.substr(0, end));
      break;
    }
  }
  // Removing an object can leave an empty one that stands for its folder.
  for (const std::string& folder : emptied) WEIR_RETURN_IF_ERROR(store.RemoveFolder(at(folder)));
  return store.WriteAll(at(kSuccessName), "");
}

}  // namespace weir
