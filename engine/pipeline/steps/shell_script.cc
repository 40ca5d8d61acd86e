#include "engine/pipeline/steps/shell_script.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace weir::pipeline {
namespace {

using Place = ShellScript::Place;
using Role = ShellWord::Role;

class Reader {
 public:
  explicit Reader(std::string_view text) : rest_(text) {}

  ShellScript Read() && {
    while (!rest_.empty()) {
      const char c = rest_[0];
      rest_.remove_prefix(1);
      Take(c);
    }
    while (!levels_.empty()) Leave();
    return std::move(script_);
  }

 private:
  // The script itself, or what parentheses or backticks hold.
  struct Level {
    char closer = ' ';
    bool is_arithmetic = false;
    char quote = '\0';
    ShellCommand command;
    std::optional<ShellWord> word;
    Role next_role = Role::kArgument;
    bool is_quoted = false;
  };
  struct HereDocument {
    std::string end;
    bool is_literal;
    size_t command;
  };

  Level& level() { return levels_.back(); }
  ShellWord& word() { return level().word ? *level().word : level().word.emplace(); }

  void AddHole(Place place, ShellWord& to) {
    // What a substitution prints becomes part of the words around it.
    for (Level& outer : levels_) {
      if (outer.word && &*outer.word != &to) outer.word->holes.push_back(script_.holes.size());
    }
    to.holes.push_back(script_.holes.size());
    script_.holes.push_back(place);
  }

  void AddCharacter(char c) {
    word().text += c;
    if (c != kHole) return;
    AddHole(level().is_arithmetic   ? Place::kArithmetic
            : level().quote == '"'  ? Place::kDoubleQuotes
            : level().quote == '\'' ? Place::kSingleQuotes
                                    : Place::kBare,
            word());
  }

  void Take(char c) {
    const char quote = level().quote;
    if (quote != '\0' && c == quote) {
      level().quote = '\0';
    } else if (quote == '\'') {
      AddCharacter(c);
    } else if (c == '\\' && !rest_.empty()) {
      level().is_quoted = true;
      if (rest_[0] != '\n') AddCharacter(rest_[0]);
      rest_.remove_prefix(1);
    } else if (c == '`') {
      level().closer == '`' ? Leave() : Enter('`', false);
    } else if (c == '$' && absl::ConsumePrefix(&rest_, "(")) {
      word();
      Enter(')', rest_.starts_with('('));
    } else if (quote == '"') {
      AddCharacter(c);
    } else {
      TakeUnquoted(c);
    }
  }

  void TakeUnquoted(char c) {
    if (c == '"' || c == '\'') {
      word();
      level().quote = c;
      level().is_quoted = true;
    } else if (c == '(') {
      Enter(')', level().is_arithmetic || rest_.starts_with('('));
    } else if (c == ')' && level().closer == ')') {
      Leave();
    } else if (level().is_arithmetic) {
      AddCharacter(c);
    } else if (c == '#' && !level().word) {
      const std::string_view comment = rest_.substr(0, rest_.find('\n'));
      script_.holes.insert(script_.holes.end(), std::ranges::count(comment, kHole), Place::kBare);
      rest_.remove_prefix(comment.size());
    } else if (c == '>' || c == '<') {
      EndWord();
      const bool is_doubled = absl::ConsumePrefix(&rest_, std::string(1, c));
      const bool is_here = c == '<' && is_doubled && !absl::ConsumePrefix(&rest_, "<");
      absl::ConsumePrefix(&rest_, is_here ? "-" : "&");
      level().next_role = is_here    ? Role::kHereDocument
                          : c == '>' ? Role::kOutput
                                     : Role::kArgument;
    } else if (std::string_view("|;&)\n").contains(c)) {
      EndCommand();
      if (c == '\n') ReadHereDocuments();
    } else if (c == ' ' || c == '\t') {
      EndWord();
    } else {
      AddCharacter(c);
    }
  }

  void Enter(char closer, bool is_arithmetic) {
    levels_.push_back({.closer = closer, .is_arithmetic = is_arithmetic});
  }

  void Leave() {
    EndCommand();
    levels_.pop_back();
  }

  void EndWord() {
    if (!level().word) return;
    ShellWord ended = *std::exchange(level().word, std::nullopt);
    ended.role = std::exchange(level().next_role, Role::kArgument);
    const bool is_quoted = std::exchange(level().is_quoted, false);
    if (ended.role == Role::kHereDocument) {
      pending_.push_back({std::move(ended.text), is_quoted, script_.commands.size()});
    } else {
      level().command.push_back(std::move(ended));
    }
  }

  void EndCommand() {
    EndWord();
    script_.commands.push_back(std::exchange(level().command, {}));
  }

  void ReadHereDocuments() {
    for (const HereDocument& document : std::exchange(pending_, {})) {
      ShellWord body = {.role = Role::kHereDocument};
      while (!rest_.empty()) {
        const std::string_view line = rest_.substr(0, rest_.find('\n'));
        rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
        if (absl::StripLeadingAsciiWhitespace(line) == document.end) break;
        const Place place = document.is_literal    ? Place::kLiteral
                            : line.contains("$((") ? Place::kArithmetic
                                                   : Place::kDoubleQuotes;
        for (auto holes = std::ranges::count(line, kHole); holes > 0; --holes) AddHole(place, body);
      }
      script_.commands[document.command].push_back(std::move(body));
    }
  }

  std::string_view rest_;
  std::vector<Level> levels_ = std::vector<Level>(1);
  std::vector<HereDocument> pending_;
  ShellScript script_;
};

}  // namespace

ShellScript ReadScript(std::string_view text) { return Reader(text).Read(); }

}  // namespace weir::pipeline
