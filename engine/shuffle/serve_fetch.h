#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/plan/ids.h"
#include "engine/shuffle/peer_client.h"

namespace weir {

// True if `output` is a complete file in the session's scratch `folder`. If not, its executor may
// still hold it in memory, and can be asked to persist it.
bool OutputIsOnDisk(const std::string& folder, AttemptId output);

// Answers `request` from the files in `folder`, in chunks of the size that it asks for, each valid
// during the call to `write`. Stops when `write` returns false. A missing or damaged output is
// reported inside the stream (see fetch_stream.h), so that the reader learns which one it was.
absl::Status ServeFetch(const std::string& folder, const FetchRequest& request,
                        absl::FunctionRef<bool(std::string_view chunk)> write);

}  // namespace weir
