#pragma once

#include <memory>

#include "engine/pipeline/session/connection.h"
#include "engine/pipeline/session/session.h"

namespace weir::pipeline::session {

// Answers each connection on a thread of its own, until the parent ends. Then it cancels what
// runs, and ends the process if that takes too long.
//
// The request `cancel` stops all others, and is answered when they have ended.
void Serve(const Control& control, std::unique_ptr<Session> session);

}  // namespace weir::pipeline::session
