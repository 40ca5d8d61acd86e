#include <algorithm>
#include <array>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "engine/cli/verb.h"

// The scripts hold no verb or flag. They ask `weir completion -- WORDS`, where WORDS are those
// after `weir`, up to the one being typed, and offer files if it has no answer.
namespace weir::cli {
namespace {

struct Script {
  std::string_view shell;
  std::string_view text;
};

constexpr std::array<Script, 3> kScripts = {{
    {"bash", R"script(_weir() {
  mapfile -t COMPREPLY < <(weir completion -- "${COMP_WORDS[@]:1:COMP_CWORD}")
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
}
complete -o default -F _weir weir
)script"},
    {"zsh", R"script(#compdef weir
_weir() {
  local -a offers=(${(f)"$(weir completion -- "${(@)words[2,CURRENT]}")"})
  offers=("${(@)offers/$'\t'/:}")
  if [[ -n $offers ]]; then _describe weir offers; else _files; fi
}
if [[ $funcstack[1] == _weir ]]; then _weir; else compdef _weir weir; fi
)script"},
    {"fish", R"script(function __weir_offers
    set -l typed (commandline --current-process --tokenize --cut-at-cursor)
    set -l current (commandline --current-token --cut-at-cursor)
    weir completion -- $typed[2..] "$current" | string match --regex '.+'
    or __fish_complete_path "$current"
end
complete --command weir --no-files --arguments '(__weir_offers)'
)script"},
}};

void Offer(std::string_view word, std::string_view meaning, std::string_view typed) {
  if (word.starts_with(typed)) std::cout << word << "\t" << meaning << "\n";
}

// line := "  --" name " " [VALUE] spaces help
void OfferFlags(const Verb& verb, std::string_view typed) {
  Offer("--help", "Shows the flags and examples", typed);
  const std::string help = verb.flag_help == nullptr ? "" : verb.flag_help();
  for (const std::string_view line : absl::StrSplit(help, '\n')) {
    if (!line.starts_with("  --")) continue;
    std::vector<std::string_view> parts = absl::StrSplit(line.substr(2), absl::MaxSplits(' ', 2));
    parts.resize(3);
    Offer(parts[0], absl::StripAsciiWhitespace(parts[2]), typed);
  }
}

void OfferWords(absl::Span<const std::string> before, std::string_view typed) {
  const std::vector<const Verb*> verbs = ListedVerbs();
  if (before.empty() || (before.size() == 1 && before.front() == "help")) {
    for (const Verb* verb : verbs) Offer(verb->name, verb->summary, typed);
    if (before.empty() && typed.starts_with('-')) {
      Offer("--help", "Lists the verbs", typed);
      Offer("--version", "Prints the version", typed);
    }
    return;
  }
  const auto verb = std::ranges::find(verbs, before.front(), &Verb::name);
  if (verb == verbs.end() || std::ranges::contains(before, "--")) return;
  if (typed.starts_with('-')) {
    OfferFlags(**verb, typed);
  } else if (before.size() == 1) {
    for (const std::string_view word :
         absl::StrSplit((*verb)->first_words, ' ', absl::SkipEmpty())) {
      Offer(word, "", typed);
    }
  }
}

absl::Status Complete(absl::Span<const std::string> words) {
  if (words.size() > 1 && words.front() == "--") {
    OfferWords(words.subspan(1, words.size() - 2), words.back());
    return absl::OkStatus();
  }
  for (const Script& script : kScripts) {
    if (words.size() == 1 && words.front() == script.shell) {
      std::cout << script.text;
      return absl::OkStatus();
    }
  }
  return absl::InvalidArgumentError("give one shell: bash, zsh or fish");
}

}  // namespace

constinit const Verb kCompletion = {
    .name = "completion",
    .arguments = "bash|zsh|fish",
    .summary = "Prints a script that lets a shell complete verbs and flags.",
    .examples =
        "  source <(weir completion bash)    # In ~/.bashrc.\n"
        "  source <(weir completion zsh)     # In ~/.zshrc, after compinit.\n"
        "  weir completion fish | source     # In ~/.config/fish/config.fish.\n",
    .flag_help = nullptr,
    .run = Complete,
    .first_words = "bash zsh fish",
};

}  // namespace weir::cli
