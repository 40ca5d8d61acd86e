#pragma once

// The messages that more than one kind of process sends.

#include <cstdint>

#include "engine/plan/ids.h"
#include "proto/wire.pb.h"

namespace weir {

inline wire::Message UpdateMessage(uint32_t generation) {
  wire::Message message;
  message.mutable_update()->set_generation(generation);
  return message;
}

inline wire::Message RunMessage(uint32_t generation, AttemptId attempt) {
  wire::Message message;
  message.mutable_run()->set_generation(generation);
  message.mutable_run()->set_attempt(attempt);
  return message;
}

inline wire::Message CancelMessage(uint32_t generation, AttemptId attempt) {
  wire::Message message;
  message.mutable_cancel()->set_generation(generation);
  message.mutable_cancel()->set_attempt(attempt);
  return message;
}

inline wire::Message StartedMessage() {
  wire::Message message;
  message.mutable_started();
  return message;
}

inline wire::Message TaskDoneMessage(AttemptId attempt) {
  wire::Message message;
  message.mutable_task_done()->set_attempt(attempt);
  return message;
}

}  // namespace weir
