#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/plan/options.h"
#include "engine/storage/scratch_folder.h"
#include "tests/cluster/subprocess.h"

namespace weir {

struct TestClusterShape {
  int workers = 1;
  int slots = 2;
  std::string memory = "512MiB";
  std::vector<std::string> flags;  // More flags for each worker.
};

// Real weir-worker processes on free loopback ports, with credentials and scratch folders of their
// own. A failure to start one aborts the test. Destruction kills them and removes their files.
class TestCluster {
 public:
  explicit TestCluster(TestClusterShape shape = {});
  ~TestCluster();

  int size() const { return static_cast<int>(workers_.size()); }
  const std::string& address(int worker) const { return workers_[worker].address; }
  const std::string& scratch(int worker) const { return workers_[worker].scratch; }
  pid_t pid(int worker) const { return workers_[worker].process.pid(); }
  const std::string& credentials() const { return credentials_; }
  // What the worker and its executors have written to standard error.
  std::string Log(int worker) const { return workers_[worker].process.Errors(); }

  // What a job needs to run here, as options or as flags.
  Options JobOptions() const;
  std::vector<std::string> JobFlags() const;

  // SIGKILL. Returns once the worker is gone.
  void Kill(int worker);
  // SIGSTOP and SIGCONT, for the worker and its executors.
  void Stop(int worker);
  void Continue(int worker);
  // SIGTERM, which starts a drain.
  void Terminate(int worker);
  // Waits for the worker to end, and returns its status as Subprocess::Wait() does.
  int Wait(int worker);
  // Kills the worker if it runs, and starts another with the same address and scratch folder.
  void Restart(int worker);

  std::vector<pid_t> Executors(int worker) const;
  // What the worker's sessions keep on disk. Its cache of binaries does not count.
  std::vector<std::string> SessionFiles(int worker) const;

  // Waits until no executor is left, nor any session's file on a worker that still runs. The
  // error names what remains after 20 s.
  absl::Status AwaitClean() const;

 private:
  struct Worker {
    std::string address = "127.0.0.1:0";
    std::string scratch;
    Subprocess process;
  };

  void Start(Worker& worker) const;
  void SignalWithExecutors(int worker, int signal);

  const TestClusterShape shape_;
  const ScratchFolder root_;
  const std::string credentials_;
  std::vector<Worker> workers_;
};

}  // namespace weir
