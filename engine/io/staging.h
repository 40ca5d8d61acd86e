#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/io/file_system.h"
#include "engine/io/manifest.h"

namespace weir {

// The driver's side of an output, which appears whole or not at all. Attempts write parts into a
// hidden staging folder, and one call of a commit publishes the winners. On failure the
// destination is as it was. Destruction removes the staging folder.
//
// Nothing is fsynced: the promise holds when processes die, but not when the machine loses power.
class Staging {
 public:
  using FileFiller = absl::FunctionRef<absl::Status(WritableFile&)>;

  virtual ~Staging() = default;

  // Absolute. Tasks pass it to PartWriter::Create().
  virtual const std::string& path() const = 0;

  // For a folder. The parts are named part-00000 and so on, plus `extension` (".txt").
  virtual absl::Status CommitParts(absl::Span<const StagedPart> parts,
                                   std::string_view extension) = 0;
  // For one file, which `fill` makes from the parts.
  virtual absl::Status CommitFile(FileFiller fill) = 0;
};

// A file in each staging folder, and a part of each staging folder's name.
inline constexpr std::string_view kDriverMark = "driver";
inline constexpr std::string_view kStagingInfix = ".weir-staging-";

// The two halves of StageOutput().
absl::StatusOr<std::unique_ptr<Staging>> StageLocally(OutputTarget target);
absl::StatusOr<std::unique_ptr<Staging>> StageInStore(const ObjectStore& store,
                                                      OutputTarget target);

}  // namespace weir
