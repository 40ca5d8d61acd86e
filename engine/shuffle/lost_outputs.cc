#include "engine/shuffle/lost_outputs.h"

#include <optional>
#include <string>
#include <string_view>

#include "absl/strings/cord.h"

namespace weir {
namespace {

constexpr std::string_view kPayload = "weir/lost-outputs";

}  // namespace

absl::Status WithLostOutputs(absl::Status error, absl::Span<const AttemptId> outputs) {
  const std::string_view bytes(reinterpret_cast<const char*>(outputs.data()),
                               outputs.size() * sizeof(AttemptId));
  error.SetPayload(kPayload, absl::Cord(bytes));
  return error;
}

std::vector<AttemptId> LostOutputs(const absl::Status& error) {
  const std::string bytes(error.GetPayload(kPayload).value_or(absl::Cord()));
  std::vector<AttemptId> outputs(bytes.size() / sizeof(AttemptId));
  bytes.copy(reinterpret_cast<char*>(outputs.data()), bytes.size());
  return outputs;
}

}  // namespace weir
