#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/param.h"

namespace weir::pipeline {

struct Invocation {
  std::vector<std::string> words;      // The program, and its arguments.
  std::vector<std::string> variables;  // NAME=VALUE, besides this process's own.
};

// The body of a `command` step: a list of words, or a script for bash. A reference in a shell's
// script becomes a variable, so its value is never parsed.
class CommandLine {
 public:
  // Gives the path for "inputs.NAME", "product" or "product.PORT".
  using PathFinder = std::function<absl::StatusOr<std::string>(const std::string& reference)>;

  static absl::StatusOr<CommandLine> Parse(const Param& body, const Param& scope);

  // The references to ports, in order.
  std::vector<std::string> ports() const;
  absl::StatusOr<Invocation> Fill(const PathFinder& path_of) const;

  // The words that may name a program, and those that may name another file.
  std::vector<std::string> programs() const;
  std::vector<std::string> arguments() const;

 private:
  struct Piece {
    enum class Kind : uint8_t { kLiteral, kValue, kPort };

    Kind kind;
    std::string text;
  };
  using Word = std::vector<Piece>;

  absl::Status Add(const std::string& text, const Param& scope);
  absl::Status FindScript();
  // With NUL for each port.
  static std::string Spell(const Word& word);

  std::vector<Word> words_;
  size_t script_ = 0;  // The word that a shell parses, if it is not zero.
};

}  // namespace weir::pipeline
