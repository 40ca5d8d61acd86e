#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"

namespace weir::cli {

// One verb of the `weir` command. Each has a file of its own, and a line in commands.cc's table.
struct Verb {
  std::string_view name;
  std::string_view arguments;  // As in the usage line.
  std::string_view summary;
  std::string_view examples;  // Indented lines, each with its line feed.
  // The help's lines about flags. Null if the verb has none.
  std::string (*flag_help)();
  // Takes the words after the verb. InvalidArgument means wrong usage.
  absl::Status (*run)(absl::Span<const std::string> words);
  std::string_view first_words;  // Fixed words that may follow the verb, for completion: "a b".
};

// The verbs that help and completion offer: all but the internal ones.
std::vector<const Verb*> ListedVerbs();

extern const Verb kInit;
extern const Verb kRun;
extern const Verb kStatus;
extern const Verb kShow;
extern const Verb kPlot;
extern const Verb kClean;
extern const Verb kServe;
extern const Verb kSession;
extern const Verb kLedger;
extern const Verb kSql;
extern const Verb kSubmit;
extern const Verb kWorkers;
extern const Verb kInspect;
extern const Verb kCredentials;
extern const Verb kCompletion;

}  // namespace weir::cli
