#include "worker/installer.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "engine/io/file.h"
#include "engine/rpc/crypto.h"
#include "engine/rpc/protocol.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr size_t kDigestLength = 64;

bool IsPlainName(std::string_view name) {
  return !name.empty() && name.size() <= NAME_MAX && name != "." && name != ".." &&
         !name.contains('/') && !name.contains('\0');
}

bool IsDigest(std::string_view digest) {
  return digest.size() == kDigestLength &&
         digest.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

absl::Status Refuse(std::string_view text, std::string_view problem) {
  return absl::InvalidArgumentError(
      absl::StrCat("\"", absl::CHexEscape(text.substr(0, NAME_MAX)), "\" ", problem));
}

absl::Status Check(const wire::Open& open) {
  for (const wire::ProgramFile& file : open.files()) {
    if (!IsPlainName(file.name())) return Refuse(file.name(), "is not a plain file name");
    if (!IsDigest(file.digest())) return Refuse(file.digest(), "is not a SHA-256 digest");
    if (file.size() < 0) return Refuse(file.name(), "has a negative size");
  }
  if (std::ranges::count(open.files(), wire::ProgramFile::BINARY, &wire::ProgramFile::role) != 1) {
    return absl::InvalidArgumentError("a program must have exactly one binary");
  }
  return absl::OkStatus();
}

absl::Status Receive(const wire::ProgramFile& expected, const std::string& path, Link& driver) {
  WEIR_ASSIGN_OR_RETURN(File file, File::Create(path));
  Sha256 digest;
  int64_t size = 0;
  while (size < expected.size()) {
    WEIR_ASSIGN_OR_RETURN(const Packet packet, driver.Receive(kSilenceLimit));
    if (!packet.message.has_file_chunk()) return UnexpectedMessage(packet.message);
    WEIR_RETURN_IF_ERROR(file.Write(packet.payload));
    digest.Add(packet.payload);
    size += std::ssize(packet.payload);
  }
  if (size != expected.size() || digest.Finish() != expected.digest()) {
    return absl::DataLossError(absl::StrCat(
        expected.name(), " does not match its digest; did it change while the job ran?"));
  }
  if (fchmod(file.descriptor(), S_IRWXU) != 0) return FileError(errno, "set the mode of", path);
  return file.Close();
}

// Where the `index`th file waits for its place.
std::string ArrivalPath(const std::string& folder, uint32_t index) {
  return absl::StrCat(folder, "/arrival-", index);
}

absl::Status Gather(const wire::Open& open, const std::string& folder, FileCache& cache,
                    Link& driver) {
  wire::Message message;
  wire::Need& need = *message.mutable_need();
  for (int i = 0; i < open.files_size(); ++i) {
    if (!cache.Get(open.files(i).digest(), ArrivalPath(folder, i))) need.add_files(i);
  }
  driver.Send(message);
  for (const uint32_t index : need.files()) {
    const wire::ProgramFile& file = open.files(static_cast<int>(index));
    WEIR_RETURN_IF_ERROR(Receive(file, ArrivalPath(folder, index), driver));
    cache.Put(file.digest(), file.size(), ArrivalPath(folder, index));
  }
  return absl::OkStatus();
}

// A data file is a copy, since a job may write to it.
absl::Status Place(const std::string& arrival, const std::string& path, bool copy) {
  std::error_code error;
  if (copy) {
    std::filesystem::copy_file(arrival, path, error);
    unlink(arrival.c_str());
  } else {
    std::filesystem::rename(arrival, path, error);
  }
  return error ? FileError(error.value(), "create", path) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Installation> InstallProgram(
    const wire::Open& open, const std::string& folder,
    const absl::btree_map<std::string, std::string>& own_libraries, FileCache& cache,
    Link& driver) {
  WEIR_RETURN_IF_ERROR(Check(open));
  const std::string binary_folder = folder + "/bin";
  Installation paths = {.library_folder = folder + "/lib",
                        .working_folder = folder + "/work",
                        .scratch_folder = folder + "/scratch"};
  for (const std::string& path :
       {binary_folder, paths.library_folder, paths.working_folder, paths.scratch_folder}) {
    if (mkdir(path.c_str(), S_IRWXU) != 0) return FileError(errno, "create", path);
  }
  WEIR_RETURN_IF_ERROR(Gather(open, folder, cache, driver));

  for (int i = 0; i < open.files_size(); ++i) {
    const wire::ProgramFile& file = open.files(i);
    const bool is_binary = file.role() == wire::ProgramFile::BINARY;
    const bool is_library = file.role() == wire::ProgramFile::LIBRARY;
    const std::string& parent =
        is_binary ? binary_folder : (is_library ? paths.library_folder : paths.working_folder);
    const std::string path = absl::StrCat(parent, "/", file.name());
    WEIR_RETURN_IF_ERROR(Place(ArrivalPath(folder, i), path, /*copy=*/!is_binary && !is_library));
    if (is_binary) paths.binary = path;
  }
  // Last, so that nothing from the wire is written through one of these links.
  for (const auto& [name, target] : own_libraries) {
    const std::string path = absl::StrCat(paths.library_folder, "/", name);
    if (symlink(target.c_str(), path.c_str()) != 0 && errno != EEXIST) {
      return FileError(errno, "create", path);
    }
  }
  return paths;
}

}  // namespace weir
