#include <algorithm>
#include <bit>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "arrow/util/utf8.h"
#include "engine/pipeline/model/problems.h"
#include "engine/pipeline/yaml/load.h"
#include "engine/pipeline/yaml/parse_json.h"
#include "engine/pipeline/yaml/tree_size.h"
#include "yaml-cpp/eventhandler.h"
#include "yaml-cpp/exceptions.h"
#include "yaml-cpp/parser.h"

namespace weir::pipeline {
namespace {

// yaml-cpp can take a hundred times as much memory as its text.
constexpr size_t kMaxYamlBytes = size_t{8} << 20;
constexpr int64_t kMaxAliasBytes = int64_t{256} << 20;

constexpr std::string_view kCoreTag = "tag:yaml.org,2002:";

using Lines = std::vector<std::string_view>;

// A fault after which nothing more can be read.
struct Refusal {
  int line;
  std::string message;
};

std::string_view LineAt(const Lines& lines, int line) {
  return line >= 1 && line <= std::ssize(lines) ? lines[line - 1] : "";
}

// Refuses what looks like a space, where YAML takes only that.
void CheckSpaces(const Lines& lines, int line) {
  const std::string_view text = LineAt(lines, line);
  const std::string_view rest = text.substr(std::min(text.size(), text.find_first_not_of(' ')));
  if (rest.starts_with('\t')) {
    throw Refusal{line, "this line is indented with a tab; YAML takes only spaces"};
  }
  if (rest.starts_with("\u00a0") || rest.find(":\u00a0") < rest.find(": ")) {
    throw Refusal{line, "this line has a no-break space; type a plain one in its place"};
  }
}

// yaml-cpp turns the escapes \_ and \N into one byte each, where UTF-8 has two.
std::string Repaired(std::string_view text) {
  std::string repaired;
  int expected = 0;  // The bytes that the current character still has.
  for (const unsigned char byte : text) {
    const int ones = std::countl_one(byte);
    if (ones == 1 && expected == 0) repaired += '\xc2';
    expected = std::max(0, ones == 1 ? expected - 1 : ones - 1);
    repaired += static_cast<char>(byte);
  }
  return repaired;
}

// Makes a tree of the parser's events. yaml-cpp's own tree would hide repeated keys.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(const Lines& lines, bool keeps_lines) : lines_(lines), keeps_lines_(keeps_lines) {}

  Param TakeRoot() { return std::move(root_); }
  int last_line() const { return last_line_; }

