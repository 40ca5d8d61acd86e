#include "tests/cluster/subprocess.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace weir {
namespace {

File UnnamedFile() {
  const char* folder = std::getenv("TEST_TMPDIR");
  std::string path = absl::StrCat(folder == nullptr ? "/tmp" : folder, "/output-XXXXXX");
  close(mkostemp(path.data(), O_CLOEXEC));
  absl::StatusOr<File> file = File::Open(path, O_RDWR | O_APPEND);
  CHECK_OK(file);
  unlink(path.c_str());
  return *std::move(file);
}

std::string Contents(const File& file) {
  std::string text(file.Size().value(), '\0');
  CHECK_OK(file.ReadAt(0, absl::MakeSpan(text)));
  return text;
}

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Subprocess::Subprocess(std::vector<std::string> argv, std::vector<std::string> variables)
    : output_(UnnamedFile()), errors_(UnnamedFile()) {
  // getenv() takes the first of two entries with one name.
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  const std::vector<char*> words = Pointers(argv);
  const std::vector<char*> environment = Pointers(variables);
  // The death signal follows the thread that forked, and only the main one lasts.
  const bool on_main_thread = syscall(SYS_gettid) == getpid();
  pid_ = fork();
  CHECK_GE(pid_, 0);
  if (pid_ != 0) return;
  if (on_main_thread) prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(output_.descriptor(), STDOUT_FILENO);
  dup2(errors_.descriptor(), STDERR_FILENO);
  execve(words.front(), words.data(), environment.data());
  _exit(127);
}

Subprocess::Subprocess(Subprocess&& other) noexcept { *this = std::move(other); }

Subprocess& Subprocess::operator=(Subprocess&& other) noexcept {
  std::swap(pid_, other.pid_);
  std::swap(status_, other.status_);
  std::swap(output_, other.output_);
  std::swap(errors_, other.errors_);
  return *this;
}

Subprocess::~Subprocess() {
  Signal(SIGKILL);
  Wait();
}

bool Subprocess::IsRunning() const { return pid_ != 0 && IsAlive(pid_); }

void Subprocess::Signal(int signal) const {
  if (pid_ != 0) kill(pid_, signal);
}

int Subprocess::Wait() {
  if (pid_ != 0) {
    int status = 0;
    CHECK_EQ(TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)), pid_);
    status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    pid_ = 0;
  }
  return status_;
}

std::string Subprocess::Output() const { return Contents(output_); }
std::string Subprocess::Errors() const { return Contents(errors_); }

bool Eventually(absl::FunctionRef<bool()> condition) {
  const absl::Time deadline = absl::Now() + absl::Seconds(20);
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(5));
  }
  return true;
}

bool IsAlive(pid_t pid) {
  // pid (name) state ...
  std::string line;
  std::getline(std::ifstream(absl::StrCat("/proc/", pid, "/stat")), line);
  const size_t name_end = line.rfind(") ");
  return name_end != std::string::npos && line[name_end + 2] != 'Z' && line[name_end + 2] != 'X';
}

}  // namespace weir
