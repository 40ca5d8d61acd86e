#include "engine/pipeline/steps/command_line.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

bool IsPort(std::string_view reference) {
  return reference == "product" || reference.starts_with("product.") ||
         reference.starts_with("inputs.");
}

std::string_view BaseName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsShell(std::string_view program) {
  static constexpr std::string_view kShells[] = {"sh", "bash", "dash", "ksh", "zsh"};
  return std::ranges::contains(kShells, BaseName(program));
}

// The letter of the option after which `program` takes code, or zero.
char CodeOption(std::string_view program) {
  static constexpr std::string_view kTakeE[] = {"perl", "ruby", "node", "Rscript"};
  if (IsShell(program) || BaseName(program).starts_with("python")) return 'c';
  return std::ranges::contains(kTakeE, BaseName(program)) ? 'e' : '\0';
}

// Follows a script's quotes. A mistake here can spoil a value, but cannot make it code.
class Quotes {
 public:
  void Read(std::string_view text) {
    for (size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      const char open = stack_.back();
      if (open == '\'' || open == '#') {
        if (c == (open == '#' ? '\n' : '\'')) stack_.pop_back();
      } else if (c == '\\') {
        ++i;
      } else if ((c == '"' && open == '"') || (c == ')' && open == '(')) {
        stack_.pop_back();
      } else if (c == '(' ? open != '"' || (i > 0 && text[i - 1] == '$')
                          : open != '"' && (c == '"' || c == '\'')) {
        stack_ += c;
      } else if (c == '#' && open != '"' && (i == 0 || text[i - 1] == ' ' || text[i - 1] == '\n')) {
        stack_ += c;
      }
    }
  }

  std::string Expansion(std::string_view variable) const {
    const std::string plain = absl::StrCat("${", variable, "}");
    if (stack_.back() == '"') return plain;
    return stack_.back() == '\'' ? absl::StrCat("'\"", plain, "\"'")
                                 : absl::StrCat("\"", plain, "\"");
  }

 private:
  std::string stack_ = " ";
};

// The simple commands of a script, roughly, each as its words.
std::vector<std::vector<std::string>> SplitScript(std::string_view script) {
  std::vector<std::vector<std::string>> commands;
  for (const std::string_view command : absl::StrSplit(script, absl::ByAnyChar("|;&()`\n"))) {
    std::vector<std::string> words =
        absl::StrSplit(command, absl::ByAnyChar(" \t<>\"'"), absl::SkipEmpty());
    if (!words.empty()) commands.push_back(std::move(words));
  }
  return commands;
}

}  // namespace

absl::StatusOr<CommandLine> CommandLine::Parse(const Param& body, const Param& scope) {
  WEIR_ASSIGN_OR_RETURN(std::vector<std::string> words, body.AsTexts());
  if (body.is_scalar()) words.insert(words.begin(), {"bash", "-e", "-o", "pipefail", "-c"});
  CommandLine line;
  for (const std::string& word : words) WEIR_RETURN_IF_ERROR(line.Add(word, scope));
  if (line.words_.empty() || Spell(line.words_[0]).empty()) {
    return absl::InvalidArgumentError("the command is empty; give a program and its arguments");
  }
  WEIR_RETURN_IF_ERROR(line.FindScript());
  return line;
}

absl::Status CommandLine::Add(const std::string& text, const Param& scope) {
  WEIR_ASSIGN_OR_RETURN(const std::vector<TemplatePart> parts, SplitTemplate(text));
  Word word;
  for (const auto& [before, reference] : parts) {
    word.push_back({Piece::Kind::kLiteral, before});
    if (!reference.has_value()) continue;
    if (IsPort(*reference)) {
      word.push_back({Piece::Kind::kPort, *reference});
      continue;
    }
    const absl::StatusOr<Param> value = LookUp(scope, *reference);
    if (!value.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          value.status().message(), " (write $${NAME} or $NAME for a shell's own variable)"));
    }
    if (value->kind() == Param::Kind::kList && parts.size() == 1 && before.empty()) {
      WEIR_ASSIGN_OR_RETURN(const std::vector<std::string> items, value->AsTexts());
      for (const std::string& item : items) words_.push_back({{Piece::Kind::kValue, item}});
      return absl::OkStatus();
    }
    WEIR_ASSIGN_OR_RETURN(std::string filled, LookUpText(scope, *reference));
    word.push_back({Piece::Kind::kValue, std::move(filled)});
  }
  words_.push_back(std::move(word));
  return absl::OkStatus();
}

