#include "engine/cluster/program_files.h"

#include <link.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "engine/rpc/crypto.h"
#include "engine/rpc/protocol.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr std::array kGlibcPrefixes = std::to_array<std::string_view>(
    {"ld-linux", "libBrokenLocale.so", "libanl.so", "libc.so", "libc_malloc_debug.so", "libdl.so",
     "libm.so", "libmvec.so", "libnsl.so.1", "libnss_", "libpthread.so", "libresolv.so", "librt.so",
     "libthread_db.so", "libutil.so"});

using Libraries = absl::btree_map<std::string, std::string>;

int AddLibrary(dl_phdr_info* object, size_t /*size*/, void* libraries) {
  const std::filesystem::path path = object->dlpi_name;
  const std::string name = path.filename();
  const auto is_prefix = [&](std::string_view prefix) { return name.starts_with(prefix); };
  // The program itself and the kernel's vDSO have no path.
  if (path.has_parent_path() && std::ranges::none_of(kGlibcPrefixes, is_prefix)) {
    std::error_code ignored;
    static_cast<Libraries*>(libraries)->emplace(name, std::filesystem::absolute(path, ignored));
  }
  return 0;
}

}  // namespace

Libraries LoadedLibraries() {
  Libraries libraries;
  dl_iterate_phdr(AddLibrary, &libraries);
  return libraries;
}

absl::Status ForEachChunk(const File& file, absl::FunctionRef<absl::Status(std::string)> consume) {
  WEIR_ASSIGN_OR_RETURN(const int64_t size, file.Size());
  for (int64_t offset = 0; offset < size; offset += kMaxChunkSize) {
    std::string chunk(std::min<size_t>(size - offset, kMaxChunkSize), '\0');
    WEIR_RETURN_IF_ERROR(file.ReadAt(offset, absl::MakeSpan(chunk)));
    WEIR_RETURN_IF_ERROR(consume(std::move(chunk)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> DigestOf(const File& file) {
  Sha256 digest;
  WEIR_RETURN_IF_ERROR(ForEachChunk(file, [&](const std::string& chunk) {
    digest.Add(chunk);
    return absl::OkStatus();
  }));
  return digest.Finish();
}

}  // namespace weir
