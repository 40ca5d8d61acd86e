#include "engine/pipeline/graph/paths.h"

#include <unistd.h>

#include <climits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/io/file_system.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// As Linux has it. Whoever opens such a path reports the loop.
constexpr int kMaxLinks = 40;

// The first name comes last.
void PushNames(std::string_view path, std::vector<std::string>& stack) {
  const std::vector<std::string_view> names = absl::StrSplit(path, '/', absl::SkipEmpty());
  for (size_t i = names.size(); i-- > 0;) stack.emplace_back(names[i]);
}

}  // namespace

bool IsUrl(std::string_view path) {
  const size_t end = path.find("://");
  return end != std::string_view::npos && path.find('/') > end;
}

const std::optional<std::string>& RealPaths::LinkAt(const std::string& path) {
  const auto [link, is_new] = links_.try_emplace(path);
  if (is_new) {
    char target[PATH_MAX];
    const ssize_t size = readlink(path.c_str(), target, sizeof(target));
    if (size > 0) link->second.emplace(target, size);
  }
  return link->second;
}

std::string RealPaths::Of(std::string_view path) {
  if (IsUrl(path)) return std::string(absl::StripSuffix(path, "/"));
  std::string real;
  std::vector<std::string> rest;
  PushNames(path, rest);
  for (int links = 0; !rest.empty();) {
    const std::string name = std::move(rest.back());
    rest.pop_back();
    if (name == ".." && !real.empty()) real.erase(real.rfind('/'));
    if (name == "." || name == "..") continue;
    std::string next = absl::StrCat(real, "/", name);
    const std::optional<std::string>& target = LinkAt(next);
    if (!target || ++links > kMaxLinks) {
      real = std::move(next);
      continue;
    }
    if (target->starts_with('/')) real.clear();
    PushNames(*target, rest);
  }
  return real;
}

absl::StatusOr<std::string> RealPaths::Absolute(std::string_view folder, std::string_view path) {
  if (path.empty()) return absl::InvalidArgumentError("the path is empty");
  if (path.size() >= PATH_MAX || path.find_first_of(std::string_view("\0\n", 2)) != path.npos) {
    return absl::InvalidArgumentError("a path is one line of fewer than 4096 bytes, with no NUL");
  }
  if (path.starts_with("~/")) {
    return absl::InvalidArgumentError("only a shell knows ~; start the path with ${env.HOME}");
  }
  if (IsUrl(path)) {
    WEIR_RETURN_IF_ERROR(FileSystemFor(path).status());
    return std::string(path);
  }
  std::string absolute(path.starts_with('/') ? "" : absl::StripSuffix(folder, "/"));
  std::string_view last;
  for (const std::string_view name : absl::StrSplit(path, '/')) {
    last = name;
    if (name.empty() || name == ".") continue;
    absl::StrAppend(&absolute, "/", name);
    if (name == "..") absolute = Of(absolute);
  }
  if (last.empty() || last == "." || last == "..") absolute += '/';
  return absolute;
}

}  // namespace weir::pipeline
