#include "tests/cluster/test_cluster.h"

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/rpc/credentials.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

// Relative to a test's runfiles.
constexpr char kWorkerBinary[] = "worker/weir-worker";

ScratchFolder MakeRoot() {
  const char* folder = std::getenv("TEST_TMPDIR");
  return ScratchFolder::Create(folder == nullptr ? "" : folder).value();
}

// Tolerates folders that vanish meanwhile.
std::vector<fs::path> Children(const fs::path& folder) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    children.push_back(it->path());
  }
  return children;
}

void AddTree(const fs::path& path, std::vector<std::string>& paths) {
  paths.push_back(path);
  for (const fs::path& child : Children(path)) AddTree(child, paths);
}

}  // namespace

TestCluster::TestCluster(TestClusterShape shape)
    : shape_(std::move(shape)),
      root_(MakeRoot()),
      credentials_(root_.path() + "/credentials"),
      workers_(shape_.workers) {
  CHECK_OK(CreateCredentials(credentials_));
  for (int i = 0; i < size(); ++i) {
    workers_[i].scratch = absl::StrCat(fs::canonical(root_.path()).string(), "/worker-", i);
    Start(workers_[i]);
  }
}

void TestCluster::Start(Worker& worker) const {
  std::vector<std::string> argv = {kWorkerBinary,
                                   "--listen=" + worker.address,
                                   absl::StrCat("--slots=", shape_.slots),
                                   "--memory=" + shape_.memory,
                                   "--scratch=" + worker.scratch,
                                   "--credentials=" + credentials_};
  argv.insert(argv.end(), shape_.flags.begin(), shape_.flags.end());
  worker.process = Subprocess(std::move(argv));
  const Subprocess& process = worker.process;
  Eventually([&] { return process.Output().ends_with('\n') || !process.IsRunning(); });
  const std::string line = process.Output();
  CHECK(line.ends_with('\n')) << kWorkerBinary << " did not start: " << process.Errors();
  worker.address = absl::StripAsciiWhitespace(line.substr(line.rfind(' ')));
}

Options TestCluster::JobOptions() const {
  Options options;
  for (const Worker& worker : workers_) options.workers.push_back(worker.address);
  options.credentials = credentials_;
  return options;
}

std::vector<std::string> TestCluster::JobFlags() const {
  return {"--workers=" + absl::StrJoin(JobOptions().workers, ","), "--credentials=" + credentials_};
}

void TestCluster::Kill(int worker) {
  workers_[worker].process.Signal(SIGKILL);
  Wait(worker);
  // One that was stopped must run to see that its worker has died.
  SignalWithExecutors(worker, SIGCONT);
}

void TestCluster::Stop(int worker) { SignalWithExecutors(worker, SIGSTOP); }
void TestCluster::Continue(int worker) { SignalWithExecutors(worker, SIGCONT); }
void TestCluster::Terminate(int worker) { workers_[worker].process.Signal(SIGTERM); }
int TestCluster::Wait(int worker) { return workers_[worker].process.Wait(); }

void TestCluster::Restart(int worker) {
  Kill(worker);
  Start(workers_[worker]);
}

TestCluster::~TestCluster() {
  for (int i = 0; i < size(); ++i) Kill(i);
}

void TestCluster::SignalWithExecutors(int worker, int signal) {
  workers_[worker].process.Signal(signal);
  for (const pid_t executor : Executors(worker)) kill(executor, signal);
}

std::vector<pid_t> TestCluster::Executors(int worker) const {
  std::vector<pid_t> executors;
  for (const fs::path& process : Children("/proc")) {
    pid_t pid = 0;
    std::error_code error;
    if (absl::SimpleAtoi(process.filename().string(), &pid) &&
        fs::read_symlink(process / "exe", error).string().starts_with(scratch(worker) + "/")) {
      executors.push_back(pid);
    }
  }
  return executors;
}

std::vector<std::string> TestCluster::SessionFiles(int worker) const {
  std::vector<std::string> paths;
  for (const fs::path& run : Children(scratch(worker))) {
    for (const fs::path& entry : Children(run)) {
      if (entry.filename() != "cache") AddTree(entry, paths);
    }
  }
  return paths;
}

absl::Status TestCluster::AwaitClean() const {
  std::vector<std::string> left;
  const bool clean = Eventually([&] {
    left.clear();
    for (int i = 0; i < size(); ++i) {
      for (const pid_t executor : Executors(i)) left.push_back(absl::StrCat("executor ", executor));
      if (workers_[i].process.IsRunning()) left.append_range(SessionFiles(i));
    }
    return left.empty();
  });
  return clean ? absl::OkStatus() : absl::InternalError("left: " + absl::StrJoin(left, ", "));
}

}  // namespace weir
