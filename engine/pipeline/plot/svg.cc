#include <utf8proc.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "engine/driver/page/dag_layout.h"
#include "engine/pipeline/plot/characters.h"
#include "engine/pipeline/plot/plot.h"

namespace weir::pipeline {
namespace {

// The font has a fixed pitch, so that the width of a text is known without measuring it.
constexpr double kColumnWidth = 7.3;
constexpr size_t kMostCharacters = 44;
constexpr int kPadding = 12;
constexpr int kRowHeight = 20;

// With no variables, which many programs that show or convert SVG do not know.
constexpr std::string_view kStyle = R"(<style>
.page { fill: #fff } .box { fill: #f7f9fb; stroke: #9aa7b5; stroke-width: 1.5 }
line { stroke: #9aa7b5; opacity: 0.4 }
path { fill: none; stroke: #9aa7b5; stroke-width: 1.5 }
text { fill: #17212b } .name { font-weight: bold } .kind, .input, circle { fill: #5f6d7c }
.product { fill: #1a6fd4 }
.up-to-date .box { stroke: #1b7f4b } .up-to-date .status { fill: #1b7f4b }
.out-of-date .box { stroke: #d08a1c } .out-of-date .status { fill: #a35f00 }
.blocked .box { stroke: #c9302c } .blocked .status { fill: #c9302c }
@media (prefers-color-scheme: dark) {
  .page { fill: #0f141a } .box { fill: #181f27 }
  text { fill: #e3e9ef } .kind, .input, circle { fill: #93a1b0 } .product { fill: #5ba7f7 }
  .up-to-date .status { fill: #4cc38a } .out-of-date .status { fill: #e5a942 }
  .blocked .status { fill: #f47570 }
}
</style>
)";

std::string Escaped(std::u32string_view characters) {
  std::string text;
  for (const char32_t character : characters) AppendCharacter(character, text);
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

struct Row {
  // A long text loses its middle: names differ at either end.
  Row(std::string_view style, std::string_view text) : style(style) {
    std::u32string characters = PrintableCharacters(text);
    if (characters.size() > kMostCharacters) {
      characters.replace(kMostCharacters / 2, characters.size() - kMostCharacters + 1, U"\u2026");
    }
    int columns = 0;
    for (const char32_t each : characters) columns += utf8proc_charwidth(static_cast<int>(each));
    width = static_cast<int>(columns * kColumnWidth);
    markup = Escaped(characters);
  }

  std::string_view style;
  std::string markup;
  int width = 0;
};

// A step's box: its name, kind and status, and then a row for each port that has something to say.
struct Card {
  explicit Card(const Plot::Box& box) {
    Add({"name", box.name});
    Add({"kind", box.kind});
    if (!box.status.empty()) Add({"status", box.status});
    heading_rows = rows.size();
    for (const Plot::Input& input : box.inputs) input_ys.push_back(Add({"input", input.port}));
    for (const auto& [port, product] : box.outputs) {
      const std::string text =
          absl::StrCat(port, port.empty() || product.empty() ? "" : ": ", product);
      output_ys.push_back(text.empty() ? Middle(0)
                                       : Add({product.empty() ? "output" : "product", text}));
    }
  }

  static int Middle(size_t row) { return kPadding / 2 + kRowHeight * (2 * row + 1) / 2; }

  // Returns the height of the row's middle.
  int Add(Row row) {
    size.width = std::max(size.width, row.width + 2 * kPadding);
    size.height += kRowHeight;
    rows.push_back(std::move(row));
    return Middle(rows.size() - 1);
  }

  page::Size size = {.width = 110, .height = kPadding};
  std::vector<Row> rows;
  size_t heading_rows = 0;
  std::vector<int> input_ys;
  std::vector<int> output_ys;
};

// What a pointer shows: all that the box may have cut short, and the reasons for its status.
std::string Hint(const Plot::Box& box) {
  std::string hint = Escaped(PrintableCharacters(box.name));
  const auto add = [&](std::string_view line) {
    if (!line.empty()) absl::StrAppend(&hint, "\n", Escaped(PrintableCharacters(line)));
  };
  for (const std::string& reason : box.reasons) add(reason);
  for (const Plot::Output& output : box.outputs) add(output.product);
  return hint;
}

void Draw(const Plot::Box& box, const Card& card, const page::DagLayout::Box& at,
          std::string& out) {
  absl::StrAppendFormat(&out,
                        "<g class=\"step %s\" transform=\"translate(%d %d)\"><title>%s</title>\n"
                        "<rect class=\"box\" width=\"%d\" height=\"%d\" rx=\"7\"%s/>\n",
                        absl::StrReplaceAll(box.status, {{" ", "-"}}), at.x, at.y, Hint(box),
                        at.width, at.height, box.is_side_effect ? " stroke-dasharray=\"5 3\"" : "");
  if (card.rows.size() > card.heading_rows) {
    absl::StrAppendFormat(&out, "<line x2=\"%1$d\" y1=\"%2$d\" y2=\"%2$d\"/>\n", at.width,
                          Card::Middle(card.heading_rows) - kRowHeight / 2);
  }
  constexpr int kBaseline = 4;
  for (size_t index = 0; index < card.rows.size(); ++index) {
    const Row& row = card.rows[index];
    const bool is_output = row.style == "output" || row.style == "product";
    absl::StrAppendFormat(&out, "<text class=\"%s\" x=\"%d\" y=\"%d\"%s>%s</text>\n", row.style,
                          is_output ? at.width - kPadding : kPadding,
                          Card::Middle(index) + kBaseline, is_output ? " text-anchor=\"end\"" : "",
                          row.markup);
  }
  const auto dot = [&](int x, int y) {
    absl::StrAppendFormat(&out, "<circle cx=\"%d\" cy=\"%d\" r=\"3\"/>\n", x, y);
  };
  for (const int y : card.input_ys) dot(0, y);
  for (const int y : card.output_ys) dot(at.width, y);
  out += "</g>\n";
}

page::DagLayout LayOut(const Plot& plot, const std::vector<Card>& cards) {
  std::vector<page::Size> sizes;
  std::vector<page::DagEdge> edges;
  for (int to = 0; to < std::ssize(cards); ++to) {
    sizes.push_back(cards[to].size);
    for (size_t input = 0; input < cards[to].input_ys.size(); ++input) {
      const auto [from, port] = plot.boxes[to].inputs[input].source;
      edges.push_back({from, to, cards[from].output_ys[port], cards[to].input_ys[input]});
    }
  }
  return page::LayOutDag(sizes, edges);
}

// Puts each step's inputs in the order in which their sources lie, so that fewer edges cross.
Plot Untangled(Plot plot) {
  const std::vector<Card> cards(plot.boxes.begin(), plot.boxes.end());
  const page::DagLayout layout = LayOut(plot, cards);
  for (Plot::Box& box : plot.boxes) {
    std::ranges::stable_sort(box.inputs, {}, [&](const Plot::Input& input) {
      const auto [from, port] = input.source;
      return layout.nodes[from].y + cards[from].output_ys[port];
    });
  }
  return plot;
}

}  // namespace

std::string Svg(const Plot& given) {
  const Plot plot = Untangled(given);
  const std::vector<Card> cards(plot.boxes.begin(), plot.boxes.end());
  const page::DagLayout layout = LayOut(plot, cards);
  std::string out = absl::StrFormat(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%1$d\" height=\"%2$d\" "
      "viewBox=\"0 0 %1$d %2$d\" font-size=\"12\" "
      "font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n"
      "%3$s<rect class=\"page\" width=\"100%%\" height=\"100%%\"/>\n",
      layout.size.width, layout.size.height, kStyle);
  for (const std::string& path : layout.edges) {
    absl::StrAppend(&out, "<path d=\"", path, "\"/>\n");
  }
  for (size_t step = 0; step < cards.size(); ++step) {
    Draw(plot.boxes[step], cards[step], layout.nodes[step], out);
  }
  return out + "</svg>\n";
}

}  // namespace weir::pipeline
