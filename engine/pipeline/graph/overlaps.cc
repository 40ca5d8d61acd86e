#include "engine/pipeline/graph/overlaps.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"
#include "engine/io/input.h"

namespace weir::pipeline {
namespace {

constexpr std::string_view kWildcards = "*?[";

using Names = std::vector<std::string>;

bool IsHidden(std::string_view name) { return name.starts_with('_') || name.starts_with('.'); }

// Whether ListInput() would read the file that `path` names, or look inside the folder.
bool Reaches(absl::Span<const std::string> glob, const Names& path, bool is_folder) {
  // How many of the glob's names the path so far may have used up.
  std::set<size_t> places = {0};
  const auto skip_any_depth = [&] {
    for (const size_t place : places) {
      if (place < glob.size() && glob[place] == "**") places.insert(place + 1);
    }
  };
  for (const std::string& name : path) {
    skip_any_depth();
    std::set<size_t> next;
    for (const size_t place : places) {
      if (place == glob.size() || glob[place] == "**") {
        if (!IsHidden(name)) next.insert(place);
      } else if ((!IsHidden(name) || IsHidden(glob[place])) &&
                 (name == glob[place] || fnmatch(glob[place].c_str(), name.c_str(), 0) == 0)) {
        next.insert(place + 1);
      }
    }
    places = std::move(next);
  }
  skip_any_depth();
  return is_folder ? !places.empty() : places.contains(glob.size());
}

class Checker {
 public:
  Checker(const Graph& graph, RealPaths& paths, Problems& problems)
      : graph_(graph), paths_(paths), problems_(problems) {}

  void AddProducts() {
    for (const Graph::Node& node : graph_.nodes) {
      for (const OutputPort& port : node.step.outputs) {
        if (!port.product) continue;
        const Owned owned = {&node.step, &*port.product};
        const auto [first, is_new] = products_.emplace(paths_.Of(port.product->path), owned);
        if (is_new) continue;
        const bool is_twin =
            !node.step.foreach.empty() && node.step.foreach == first->second.step->foreach;
        Report(owned, absl::StrCat("is also ", Described(first->second),
                                   is_twin ? "; put the foreach's variables in the path"
                                           : "; give each its own path"));
      }
    }
    for (const auto& [path, owned] : products_) {
      if (const Owned* outer = path.empty() ? nullptr : Holder(Parent(path))) {
        Report(owned, absl::StrCat("lies inside ", Described(*outer), "; move one of them"));
      }
    }
  }

  void CheckFile(const std::string& path) {
    if (const Owned* owned = Holder(paths_.Of(path))) {
      Report(*owned, "would replace the pipeline's own file; choose another path");
    }
  }

  void CheckState(const std::string& folder) {
    const std::string real = paths_.Of(folder);
    const std::string message =
        absl::StrCat("overlaps the state folder ", graph_.Shown(folder), "; choose another path");
    if (const Owned* owned = Holder(real)) Report(*owned, message);
    ForEachStartingWith(real + "/",
                        [&](const auto&, const Owned& owned) { Report(owned, message); });
  }

  void CheckRead(const Step& reader, const std::string& pattern) {
    if (products_.empty() || !checked_.insert(pattern).second) return;
    std::set<const Owned*> found;
    const size_t fixed = FixedPart(pattern);
    const std::string base = paths_.Of(pattern.substr(0, fixed));
    const Names glob = absl::StrSplit(pattern.substr(fixed), '/', absl::SkipEmpty());
    found.insert(Holder(base));
    const std::string start = glob.empty() ? "" : glob[0].substr(0, glob[0].find_first_of("*?[\\"));
    ForEachStartingWith(absl::StrCat(base, "/", start), [&](const auto& path, const Owned& owned) {
      const Names below = absl::StrSplit(path.substr(base.size()), '/', absl::SkipEmpty());
      if (Reaches(glob, below, owned.product->path.ends_with('/'))) found.insert(&owned);
    });
    // A link among the files may lead anywhere.
    if (!IsUrl(pattern)) {
      for (const InputFile& file : ListInput(pattern).value_or(std::vector<InputFile>())) {
        found.insert(Holder(paths_.Of(file.path)));
      }
    }
    found.erase(nullptr);
    for (const Owned* owned : found) {
      Report(*owned, absl::StrCat("overlaps ", graph_.Shown(pattern), ", which step ", reader.name,
                                  " reads", OnLine(reader.line), "; write it elsewhere",
                                  owned->step == &reader
                                      ? ""
                                      : absl::StrCat(", or take ", owned->step->name,
                                                     " as an input in place of its file")));
    }
  }

 private:
  struct Owned {
    const Step* step;
    const Product* product;
  };

  static std::string OnLine(int line) { return line == 0 ? "" : absl::StrCat(" on line ", line); }

  static std::string_view Parent(std::string_view path) {
    return path.substr(0, path.contains('/') ? path.rfind('/') : 0);
  }

  // The length of the pattern's start that has no wildcard. A name that exists is none.
  static size_t FixedPart(const std::string& pattern) {
    for (size_t at = pattern.find_first_of(kWildcards); at != std::string::npos;) {
      const size_t end = pattern.find('/', at);
      if (IsUrl(pattern) || access(pattern.substr(0, end).c_str(), F_OK) != 0) {
        return pattern.rfind('/', at) + 1;
      }
      at = pattern.find_first_of(kWildcards, end);
    }
    return pattern.size();
  }

  // The product that is `path`, or holds it.
  const Owned* Holder(std::string_view path) const {
    for (;; path = Parent(path)) {
      if (const auto found = products_.find(path); found != products_.end()) return &found->second;
      if (path.empty()) return nullptr;
    }
  }

  void ForEachStartingWith(const std::string& start, const auto& visit) const {
    for (auto at = products_.lower_bound(start);
         at != products_.end() && at->first.starts_with(start); ++at) {
      visit(at->first, at->second);
    }
  }

  std::string Described(const Owned& owned) const {
    return absl::StrCat("the product ", graph_.Shown(owned.product->path), " of step ",
                        owned.step->name, OnLine(owned.product->line));
  }

  void Report(const Owned& owned, std::string_view fault) {
    problems_.Add(owned.product->line, absl::StrCat("step ", owned.step->name, ": the product ",
                                                    graph_.Shown(owned.product->path), " ", fault));
  }

  const Graph& graph_;
  RealPaths& paths_;
  Problems& problems_;
  std::map<std::string, Owned, std::less<>> products_;  // By real path.
  std::set<std::string> checked_;
};

}  // namespace

void CheckOverlaps(const Graph& graph, const std::string& state, RealPaths& paths,
                   Problems& problems) {
  Checker checker(graph, paths, problems);
  checker.AddProducts();
  if (!graph.file.empty()) {
    checker.CheckFile(
        absl::StrCat(graph.folder, "/", graph.file.substr(graph.file.rfind('/') + 1)));
  }
  checker.CheckState(absl::StrCat(graph.folder, "/.weir"));
  if (!state.empty()) checker.CheckState(state);
  for (const Graph::Node& node : graph.nodes) {
    if (node.logic == nullptr) continue;
    for (const std::string& pattern : node.logic->signature().reads) {
      checker.CheckRead(node.step, pattern);
    }
  }
}

}  // namespace weir::pipeline
