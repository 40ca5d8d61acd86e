#include "engine/cluster/invocation.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "absl/flags/commandlineflag.h"
#include "absl/flags/reflection.h"
#include "absl/strings/str_cat.h"

namespace weir {
namespace {

// These only steer Abseil's parser, and what they did shows in the other flags.
constexpr std::array<std::string_view, 4> kParserFlags = {"flagfile", "fromenv", "tryfromenv",
                                                          "undefok"};

}  // namespace

wire::Invocation CaptureInvocation(const std::vector<std::string>& argv) {
  wire::Invocation invocation;
  invocation.mutable_argv()->Assign(argv.begin(), argv.end());
  for (const auto& [name, flag] : absl::GetAllFlags()) {
    std::string value = flag->CurrentValue();
    if (value != flag->DefaultValue() && !std::ranges::contains(kParserFlags, name)) {
      (*invocation.mutable_flags())[name] = std::move(value);
    }
  }
  return invocation;
}

absl::Status ApplyFlags(const wire::Invocation& invocation) {
  for (const auto& [name, value] : invocation.flags()) {
    absl::CommandLineFlag* flag = absl::FindCommandLineFlag(name);
    std::string error = "the executor has no such flag";
    if (flag == nullptr || !flag->ParseFrom(value, &error)) {
      return absl::InvalidArgumentError(absl::StrCat("cannot forward --", name, ": ", error));
    }
  }
  return absl::OkStatus();
}

}  // namespace weir
