#include <elf.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "engine/cli/verb.h"
#include "engine/io/file.h"
#include "engine/plan/flags.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

absl::Status CheckJobBinary(const std::string& path) {
  WEIR_ASSIGN_OR_RETURN(const File file, File::OpenForRead(path));
  Elf64_Ehdr header = {};
  WEIR_RETURN_IF_ERROR(
      file.ReadUpTo(0, {reinterpret_cast<char*>(&header), sizeof(header)}).status());
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_X86_64 ||
      (header.e_type != ET_EXEC && header.e_type != ET_DYN)) {
    return absl::FailedPreconditionError(absl::StrCat(
        path, " is not a Linux x86-64 program; give the binary that the job was compiled to"));
  }
  if (access(path.c_str(), X_OK) != 0) {
    return absl::PermissionDeniedError(absl::StrCat(path, " is not executable; try chmod +x"));
  }
  return absl::OkStatus();
}

// The job is its own driver, and only it knows the flags that it defines.
absl::Status Submit(absl::Span<const std::string> words) {
  if (words.empty() || words.front().starts_with('-')) {
    return absl::InvalidArgumentError("the job's binary must come first");
  }
  WEIR_RETURN_IF_ERROR(CheckJobBinary(words.front()));
  std::vector<char*> argv;
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  execv(argv.front(), argv.data());
  return FileError(errno, "run", words.front());
}

}  // namespace

constinit const Verb kSubmit = {
    .name = "submit",
    .arguments = "JOB_BINARY [flags] -- ARGS",
    .summary = "Runs a C++ job, on this machine or on --workers.",
    .flag_help = FlagHelp,
    .run = Submit,
};

}  // namespace weir::cli
