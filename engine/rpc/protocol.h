#pragma once

// What both ends of a connection must agree on.

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace weir {

inline constexpr int kProtocolVersion = 2;

inline constexpr std::string_view kSessionMethod = "Session";
inline constexpr std::string_view kFetchMethod = "Fetch";

inline constexpr std::string_view kWorkerIsDraining = "the worker is shutting down";

// The most bytes in one gRPC message.
inline constexpr size_t kMaxChunkSize = size_t{1} << 20;

inline constexpr absl::Duration kHeartbeatInterval = absl::Seconds(1);
// A peer that sends nothing for this long is dead, frozen or cut off.
inline constexpr absl::Duration kSilenceLimit = absl::Seconds(8);
// How long a name server, or a worker that is dialled, may take to answer.
inline constexpr absl::Duration kAnswerLimit = absl::Seconds(4);

// "/weir.v2.Worker/Session". With the version in the path, any two releases can tell that they
// differ before either parses a message.
std::string MethodPath(std::string_view method, int version = kProtocolVersion);

// The method that `path` names, or an error for the caller if it is of another version.
absl::StatusOr<std::string_view> ParseMethodPath(std::string_view path);

}  // namespace weir
