#include "engine/pipeline/state/record.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

// record := "weir-state 1\n" "key " KEY "\n" ["incomplete\n"] making* "end " DIGEST "\n"
// making := "run " ID "\n" (FIELD " " VALUE "\n")* ("part " DIGEST " " NAME "\n")*
//
// Values have C's escapes, and the last digest is of all that stands before its line.
namespace weir::pipeline {
namespace {

constexpr std::string_view kMagic = "weir-state ";
constexpr int kFormat = 1;

void AppendLine(std::string_view field, std::string_view value, std::string& text) {
  if (!value.empty()) absl::StrAppend(&text, field, " ", absl::Utf8SafeCEscape(value), "\n");
}

std::string EndOf(std::string_view body) { return absl::StrCat("end ", DigestOf(body), "\n"); }

bool SetField(std::string_view field, const std::string& value, Making& making) {
  if (field == "schema") return absl::Base64Unescape(value, &making.schema);
  if (field == "part") {
    const std::pair<Digest, std::string> part = absl::StrSplit(value, absl::MaxSplits(' ', 1));
    making.fingerprint.parts[part.second] = part.first;
    return true;
  }
  const std::pair<std::string_view, std::string*> texts[] = {
      {"run", &making.run},
      {"release", &making.release},
      {"port", &making.port},
      {"content", &making.content},
      {"doubt", &making.fingerprint.doubt},
      {"fingerprint", &making.fingerprint.digest}};
  for (const auto& [name, text] : texts) {
    if (name != field) continue;
    *text = value;
    return true;
  }
  return false;
}

}  // namespace

std::string EncodeRecord(const Record& record) {
  std::string text = absl::StrCat(kMagic, kFormat, "\n");
  AppendLine("key", record.key, text);
  if (record.is_incomplete) text += "incomplete\n";
  for (const Making& making : record.makings) {
    AppendLine("run", making.run, text);
    AppendLine("release", making.release, text);
    AppendLine("port", making.port, text);
    AppendLine("content", making.content, text);
    AppendLine("schema", absl::Base64Escape(making.schema), text);
    AppendLine("doubt", making.fingerprint.doubt, text);
    AppendLine("fingerprint", making.fingerprint.digest, text);
    for (const auto& [name, digest] : making.fingerprint.parts) {
      AppendLine("part", absl::StrCat(digest, " ", name), text);
    }
  }
  return text + EndOf(text);
}

absl::StatusOr<Record> DecodeRecord(std::string_view text) {
  const auto damaged = [] { return absl::DataLossError("it is damaged"); };
  std::string_view header = text.substr(0, text.find('\n'));
  int format = 0;
  if (!absl::ConsumePrefix(&header, kMagic) || !absl::SimpleAtoi(header, &format)) return damaged();
  if (format > kFormat) {
    return absl::FailedPreconditionError(
        absl::StrCat("it has format version ", format, ", and this Weir knows version ", kFormat,
                     "; upgrade Weir, or name another folder with --state"));
  }
  const std::string_view body = text.substr(0, text.rfind("\nend ") + 1);
  if (body.empty() || text.substr(body.size()) != EndOf(body)) return damaged();

  Record record;
  for (const std::string_view line :
       absl::StrSplit(body.substr(body.find('\n')), '\n', absl::SkipEmpty())) {
    const std::pair<std::string_view, std::string_view> words =
        absl::StrSplit(line, absl::MaxSplits(' ', 1));
    std::string value;
    if (!absl::CUnescape(words.second, &value)) return damaged();
    if (words.first == "run") record.makings.emplace_back();
    if (words.first == "key") {
      record.key = std::move(value);
    } else if (words.first == "incomplete") {
      record.is_incomplete = true;
    } else if (record.makings.empty() || !SetField(words.first, value, record.makings.back())) {
      return damaged();
    }
  }
  return record;
}

}  // namespace weir::pipeline
