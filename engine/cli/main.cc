#include <algorithm>
#include <array>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/initialize.h"
#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "engine/cli/verb.h"
#include "engine/cluster/executor_main.h"

namespace weir::cli {
namespace {

constexpr std::array kVerbs = {&kSql, &kSubmit, &kWorkers, &kInspect, &kCredentials};

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

bool IsHelp(std::string_view word) { return word == "--help" || word == "-h"; }

void PrintVerbs(std::ostream& out) {
  out << "Usage: weir VERB [arguments]\n\n";
  for (const Verb* verb : kVerbs) out << absl::StrFormat("  %-13s%s\n", verb->name, verb->summary);
  out << "\n`weir VERB --help` says more.\n";
}

int RunVerb(const Verb& verb, absl::Span<const std::string> words) {
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), IsHelp)) {
    std::cout << "Usage: weir " << verb.name << " " << verb.arguments << "\n\n"
              << verb.summary << "\n";
    if (verb.flag_help != nullptr) std::cout << "\n" << verb.flag_help();
    return 0;
  }
  const absl::Status status = verb.run(words);
  if (status.ok()) return 0;
  std::cerr << "weir " << verb.name << ": " << status.message() << "\n";
  if (!absl::IsInvalidArgument(status)) return kFailed;
  std::cerr << "Usage: weir " << verb.name << " " << verb.arguments << "\n";
  return kWrongUsage;
}

int Main(absl::Span<const std::string> words) {
  if (!words.empty()) {
    if (IsHelp(words.front()) || words.front() == "help") {
      PrintVerbs(std::cout);
      return 0;
    }
    const auto verb = std::ranges::find(kVerbs, words.front(), &Verb::name);
    if (verb != kVerbs.end()) return RunVerb(**verb, words.subspan(1));
    std::cerr << "weir: unknown verb " << words.front() << "\n";
  }
  PrintVerbs(std::cerr);
  return kWrongUsage;
}

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) {
  weir::RunExecutorIfAsked();
  absl::InitializeLog();
  return weir::cli::Main(std::vector<std::string>(argv + 1, argv + argc));
}