absl::Status CommandLine::FindScript() {
  // The interpreter may follow another program, such as env or timeout.
  std::string program;
  for (size_t i = 0; i + 1 < words_.size(); ++i) {
    const std::string word = Spell(words_[i]);
    if (CodeOption(word) != '\0') program = word;
    const char option = CodeOption(program);
    if (option == '\0' || !word.starts_with('-') || word.starts_with("--") ||
        !word.contains(option)) {
      continue;
    }
    if (IsShell(program)) {
      script_ = i + 1;
    } else if (word.ends_with(option) &&
               !std::ranges::all_of(words_[i + 1], [](const Piece& piece) {
                 return piece.kind == Piece::Kind::kLiteral;
               })) {
      return absl::InvalidArgumentError(absl::StrCat("a ${reference} in the code after ", word,
                                                     " would be run by ", program,
                                                     "; pass it as a further argument"));
    }
    break;
  }
  return absl::OkStatus();
}

std::string CommandLine::Spell(const Word& word) {
  std::string text;
  for (const Piece& piece : word) {
    text += piece.kind == Piece::Kind::kPort ? std::string(1, '\0') : piece.text;
  }
  return text;
}

std::vector<std::string> CommandLine::ports() const {
  std::vector<std::string> ports;
  for (const Word& word : words_) {
    for (const Piece& piece : word) {
      if (piece.kind == Piece::Kind::kPort) ports.push_back(piece.text);
    }
  }
  return ports;
}

absl::StatusOr<Invocation> CommandLine::Fill(const PathFinder& path_of) const {
  Invocation invocation;
  for (size_t i = 0; i < words_.size(); ++i) {
    std::string& word = invocation.words.emplace_back();
    Quotes quotes;
    for (auto [kind, text] : words_[i]) {
      if (kind == Piece::Kind::kPort) {
        WEIR_ASSIGN_OR_RETURN(text, path_of(text));
      }
      if (text.contains('\0')) return absl::InvalidArgumentError("an argument holds a NUL byte");
      if (kind == Piece::Kind::kLiteral) quotes.Read(text);
      if (kind == Piece::Kind::kLiteral || i != script_ || i == 0) {
        word += text;
        continue;
      }
      const std::string variable = absl::StrCat("weir_value_", invocation.variables.size());
      invocation.variables.push_back(absl::StrCat(variable, "=", text));
      word += quotes.Expansion(variable);
    }
  }
  return invocation;
}

std::vector<std::string> CommandLine::programs() const {
  std::vector<std::string> programs = {Spell(words_[0])};
  if (script_ == 0) return programs;
  for (const auto& words : SplitScript(Spell(words_[script_]))) programs.push_back(words[0]);
  return programs;
}

std::vector<std::string> CommandLine::arguments() const {
  std::vector<std::string> words;
  for (size_t i = 1; i < words_.size(); ++i) {
    words.push_back(Spell(words_[i]));
    if (i != script_) continue;
    for (const auto& command : SplitScript(Spell(words_[i]))) words.append_range(command);
    // A path with spaces is a value, or stands in quotes.
    for (const Piece& piece : words_[i]) words.push_back(piece.text);
    words.append_range(
        std::vector<std::string>(absl::StrSplit(Spell(words_[i]), absl::ByAnyChar("\"'"))));
  }
  for (size_t i = words.size(); i-- > 0;) {
    const size_t equals = words[i].find('=');
    if (equals != std::string::npos) words.push_back(words[i].substr(equals + 1));
  }
  std::erase_if(words, [](const std::string& word) { return word.empty() || word.contains('\0'); });
  return words;
}

}  // namespace weir::pipeline
