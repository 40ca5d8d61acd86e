#include "engine/pipeline/steps/code_words.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace weir::pipeline {
namespace {

bool IsOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

bool IsShell(std::string_view program) {
  return IsOneOf(program, {"sh", "bash", "dash", "ksh", "zsh"});
}

// The letter of the option after which `program` takes code, or zero.
char CodeOption(std::string_view program) {
  if (IsShell(program) || program.starts_with("python") || IsOneOf(program, {"psql", "duckdb"}))
    return 'c';
  return IsOneOf(program, {"perl", "ruby", "node", "Rscript", "mysql", "sed"}) ? 'e' : '\0';
}

bool StartsWithCode(std::string_view program) {
  return IsOneOf(program, {"awk", "gawk", "mawk", "sed", "jq"});
}

bool TakesOnlyCode(std::string_view program) {
  return IsOneOf(program, {"eval", "let", "ssh", "sqlite3"});
}

// How many of the next words belong to an option of awk, sed or jq.
int ValuesOfOption(std::string_view option) {
  if (IsOneOf(option, {"--arg", "--argjson", "--rawfile", "--slurpfile"})) return 2;
  return IsOneOf(option, {"-v", "-F", "--indent"}) ? 1 : 0;
}

bool IsComparison(const ShellCommand& command, size_t index) {
  return index < command.size() &&
         IsOneOf(command[index].text, {"-eq", "-ne", "-lt", "-le", "-gt", "-ge"});
}

}  // namespace

std::vector<CodeWord> FindCodeWords(const ShellCommand& command) {
  std::vector<CodeWord> found;
  std::string program;  // It may follow another, such as env or timeout.
  bool follows_option = false;
  bool has_code = false;
  int skipped = 0;
  for (size_t i = 0; i < command.size(); ++i) {
    const std::string& text = command[i].text;
    const std::string name = text.substr(text.rfind('/') + 1);
    // [[ ]] evaluates the operands of these, and [ ] takes only numbers anyway.
    if (IsComparison(command, i - 1) || IsComparison(command, i + 1)) {
      found.push_back({i, "the shell"});
    } else if (command[i].role == ShellWord::Role::kOutput || skipped-- > 0) {
      continue;
    } else if (program.empty()) {
      if (CodeOption(name) != '\0' || StartsWithCode(name) || TakesOnlyCode(name)) program = name;
    } else if (command[i].role == ShellWord::Role::kHereDocument) {
      if (!has_code) found.push_back({i, program});
    } else if (text.starts_with('-') && !TakesOnlyCode(program)) {
      const char option = CodeOption(program);
      const bool is_short = !text.starts_with("--") && option != '\0';
      follows_option |=
          is_short && (IsShell(program) ? text.contains(option) : text.ends_with(option));
      has_code |= text == "-f" && StartsWithCode(program);
      skipped = StartsWithCode(program) ? ValuesOfOption(text) : 0;
    } else if (follows_option || TakesOnlyCode(program) || (StartsWithCode(program) && !has_code)) {
      found.push_back({i, program, IsShell(program)});
      follows_option = false;
      has_code = true;
    }
  }
  return found;
}

}  // namespace weir::pipeline
