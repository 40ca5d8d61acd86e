#pragma once

#include <weir/weir.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "engine/io/file.h"
#include "tests/cluster/subprocess.h"
#include "tests/engine/io/test_folder.h"

namespace weir {

inline constexpr int64_t kLeastMemory = 16 << 20;

// Runs jobs whose scratch files and report lie in the test's folder.
class JobTest : public FolderTest {
 protected:
  // Ends the program that the test was playing, if any, and starts another.
  Context& Start(Options options = {}) {
    End();
    if (options.workers.empty()) {
      options.slots = 2;
      options.scratch = Path("scratch");
      std::filesystem::create_directory(options.scratch);
    }
    options.report = Path("report.json");
    context_ = Context::Create(std::move(options)).value();
    return *context_;
  }

  void End() { context_.reset(); }

  std::string Report() {
    EXPECT_EQ(context_->WriteReport(absl::OkStatus()), absl::OkStatus());
    return ReadFile(Path("report.json")).value();
  }

  // Adds up every `key` in the report.
  double ReportedSum(std::string_view key) {
    const std::vector<std::string> pieces =
        absl::StrSplit(Report(), absl::StrCat("\"", key, "\":"));
    double sum = 0;
    for (size_t i = 1; i < pieces.size(); ++i) sum += std::strtod(pieces[i].c_str(), nullptr);
    return sum;
  }

  // Returns a number of the report's entry for a type, or -1 if there is no such entry.
  double Reported(std::string_view type, std::string_view use, std::string_view codec,
                  std::string_view key) {
    const std::string report = Report();
    const size_t entry = report.find(
        absl::StrCat(R"({"type":")", type, R"(","use":")", use, R"(","codec":")", codec, "\""));
    if (entry == std::string::npos) return -1;
    return std::strtod(&report[report.find(':', report.find(key, entry)) + 1], nullptr);
  }

 private:
  std::unique_ptr<Context> context_;
};

struct Outcome {
  int status;
  std::string output;
  std::string errors;
};

inline Outcome RunShell(const std::string& script) {
  Subprocess shell({"/bin/bash", "-c", script});
  return {shell.Wait(), shell.Output(), shell.Errors()};
}

}  // namespace weir
