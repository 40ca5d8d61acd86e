// Takes the real Executor's place at link time. A task is "COMMAND ARGUMENT", and runs on a thread
// of its own.

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/flags/flag.h"
#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/synchronization/mutex.h"
#include "engine/executor/executor.h"
#include "engine/io/file.h"

ABSL_FLAG(std::string, colour, "grey", "A flag of the job's own.");

extern "C" const char* Greeting();

namespace weir {

thread_local AttemptId running_attempt = 0;

RunningTask CurrentTask() {
  return {running_attempt, 5, running_attempt == 0 ? "" : "Map at job.cc:7"};
}

std::string DescribeCurrentRecord() { return "\n  record: 42"; }

[[gnu::noinline]] void WriteThrough(volatile int* pointer) { *pointer = 1; }

[[gnu::noinline]] int RecurseWithoutEnd(const volatile int* above) {
  const volatile int depth = *above + 1;
  return depth < 0 ? 0 : RecurseWithoutEnd(&depth) + depth;
}

class Executor::Impl {
 public:
  std::string Perform(AttemptId attempt, const std::string& command, const std::string& argument) {
    if (command == "echo") return argument;
    if (command == "pid") return absl::StrCat(getpid());
    if (command == "colour") return absl::GetFlag(FLAGS_colour);
    if (command == "limit") return absl::StrCat(memory_limit.load());
    if (command == "greet") return Greeting();
    if (command == "read") return ReadFile(argument).value_or("missing");
    if (command == "write") return WriteFile(config.scratch_folder + "/file", "x").ToString();
    if (command == "variable") return std::getenv(argument.c_str()) == nullptr ? "unset" : "set";
    if (command == "fetch") return Fetch(argument);
    if (command == "segv") WriteThrough(nullptr);
    if (const volatile int depth = 0; command == "overflow") RecurseWithoutEnd(&depth);
    if (command == "throw") throw std::runtime_error(argument);
    if (command == "exit") std::exit(3);
    CHECK(command != "check") << argument;

    const absl::MutexLock lock(mu);
    if (command == "history") return history;
    const auto released = [&] { return stopping || cancelled.contains(attempt); };
    mu.Await(absl::Condition(&released));
    return "cancelled";
  }

  std::string Fetch(const std::string& address) const {
    const auto stream = peers->Fetch(address, {.outputs = {41, 42}, .begin = 0, .end = 1});
    std::string bytes;
    while (true) {
      const absl::StatusOr<std::string_view> chunk = stream->Next();
      if (!chunk.ok()) return chunk.status().ToString();
      if (chunk->empty()) return "fetched " + bytes;
      bytes += *chunk;
    }
  }

  void Record(const std::string& event) {
    const absl::MutexLock lock(mu);
    absl::StrAppend(&history, event, ";");
  }

  ExecutorConfig config;
  PeerClient* peers;
  TaskDone task_done;
  std::atomic<int64_t> memory_limit = 0;
  absl::Mutex mu;
  std::string history;
  absl::flat_hash_set<AttemptId> cancelled;
  bool stopping = false;
  std::vector<std::jthread> threads;
};

Executor::Executor(ExecutorConfig config, PeerClient* peers, TaskDone task_done)
    : impl_(std::make_unique<Impl>(std::move(config), peers, std::move(task_done))) {}

Executor::~Executor() {
  const absl::MutexLock lock(impl_->mu);
  impl_->stopping = true;
}

void Executor::Update(const std::string& update) { impl_->Record(update); }

void Executor::Run(AttemptId attempt, const std::string& task) {
  const absl::MutexLock lock(impl_->mu);
  impl_->threads.emplace_back([impl = impl_.get(), attempt, task] {
    std::vector<char> handler_stack(size_t{64} << 10);
    stack_t stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
    sigaltstack(&stack, nullptr);
    running_attempt = attempt;
    const std::pair<std::string, std::string> words = absl::StrSplit(task, absl::MaxSplits(' ', 1));
    impl->task_done(attempt, impl->Perform(attempt, words.first, words.second));
    stack.ss_flags = SS_DISABLE;
    sigaltstack(&stack, nullptr);
  });
}

void Executor::Cancel(AttemptId attempt) {
  const absl::MutexLock lock(impl_->mu);
  impl_->cancelled.insert(attempt);
}

absl::Status Executor::Persist(absl::Span<const AttemptId> outputs) {
  impl_->Record("persist " + absl::StrJoin(outputs, ","));
  return absl::OkStatus();
}

void Executor::LimitHeldMemory(int64_t bytes) { impl_->memory_limit = bytes; }

}  // namespace weir
