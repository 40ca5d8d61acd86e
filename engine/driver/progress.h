#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/time/time.h"

namespace weir {

// One line on standard error that redraws itself. Silent unless that is a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Erase(); }

  bool enabled() const { return enabled_; }
  void Show(size_t finished, size_t tasks, absl::Duration elapsed, std::string_view title);
  void Erase();
  // Prints a line that stays, on a terminal or not.
  void Note(std::string_view text);

 private:
  const bool enabled_;
  std::string shown_;
};

}  // namespace weir
