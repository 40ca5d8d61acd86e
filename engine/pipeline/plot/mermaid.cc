#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "engine/pipeline/plot/characters.h"
#include "engine/pipeline/plot/plot.h"

namespace weir::pipeline {
namespace {

constexpr std::string_view kClasses =
    "  classDef up_to_date fill:#e6f4ec,stroke:#1b7f4b,color:#17212b\n"
    "  classDef out_of_date fill:#fdf3e0,stroke:#a35f00,color:#17212b\n"
    "  classDef blocked fill:#fbe9e8,stroke:#c9302c,color:#17212b\n";

bool IsAlphanumeric(char32_t character) {
  return character > 0x7f || absl::ascii_isalnum(character);
}

// Labels are read as Markdown and as HTML, so punctuation stays only where it means nothing.
std::string Text(std::string_view text) {
  const std::u32string characters = PrintableCharacters(text);
  std::string escaped;
  for (size_t i = 0; i < characters.size(); ++i) {
    const char32_t character = characters[i];
    const bool inside_word = i > 0 && i + 1 < characters.size() &&
                             IsAlphanumeric(characters[i - 1]) && IsAlphanumeric(characters[i + 1]);
    if (IsAlphanumeric(character) || std::u32string_view(U" ,/").contains(character) ||
        (inside_word && std::u32string_view(U"_-.=").contains(character))) {
      AppendCharacter(character, escaped);
    } else {
      absl::StrAppend(&escaped, "#", static_cast<int>(character), ";");
    }
  }
  return escaped;
}

std::string Arrow(std::string_view line, std::string_view label) {
  return label.empty() ? absl::StrCat(" ", line, " ")
                       : absl::StrCat(" ", line, "|\"", Text(label), "\"| ");
}

// Names the ports that the steps' own names do not give away.
std::string PortNames(const Plot& plot, const Plot::Input& input) {
  const Plot::Box& source = plot.boxes[input.source.step];
  const std::string& from = source.outputs[input.source.port].port;
  if (input.port == (from.empty() ? source.name : from)) return from;
  return absl::StrCat(from, from.empty() ? "" : " ", "as ", input.port);
}

}  // namespace

std::string Mermaid(const Plot& plot) {
  std::string text = "flowchart LR\n";
  for (size_t step = 0; step < plot.boxes.size(); ++step) {
    const Plot::Box& box = plot.boxes[step];
    absl::StrAppend(&text, "  s", step, box.is_side_effect ? "{{" : "[", "\"<b>", Text(box.name),
                    "</b><br/>", Text(box.kind), box.status.empty() ? "" : "<br/>", box.status,
                    "\"", box.is_side_effect ? "}}" : "]",
                    box.status.empty() ? "" : ":::", absl::StrReplaceAll(box.status, {{" ", "_"}}),
                    "\n");
    for (const Plot::Input& input : box.inputs) {
      absl::StrAppend(&text, "  s", input.source.step, Arrow("-->", PortNames(plot, input)), "s",
                      step, "\n");
    }
    for (size_t port = 0; port < box.outputs.size(); ++port) {
      const Plot::Output& output = box.outputs[port];
      if (output.product.empty()) continue;
      absl::StrAppend(&text, "  s", step, Arrow("-.->", output.port), "p", step, "_", port, "[(\"",
                      Text(output.product), "\")]\n");
    }
  }
  return absl::StrCat(text, kClasses);
}

}  // namespace weir::pipeline