  void OnDocumentStart(const YAML::Mark& mark) override { document_line_ = mark.line + 1; }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The parser has dropped the spelling, and `null` is the name of a file option.
    Add(WantsKey() ? Param("null") : Param(), mark.line + 1, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const int line = mark.line + 1;
    CheckTag(tag, line);
    const bool is_text = tag == "!" || tag == absl::StrCat(kCoreTag, "str");
    Add(is_text ? Param(Repaired(text)) : Param::FromWord(text), line, anchor,
        !is_text && text == "<<");
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const int line = mark.line + 1;
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw Refusal{line, "this alias stands inside its own anchor"};
    const TreeSize size = Measure(found->second);
    CheckDepth(size.depth, line);
    if ((alias_bytes_ += size.bytes) > kMaxAliasBytes) {
      throw Refusal{line, "the aliases expand to more than 256 MiB; repeat less"};
    }
    Add(found->second, line, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    Begin(false, mark, tag, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    Begin(true, mark, tag, anchor, style);
  }
  void OnSequenceEnd() override { End(); }
  void OnMapEnd() override { End(); }

 private:
  struct Key {
    std::string text;
    int line;
    bool is_merge;
  };
  struct Open {
    bool is_map;
    bool is_block;
    int line;
    YAML::anchor_t anchor;
    Param map = Param::Map();
    std::vector<Param> items;  // Of a list.
    absl::flat_hash_map<std::string, int> key_lines;
    std::optional<Key> key;     // That waits for its value.
    std::vector<Param> merged;  // The maps after <<.
  };

  bool WantsKey() const { return !open_.empty() && open_.back().is_map && !open_.back().key; }

  static void CheckTag(std::string_view tag, int line) {
    std::string_view name = tag;
    if (tag.size() <= 1) return;
    for (const std::string_view core : {"str", "int", "float", "bool", "null", "map", "seq"}) {
      if (tag == absl::StrCat(kCoreTag, core)) return;
    }
    const bool is_core = absl::ConsumePrefix(&name, kCoreTag);
    throw Refusal{line, absl::StrCat("unknown tag ", is_core ? "!!" : "", name,
                                     "; put a text that starts with ! in quotes")};
  }

  void CheckDepth(int more, int line) const {
    if (std::ssize(open_) + more <= kMaxDepth) return;
    throw Refusal{line, absl::StrCat("lists and maps are nested more than ", kMaxDepth, " deep")};
  }

  void Begin(bool is_map, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
             YAML::EmitterStyle::value style) {
    const int line = mark.line + 1;
    CheckTag(tag, line);
    CheckDepth(1, line);
    open_.push_back({.is_map = is_map,
                     .is_block = style == YAML::EmitterStyle::Block,
                     .line = line,
                     .anchor = anchor});
  }

  void End() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (const Param& map : done.merged) {
      for (size_t i = 0; i < map.keys().size(); ++i) {
        if (!done.key_lines.emplace(map.keys()[i], 0).second) continue;
        done.map.Append(map.keys()[i], map.items()[i]);
      }
    }
    Add(done.is_map ? std::move(done.map) : Param::List(std::move(done.items)), done.line,
        done.anchor);
  }

  void Add(Param value, int line, YAML::anchor_t anchor, bool is_merge = false) {
    last_line_ = std::max(last_line_, line);
    // Errors about a map's value point at its key.
    if (!open_.empty() && open_.back().key) line = open_.back().key->line;
    value.line = keeps_lines_ ? line : 0;
    if (anchor != YAML::NullAnchor) anchors_[anchor] = value;
    if (open_.empty()) return SetRoot(std::move(value));
    if (WantsKey()) return AddKey(value, line, is_merge);
    Open& parent = open_.back();
    if (std::optional<Key> key = std::exchange(parent.key, std::nullopt)) {
      if (key->is_merge) return Merge(value, line);
      return parent.map.Append(std::move(key->text), std::move(value));
    }
    parent.items.push_back(std::move(value));
  }

  void SetRoot(Param root) {
    if (root.kind() == Param::Kind::kNull) return;
    if (root_.kind() != Param::Kind::kNull) {
      throw Refusal{document_line_, "a second document starts here; a file holds one pipeline"};
    }
    root_ = std::move(root);
  }

  void AddKey(const Param& key, int line, bool is_merge) {
    Open& map = open_.back();
    if (!key.is_scalar()) {
      throw Refusal{line, "a list or a map stands where a key should; a parameter is \"${name}\""};
    }
    if (map.is_block) CheckSpaces(lines_, line);
    if (const auto [first, is_new] = map.key_lines.emplace(key.text(), line); !is_new) {
      throw Refusal{line, absl::StrCat("the key ", key.text(), " is given twice, first on line ",
                                       first->second)};
    }
    map.key = {key.text(), line, is_merge};
  }

  void Merge(const Param& value, int line) {
    std::vector<Param>& merged = open_.back().merged;
    merged = value.kind() == Param::Kind::kList ? value.items() : std::vector<Param>(1, value);
    for (const Param& map : merged) {
      if (map.kind() != Param::Kind::kMap) throw Refusal{line, "<< takes a map, or a list of maps"};
    }
  }

  const Lines& lines_;
  const bool keeps_lines_;
  std::vector<Open> open_;
  absl::flat_hash_map<YAML::anchor_t, Param> anchors_;
  int64_t alias_bytes_ = 0;
  int document_line_ = 0;
  int last_line_ = 1;
  Param root_;
};

void CheckCharacters(const Lines& lines) {
  arrow::util::InitializeUTF8();
  for (int line = 1; line <= std::ssize(lines); ++line) {
    if (!arrow::util::ValidateUTF8(lines[line - 1])) {
      throw Refusal{line, "this is not UTF-8; save the file in that encoding"};
    }
    for (const unsigned char byte : lines[line - 1]) {
      if (byte >= ' ' || byte == '\t') continue;
      throw Refusal{line, absl::StrCat("this line holds the control character 0x",
                                       absl::Hex(byte, absl::kZeroPad2), "; remove it")};
    }
  }
}

Refusal Explain(const YAML::Exception& error, const Lines& lines, int last_read) {
  if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
    return {last_read, "a quote that opens on this line or soon after is never closed"};
  }
  const bool is_unclosed =
      error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW || error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW;
  const int line = error.mark.line + 1 >= std::ssize(lines) && is_unclosed
                       ? last_read
                       : std::min<int>(error.mark.line + 1, lines.size());
  const std::string_view text = LineAt(lines, line);
  CheckSpaces(lines, line);
  // A key with no space after it runs on into the next line.
  if (error.msg == YAML::ErrorMsg::MAP_VALUE) CheckSpaces(lines, line - 1);
  std::string_view advice = "check the indentation and the quotes";
  if (is_unclosed || error.msg == YAML::ErrorMsg::FLOW_END) {
    advice = text.contains("${") ? "inside { } or [ ], put a value with ${...} in quotes"
                                 : "check that each { and [ is closed";
  } else if (text.starts_with("```")) {
    advice = "remove the lines of ```";
  } else if (error.msg == YAML::ErrorMsg::MAP_VALUE) {
    advice = "check the indentation, and put a value that holds \": \" in quotes";
  } else if (error.msg.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR)) {
    advice = "put a value that starts with * in quotes";
  } else if (error.msg.contains("escape") || error.msg == YAML::ErrorMsg::INVALID_HEX) {
    advice = "put a value that holds a backslash in single quotes";
  }
  return {line, absl::StrCat("this is not valid YAML (", error.msg, "); ", advice)};
}

