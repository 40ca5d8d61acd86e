#include "engine/driver/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "absl/strings/str_format.h"

namespace weir {
namespace {

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) == 1 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

size_t Columns() {
  winsize size = {};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressLine::ProgressLine() : enabled_(CanRedraw()) {}

void ProgressLine::Show(size_t finished, size_t tasks, absl::Duration elapsed,
                        std::string_view title) {
  constexpr size_t kWidth = 20;
  const std::string bar(tasks == 0 ? 0 : kWidth * finished / tasks, '#');
  std::string line = absl::StrFormat("[%-*s] %d/%d tasks  %.1f s  %s", kWidth, bar, finished, tasks,
                                     absl::ToDoubleSeconds(elapsed), title);
  line = line.substr(0, Columns() - 1);  // A line that wraps cannot be redrawn.
  if (line == shown_) return;
  shown_ = std::move(line);
  absl::FPrintF(stderr, "\r%s\033[K", shown_);
}

void ProgressLine::Erase() {
  if (!std::exchange(shown_, "").empty()) absl::FPrintF(stderr, "\r\033[K");
}

void ProgressLine::Note(std::string_view text) {
  Erase();
  absl::FPrintF(stderr, "weir: %s\n", text);
}

}  // namespace weir
