#pragma once

// What an output folder holds, and what it holds after a commit. No I/O.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/plan/ids.h"

namespace weir {

// In a local folder this is the manifest. In an object store it only says that no commit is under
// way, and the manifest has the second name.
inline constexpr std::string_view kSuccessName = "_SUCCESS";
inline constexpr std::string_view kStoreManifestName = "_weir_manifest";

// The size of each part, by its path from the output folder.
using Manifest = std::map<std::string, int64_t>;

// manifest := "weir-output 1\n" (path "\t" size "\n")*
std::string EncodeManifest(const Manifest& manifest);
// Of any version.
bool IsManifest(std::string_view text);
absl::StatusOr<Manifest> DecodeManifest(std::string_view text, std::string_view folder);

enum class WriteMode : uint8_t { kReplace, kAppend, kReplacePartitions };

struct OutputTarget {
  std::string path;
  std::vector<std::string> inputs;  // The job's patterns, as given to ListInput().
  bool is_one_file = false;
  WriteMode mode = WriteMode::kReplace;  // Of a folder.
};

// A closed part in a staging folder.
struct StagedPart {
  AttemptId attempt = 0;
  uint32_t number = 0;  // Among those of its attempt.
  std::string folder;   // Where in the output it goes: "" or "year=2024/month=3/".
  // It has a schema and no rows, and stays only while the output has no other part.
  bool is_placeholder = false;
};

std::string PartPath(std::string_view staging_path, const StagedPart& part);

// The name of part `index` of `count`. The names of one output sort in part order.
std::string PartName(size_t index, size_t count, std::string_view extension);

// In an object store a part's name ends with the id of its run, so that no commit overwrites one.
std::string NewRunId();
bool IsPartOfARun(std::string_view path);

struct CommitPlan {
  Manifest kept;
  std::vector<std::pair<const StagedPart*, std::string>> added;  // With the paths that they get.
};

// Refuses to mix formats or sets of partition columns. `run_id` may be empty.
absl::StatusOr<CommitPlan> PlanCommit(const OutputTarget& target, Manifest old,
                                      absl::Span<const StagedPart> parts,
                                      std::string_view extension, std::string_view run_id);

// The reasons for which an output is refused, on every file system.
inline constexpr std::string_view kFolderForFile =
    "it is a folder; end the path with a slash to write a folder of parts";
absl::Status RefuseOutput(std::string_view destination, std::string_view reason);
absl::Status RefuseOwnInput(std::string_view destination, std::string_view input);
absl::Status CheckIsOwnFile(std::string_view destination, const Manifest& own,
                            const std::string& name, int64_t size);

}  // namespace weir