Param Parse(std::string_view text, bool keeps_lines) {
  if (text.size() > kMaxYamlBytes) {
    throw Refusal{0,
                  "YAML may have 8 MiB at most, and this is not valid JSON, which may have more"};
  }
  // yaml-cpp knows a lone carriage return for a line's end only in places.
  const std::string plain = absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  const Lines lines = absl::StrSplit(plain, '\n');
  CheckCharacters(lines);
  // Without the last comment, yaml-cpp accepts a quote that is never closed.
  std::istringstream stream(absl::StrCat(plain, plain.ends_with('\n') ? "#" : "\n#"));
  TreeBuilder builder(lines, keeps_lines);
  try {
    YAML::Parser parser(stream);
    // At a stray comma the parser finds empty documents without end.
    for (size_t documents = 0; parser.HandleNextDocument(builder); ++documents) {
      if (documents > lines.size()) throw Refusal{builder.last_line(), "this is not valid YAML"};
    }
  } catch (const YAML::Exception& error) {
    throw Explain(error, lines, builder.last_line());
  }
  return builder.TakeRoot();
}

}  // namespace

absl::StatusOr<Param> ParseYaml(std::string_view text, const std::string& file) {
  absl::ConsumePrefix(&text, "\xef\xbb\xbf");
  try {
    if (std::ssize(text) > kMaxPipelineBytes) throw Refusal{0, "it is larger than 256 MiB"};
    if (std::optional<Param> tree = ParseJson(text, !file.empty())) return *std::move(tree);
    return Parse(text, !file.empty());
  } catch (const Refusal& refusal) {
    Problems problems(file);
    problems.Add(refusal.line, refusal.message);
    return problems.status();
  }
}

}  // namespace weir::pipeline
