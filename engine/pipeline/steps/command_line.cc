#include "engine/pipeline/steps/command_line.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "engine/pipeline/steps/code_words.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

using Place = ShellScript::Place;

bool IsPort(std::string_view reference) {
  return reference == "product" || reference.starts_with("product.") ||
         reference.starts_with("inputs.");
}

// It can end no string, call nothing and start no other statement, in any language.
bool IsInert(std::string_view value) {
  return std::ranges::all_of(
      value, [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '-'; });
}

std::string Expansion(std::string_view variable, Place place) {
  std::string plain = absl::StrCat("${", variable, "}");
  if (place == Place::kBare) return absl::StrCat("\"", plain, "\"");
  return place == Place::kSingleQuotes ? absl::StrCat("'\"", plain, "\"'") : plain;
}

}  // namespace

absl::StatusOr<CommandLine> CommandLine::Parse(const Param& body, const Param& scope) {
  WEIR_ASSIGN_OR_RETURN(std::vector<std::string> words, body.AsTexts());
  if (body.is_scalar()) words.insert(words.begin(), {"bash", "-e", "-o", "pipefail", "-c"});
  CommandLine line;
  for (const std::string& word : words) WEIR_RETURN_IF_ERROR(line.Add(word, scope));
  if (line.words_.empty() || line.words_[0].text.empty()) {
    return absl::InvalidArgumentError("the command is empty; give a program and its arguments");
  }
  const auto has_nul = [](const std::string& text) { return text.contains('\0'); };
  if (std::ranges::any_of(words, has_nul) ||
      std::ranges::any_of(line.holes_,
                          [&](const Hole& hole) { return has_nul(hole.value.value_or("")); })) {
    return absl::InvalidArgumentError("an argument holds a NUL byte");
  }
  WEIR_RETURN_IF_ERROR(line.Examine());
  return line;
}

void CommandLine::AddHole(Hole hole, ShellWord& word) {
  word.text += kHole;
  word.holes.push_back(holes_.size());
  holes_.push_back(std::move(hole));
}

absl::Status CommandLine::Add(const std::string& text, const Param& scope) {
  WEIR_ASSIGN_OR_RETURN(const std::vector<TemplatePart> parts, SplitTemplate(text));
  ShellWord word;
  for (const auto& [before, reference] : parts) {
    word.text += before;
    if (!reference.has_value()) continue;
    if (IsPort(*reference)) {
      AddHole({.reference = *reference}, word);
      continue;
    }
    const absl::StatusOr<Param> value = LookUp(scope, *reference);
    if (!value.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          value.status().message(), " (write $${NAME} or $NAME for a shell's own variable)"));
    }
    if (value->kind() == Param::Kind::kList && parts.size() == 1 && before.empty()) {
      WEIR_ASSIGN_OR_RETURN(const std::vector<std::string> items, value->AsTexts());
      for (const std::string& item : items) AddHole({*reference, item}, words_.emplace_back());
      return absl::OkStatus();
    }
    WEIR_ASSIGN_OR_RETURN(std::string filled, LookUpText(scope, *reference));
    AddHole({*reference, std::move(filled)}, word);
  }
  words_.push_back(std::move(word));
  return absl::OkStatus();
}

absl::Status CommandLine::CheckInert(size_t hole, const std::string& program) const {
  const auto& [reference, value] = holes_[hole];
  if (value.has_value() && IsInert(*value)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("${", reference, "} stands in code that ", program,
                   " would run, where only a number or a plain word may; pass it as a further "
                   "argument, or in `env`"));
}

absl::Status CommandLine::Examine() {
  for (const CodeWord& code : FindCodeWords(words_)) {
    if (code.is_shell_script && !script_word_.has_value()) {
      script_word_ = code.word;
      continue;
    }
    for (const size_t hole : words_[code.word].holes)
      WEIR_RETURN_IF_ERROR(CheckInert(hole, code.program));
  }
  if (!script_word_.has_value()) return absl::OkStatus();

  const std::vector<size_t>& holes = words_[*script_word_].holes;
  script_ = ReadScript(words_[*script_word_].text);
  for (const ShellCommand& command : script_.commands) {
    for (const CodeWord& code : FindCodeWords(command)) {
      for (const size_t hole : command[code.word].holes) {
        WEIR_RETURN_IF_ERROR(CheckInert(holes[hole], code.program));
      }
    }
  }
  for (size_t i = 0; i < holes.size(); ++i) {
    if (script_.holes[i] == Place::kArithmetic)
      WEIR_RETURN_IF_ERROR(CheckInert(holes[i], "the shell"));
    if (script_.holes[i] != Place::kLiteral) continue;
    return absl::InvalidArgumentError(absl::StrCat("${", holes_[holes[i]].reference,
                                                   "} stands in a here-document that expands ",
                                                   "nothing; take the quotes off its end word"));
  }
  return absl::OkStatus();
}

std::vector<std::string> CommandLine::ports() const {
  std::vector<std::string> ports;
  for (const Hole& hole : holes_) {
    if (!hole.value.has_value()) ports.push_back(hole.reference);
  }
  return ports;
}

absl::StatusOr<Invocation> CommandLine::Fill(const PathFinder& path_of) const {
  Invocation invocation;
  for (size_t index = 0; index < words_.size(); ++index) {
    std::string& word = invocation.words.emplace_back();
    size_t seen = 0;
    for (const char c : words_[index].text) {
      if (c != kHole) {
        word += c;
        continue;
      }
      const auto& [reference, value] = holes_[words_[index].holes[seen]];
      WEIR_ASSIGN_OR_RETURN(std::string text, value.has_value() ? *value : path_of(reference));
      if (index == script_word_) {
        const std::string variable = absl::StrCat("weir_value_", seen);
        invocation.variables.push_back(absl::StrCat(variable, "=", text));
        text = Expansion(variable, script_.holes[seen]);
      }
      word += text;
      ++seen;
    }
  }
  return invocation;
}

std::vector<std::string> CommandLine::names() const {
  std::vector<std::string> names;
  const auto add = [&](const ShellCommand& command, const std::vector<size_t>* numbers) {
    for (size_t index = 0; index < command.size(); ++index) {
      const ShellWord& word = command[index];
      // Another hole is in a substitution, whose result is unknown.
      if (word.role != ShellWord::Role::kArgument ||
          std::ranges::count(word.text, kHole) != std::ssize(word.holes))
        continue;
      std::string name;
      for (auto hole = word.holes.begin(); const char c : word.text) {
        const std::string itself(1, c);
        name +=
            c != kHole
                ? itself
                : holes_[numbers != nullptr ? (*numbers)[*hole++] : *hole++].value.value_or(itself);
      }
      if (name.empty() || name.contains(kHole)) continue;
      names.push_back(name);
      if (name.contains('=') && !name.ends_with('='))
        names.push_back(name.substr(name.find('=') + 1));
      if (index > 0 && command[index - 1].text == "-m") names.push_back(name + ".py");
    }
  };
  add(words_, nullptr);
  for (const ShellCommand& command : script_.commands) add(command, &words_[*script_word_].holes);
  return names;
}

}  // namespace weir::pipeline
