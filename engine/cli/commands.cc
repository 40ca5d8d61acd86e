#include "engine/cli/commands.h"

#include <algorithm>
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
#include "engine/plan/nearest_name.h"
#include "engine/version/version.h"

namespace weir::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

bool IsHelp(std::string_view word) { return word == "--help" || word == "-h"; }

std::vector<const Verb*> Verbs() {
  std::vector verbs = ListedVerbs();
  verbs.push_back(&kSession);  // The Python package starts it.
  return verbs;
}

void PrintVerbs(std::ostream& out) {
  out << "Usage: weir VERB [arguments]\n\n";
  for (const Verb* verb : ListedVerbs())
    out << absl::StrFormat("  %-13s%s\n", verb->name, verb->summary);
  out << "\nExamples:\n"
         "  weir init demo && cd demo && weir run\n"
         "  weir sql \"SELECT count(*) FROM 'sales/*.parquet'\"\n"
         "\n`weir VERB --help` says more, and `weir --version` prints the version.\n";
}

int RunVerb(const Verb& verb, absl::Span<const std::string> words) {
  if (std::any_of(words.begin(), std::ranges::find(words, "--"), IsHelp)) {
    std::cout << "Usage: weir " << verb.name << " " << verb.arguments << "\n\n"
              << verb.summary << "\n";
    if (!verb.examples.empty()) std::cout << "\nExamples:\n" << verb.examples;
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

int RefuseVerb(std::string_view word) {
  std::vector<std::string_view> names;
  for (const Verb* verb : ListedVerbs()) names.push_back(verb->name);
  std::cerr << "weir: unknown verb " << word;
  if (const std::string_view nearest = NearestName(word, names); !nearest.empty()) {
    std::cerr << "; did you mean " << nearest << "?\n";
  } else {
    std::cerr << "\n";
    PrintVerbs(std::cerr);
  }
  return kWrongUsage;
}

int Dispatch(absl::Span<const std::string> words) {
  if (words.empty()) {
    PrintVerbs(std::cerr);
    return kWrongUsage;
  }
  const std::string& first = words.front();
  if (first == "--version") {
    std::cout << "weir " << kVersion << "\n";
    return 0;
  }
  if (IsHelp(first) || first == "help") {
    if (words.size() > 1 && !IsHelp(words[1])) return Dispatch({words[1], "--help"});
    PrintVerbs(std::cout);
    return 0;
  }
  const std::vector<const Verb*> verbs = Verbs();
  const auto verb = std::ranges::find(verbs, first, &Verb::name);
  return verb == verbs.end() ? RefuseVerb(first) : RunVerb(**verb, words.subspan(1));
}

}  // namespace

std::vector<const Verb*> ListedVerbs() {
  return {&kInit, &kRun,    &kStatus, &kShow,    &kPlot,    &kClean,       &kServe,
          &kSql,  &kLedger, &kSubmit, &kWorkers, &kInspect, &kCredentials, &kCompletion};
}

int Main(int argc, char** argv) {
  RunExecutorIfAsked();
  absl::InitializeLog();
  return Dispatch(std::vector<std::string>(argv + 1, argv + argc));
}

}  // namespace weir::cli
