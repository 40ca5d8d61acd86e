#pragma once

#include "engine/executor/task_context.h"
#include "engine/shuffle/cancellation.h"
#include "engine/shuffle/output_store.h"
#include "engine/shuffle/peer_client.h"

namespace weir {

// Builds the stage's operators and runs them on the calling thread. Fills in `task.outcome`.
void RunTask(TaskContext& task, OutputStore& store, PeerClient* peers, Cancellation& cancellation);

}  // namespace weir
