#include "engine/io/manifest.h"

#include <algorithm>
#include <charconv>
#include <random>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace weir {
namespace {

constexpr std::string_view kMagic = "weir-output ";
constexpr std::string_view kHeader = "weir-output 1\n";
constexpr std::string_view kPartStem = "part-";
constexpr std::string_view kPlaceholderStem = "part-empty";
constexpr std::string_view kRunMark = "-weir";
constexpr size_t kRunDigits = 16;

std::string_view FolderOf(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }
std::string_view NameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// "year=*/month=*/*.parquet".
std::string LayoutOf(std::string_view path) {
  std::string layout;
  for (const std::string_view level : absl::StrSplit(FolderOf(path), '/', absl::SkipEmpty())) {
    absl::StrAppend(&layout, level.substr(0, level.find('=')), "=*/");
  }
  const std::string_view name = NameOf(path);
  return absl::StrCat(layout, "*", name.substr(std::min(name.find('.'), name.size())));
}

size_t IndexOf(std::string_view path) {
  const std::string_view digits = absl::StripPrefix(NameOf(path), kPartStem);
  size_t index = 0;
  std::from_chars(digits.begin(), digits.end(), index);
  return index;
}

}  // namespace

std::string EncodeManifest(const Manifest& manifest) {
  std::string text(kHeader);
  for (const auto& [name, size] : manifest) absl::StrAppend(&text, name, "\t", size, "\n");
  return text;
}

bool IsManifest(std::string_view text) { return text.starts_with(kMagic); }

absl::StatusOr<Manifest> DecodeManifest(std::string_view text, std::string_view folder) {
  const auto refuse = [&] {
    return absl::FailedPreconditionError(absl::StrCat(
        "the manifest in ", folder, " is damaged, or was written by a later version of Weir"));
  };
  if (!absl::ConsumePrefix(&text, kHeader)) return refuse();
  Manifest manifest;
  for (const std::string_view entry : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::pair<std::string, std::string_view> fields = absl::StrSplit(entry, '\t');
    const bool leaves_folder =
        fields.first.starts_with('/') || ("/" + fields.first).contains("/../");
    if (leaves_folder || !absl::SimpleAtoi(fields.second, &manifest[fields.first])) return refuse();
  }
  return manifest;
}

std::string PartPath(std::string_view staging_path, const StagedPart& part) {
  return absl::StrCat(staging_path, "/attempt-", part.attempt,
                      part.number == 0 ? "" : absl::StrCat("-", part.number));
}

std::string PartName(size_t index, size_t count, std::string_view extension) {
  constexpr size_t kMinDigits = 5;
  const size_t digits = std::max(kMinDigits, absl::StrCat(count - 1).size());
  return absl::StrFormat("%s%0*d%s", kPartStem, static_cast<int>(digits), index, extension);
}

std::string NewRunId() {
  std::random_device random;
  return absl::StrFormat("%s%08x%08x", kRunMark, random(), random());
}

bool IsPartOfARun(std::string_view path) {
  const std::string_view stem = NameOf(path).substr(0, NameOf(path).find('.'));
  const size_t mark = stem.find(kRunMark);
  return stem.starts_with(kPartStem) && mark != std::string_view::npos &&
         stem.size() == mark + kRunMark.size() + kRunDigits;
}

absl::StatusOr<CommitPlan> PlanCommit(const OutputTarget& target, Manifest old,
                                      absl::Span<const StagedPart> parts,
                                      std::string_view extension, std::string_view run_id) {
  struct Numbering {
    size_t next = 0;
    size_t added = 0;
  };
  std::map<std::string_view, Numbering> folders;
  for (const StagedPart& part : parts) {
    if (!part.is_placeholder) ++folders[part.folder].added;
  }
  CommitPlan plan = {.kept = std::move(old)};
  std::erase_if(plan.kept, [&](const auto& entry) {
    return target.mode == WriteMode::kReplace || entry.first.starts_with(kPlaceholderStem) ||
           (target.mode == WriteMode::kReplacePartitions &&
            folders.contains(FolderOf(entry.first)));
  });
  for (const auto& [path, size] : plan.kept) {
    if (const auto folder = folders.find(FolderOf(path)); folder != folders.end()) {
      folder->second.next = std::max(folder->second.next, IndexOf(path) + 1);
    }
  }
  const std::string ending = absl::StrCat(run_id, extension);
  for (const StagedPart& part : parts) {
    if (!part.is_placeholder) {
      auto& [next, added] = folders[part.folder];
      plan.added.emplace_back(&part, part.folder + PartName(next, next + added, ending));
      ++next;
      --added;
    } else if (plan.kept.empty()) {
      plan.added.emplace_back(&part, absl::StrCat(kPlaceholderStem, ending));
    }
  }
  if (plan.kept.empty() || plan.added.empty()) return plan;
  const std::string had = LayoutOf(plan.kept.begin()->first);
  const std::string gets = LayoutOf(plan.added[0].second);
  if (had == gets) return plan;
  return RefuseOutput(target.path,
                      absl::StrCat("it holds ", had, " and this job writes ", gets,
                                   "; use the same format and partition columns, or replace it"));
}

absl::Status RefuseOutput(std::string_view destination, std::string_view reason) {
  return absl::FailedPreconditionError(absl::StrCat("cannot write to ", destination, ": ", reason));
}

absl::Status RefuseOwnInput(std::string_view destination, std::string_view input) {
  return RefuseOutput(destination, absl::StrCat("that would replace the job's own input ", input,
                                                "; choose a path outside the input"));
}

absl::Status CheckIsOwnFile(std::string_view destination, const Manifest& own,
                            const std::string& name, int64_t size) {
  const auto listed = own.find(name);
  if (listed != own.end() && listed->second == size) return absl::OkStatus();
  return RefuseOutput(destination,
                      absl::StrCat("it holds ", name,
                                   listed == own.end() ? ", which Weir did not write"
                                                       : ", which has changed since Weir wrote it",
                                   "; choose another folder, or remove this one yourself"));
}

}  // namespace weir
