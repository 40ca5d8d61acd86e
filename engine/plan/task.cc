#include "engine/plan/task.h"

#include "absl/log/absl_check.h"
#include "absl/status/status.h"
#include "serde/codec.h"

namespace weir {

template <typename Message>
std::string EncodeMessage(const Message& message) {
  return serde::EncodeValue(message);
}

template <typename Message>
Message DecodeMessage(std::string_view bytes) {
  Message message;
  ABSL_CHECK_OK(serde::DecodeValue(bytes, message));
  return message;
}

std::optional<std::string> FailureIn(std::string_view outcome) {
  TaskOutcome decoded;
  if (!serde::DecodeValue(outcome, decoded).ok()) return std::nullopt;
  const auto code = static_cast<absl::StatusCode>(decoded.error_code);
  if (code == absl::StatusCode::kOk || code == absl::StatusCode::kCancelled) return std::nullopt;
  return std::move(decoded.error);
}

template std::string EncodeMessage(const TaskSpec&);
template std::string EncodeMessage(const TaskOutcome&);
template std::string EncodeMessage(const ExecutorUpdate&);
template TaskSpec DecodeMessage(std::string_view);
template TaskOutcome DecodeMessage(std::string_view);
template ExecutorUpdate DecodeMessage(std::string_view);

}  // namespace weir
