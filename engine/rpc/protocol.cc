#include "engine/rpc/protocol.h"

#include <utility>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace weir {
namespace {

constexpr std::string_view kBeforeVersion = "/weir.v";
constexpr std::string_view kAfterVersion = ".Worker/";

}  // namespace

std::string MethodPath(std::string_view method, int version) {
  return absl::StrCat(kBeforeVersion, version, kAfterVersion, method);
}

absl::StatusOr<std::string_view> ParseMethodPath(std::string_view path) {
  const bool has_prefix = absl::ConsumePrefix(&path, kBeforeVersion);
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(path, kAfterVersion);
  int version = 0;
  if (!has_prefix || !absl::SimpleAtoi(parts.first, &version)) {
    return absl::UnimplementedError("this is a weir-worker, which has no such service");
  }
  if (version != kProtocolVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the worker speaks protocol version ", kProtocolVersion, " and this program version ",
        version, "; build both from the same release of Weir"));
  }
  return parts.second;
}

}  // namespace weir
