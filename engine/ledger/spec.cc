#include "engine/ledger/spec.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "engine/formats/format.h"
#include "engine/formats/streams.h"
#include "engine/ledger/json.h"
#include "engine/plan/nearest_name.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

absl::Status Expected(std::string_view what) {
  return absl::InvalidArgumentError(absl::StrCat("it must be ", what));
}

class MetadataReader {
 public:
  absl::Status Read(std::string_view text) {
    constexpr size_t kMaxBytes = size_t{1} << 20;
    if (text.size() > kMaxBytes) return absl::InvalidArgumentError("the metadata is over 1 MiB");
    const absl::StatusOr<Json> metadata = parser_.Parse(text, 3);
    if (!metadata.ok() || !metadata->is_object()) {
      return absl::InvalidArgumentError(
          "the body must be a JSON object, such as {\"input_file_path\": \"in.csv\", "
          "\"output_file_path\": \"out.jsonl\"}");
    }
    for (const Json& member : metadata->items) {
      WEIR_ASSIGN_OR_RETURN(const std::string key, parser_.Unquote(member.key));
      if (member.is_null()) continue;
      WEIR_RETURN_IF_ERROR(Annotate(Set(key, member), absl::StrCat("metadata ", key)));
    }
    return absl::OkStatus();
  }

  JobSpec spec = {.input = InputSpec(), .output = OutputSpec()};

 private:
  absl::Status Set(const std::string& key, const Json& value) {
    const std::map<std::string_view, std::function<absl::Status()>> setters = {
        {"input_file_path", [&] { return Text(value, spec.input->path); }},
        {"output_file_path", [&] { return Text(value, spec.output->path); }},
        {"reader_options", [&] { return Options(value, spec.input->options); }},
        {"writer_options", [&] { return Options(value, spec.output->options); }},
        {"objects", [&] { return Switch(value, spec.input->serves_objects); }},
        {"overwrite", [&] { return Switch(value, spec.overwrites); }},
        {"ordered", [&] { return Switch(value, spec.output->is_ordered); }},
        {"table", [&] { return Switch(value, spec.output->is_table); }},
        {"id_key", [&] { return Text(value, spec.output->id_key); }},
        {"columns", [&] { return Texts(value, spec.output->columns); }},
        {"omitted_are_done", [&] { return Switch(value, spec.omitted_are_done); }},
        {"attempts", [&] { return Attempts(value); }},
        {"lease_seconds",
         [&] {
           WEIR_ASSIGN_OR_RETURN(spec.lease_ms, ParseLease(value.text));
           return absl::OkStatus();
         }},
        {"chunk_size", [] { return absl::OkStatus(); }}};
    if (const auto setter = setters.find(key); setter != setters.end()) return setter->second();

    // Planchet's users keep notes of their own here, so only a likely slip is refused.
    std::vector<std::string_view> known;
    for (const auto& [name, setter] : setters) known.push_back(name);
    const std::string_view near = NearestName(key, known);
    if (near.empty()) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("there is no such key; did you mean ", near, "?"));
  }

  absl::Status Text(const Json& value, std::string& target) {
    if (!value.is_string()) return Expected("a string");
    WEIR_ASSIGN_OR_RETURN(target, parser_.Unquote(value.text));
    return absl::OkStatus();
  }

  absl::Status Texts(const Json& value, std::vector<std::string>& target) {
    if (!value.is_array()) return Expected("an array of strings");
    target.clear();
    for (const Json& item : value.items) WEIR_RETURN_IF_ERROR(Text(item, target.emplace_back()));
    return absl::OkStatus();
  }

  static absl::Status Switch(const Json& value, bool& target) {
    return absl::SimpleAtob(value.text, &target) ? absl::OkStatus() : Expected("true or false");
  }

  absl::Status Attempts(const Json& value) {
    WEIR_ASSIGN_OR_RETURN(spec.attempts, ParseAttempts(value.text));
    return absl::OkStatus();
  }

  absl::Status Options(const Json& value, FormatOptions& target) {
    if (!value.is_object()) return Expected("an object, such as {\"delim\": \";\"}");
    for (const Json& member : value.items) {
      WEIR_ASSIGN_OR_RETURN(const std::string name, parser_.Unquote(member.key));
      std::string& option = target[absl::AsciiStrToLower(name)];
      option = member.text;
      if (member.is_string()) WEIR_RETURN_IF_ERROR(Text(member, option));
      if (member.is_array()) {
        std::vector<std::string> items;
        WEIR_RETURN_IF_ERROR(Texts(member, items));
        option = absl::StrJoin(items, "\n");
      }
    }
    return absl::OkStatus();
  }

  JsonParser parser_;
};

// `role` is "Reader" or "Writer", which ends each of Planchet's names.
absl::StatusOr<const Format*> ChooseFormat(std::string_view name, std::string_view role,
                                           std::string_view path_key, FileSpec& file) {
  if (file.path.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the metadata has no ", path_key, "; give a path inside the ledger's root"));
  }
  absl::StatusOr<const Format*> format =
      name == "auto" ? FormatOfPath(file.path) : FindFormat(absl::StripSuffix(name, role));
  if (!format.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        name == "auto" ? "cannot tell the format of " + file.path + " from its extension"
                       : absl::StrCat("there is no ", absl::AsciiStrToLower(role), " ", name),
        "; name one of Csv", role, ", Jsonl", role, ", ", absl::StrJoin(FormatNames(), ", ")));
  }
  file.format = (*format)->name;
  return format;
}

absl::Status CompleteInput(std::string_view reader, InputSpec& input) {
  WEIR_ASSIGN_OR_RETURN(const Format* format,
                        ChooseFormat(reader, "Reader", "input_file_path", input));
  WEIR_ASSIGN_OR_RETURN(input.options, CheckReadOptions(*format, input.options));
  for (const auto& [name, value] : input.options) {
    const bool needs_a_job = name == "rejects" || name == "filename" || name == "split_size";
    if (needs_a_job || (input.format == "jsonl" && name != "encoding" && name != "compression")) {
      return absl::InvalidArgumentError(absl::StrCat("the ledger reads ", input.format,
                                                     " without the option ", name,
                                                     "; take it out of reader_options"));
    }
  }
  if (input.is_csv()) {
    input.options.emplace("header", "true");
    input.options.emplace("all_varchar", "true");
  } else {
    input.serves_objects = true;
  }
  return absl::OkStatus();
}

absl::Status CompleteOutput(std::string_view writer, OutputSpec& output) {
  WEIR_ASSIGN_OR_RETURN(const Format* format,
                        ChooseFormat(writer, "Writer", "output_file_path", output));
  WEIR_ASSIGN_OR_RETURN(output.options, CheckWriteOptions(*format, output.options));
  if (!format->compresses_itself) {
    WEIR_ASSIGN_OR_RETURN(output.options["compression"],
                          CompressionOf(output.path, FormatOptions(output.options)));
  }
  if (output.format == "jsonl" && output.options.contains("array")) {
    return absl::InvalidArgumentError("to write one JSON array, name the writer json");
  }
  output.is_table |= !output.can_append();
  return absl::OkStatus();
}

absl::StatusOr<JobSpec> ParseWithAnyCode(const JobRequest& request) {
  if (request.mode != "read-write" && request.mode != "read" && request.mode != "write") {
    return absl::InvalidArgumentError(
        absl::StrCat("there is no mode ", request.mode, "; use read-write, read or write"));
  }
  MetadataReader metadata;
  WEIR_RETURN_IF_ERROR(metadata.Read(request.metadata));
  JobSpec spec = std::move(metadata.spec);
  if (request.reader.empty() || request.mode == "write") spec.input.reset();
  if (request.writer.empty() || request.mode == "read") spec.output.reset();
  if (!spec.input && !spec.output) {
    return absl::InvalidArgumentError(
        absl::StrCat("a ", request.mode, " job needs a ",
                     request.mode == "write" ? "writer_name" : "reader_name", ", such as auto"));
  }
  if (spec.input) WEIR_RETURN_IF_ERROR(CompleteInput(request.reader, *spec.input));
  if (spec.output) WEIR_RETURN_IF_ERROR(CompleteOutput(request.writer, *spec.output));
  if (spec.input && spec.output) spec.output->has_untyped_text = spec.input->is_csv();
  if (!spec.input && spec.output->is_deferred()) {
    return absl::InvalidArgumentError(
        "a job with no input never ends, so it can only append: write CSV or JSON Lines, and "
        "leave out ordered");
  }
  return spec;
}

}  // namespace

absl::StatusOr<JobSpec> JobSpec::Parse(const JobRequest& request) {
  absl::StatusOr<JobSpec> spec = ParseWithAnyCode(request);
  return spec.ok() ? std::move(spec) : absl::InvalidArgumentError(spec.status().message());
}

absl::StatusOr<int64_t> ParseLease(std::string_view seconds) {
  constexpr double kLongest = 30 * 24 * 3600;
  double value = 0;
  if (absl::SimpleAtod(seconds, &value) && value >= 0.01 && value <= kLongest) {
    return std::llround(value * 1000);
  }
  return Expected("a number of seconds from 0.01 to 2592000");
}

absl::StatusOr<int64_t> ParseAttempts(std::string_view text) {
  int attempts = 0;
  if (absl::SimpleAtoi(text, &attempts) && attempts >= 1) return attempts;
  return Expected("a whole number of at least 1");
}

absl::Status CheckJobName(std::string_view name) {
  constexpr size_t kMaxBytes = 256;
  if (!name.empty() && name.size() <= kMaxBytes && IsUtf8(name) &&
      std::ranges::none_of(name, absl::ascii_iscntrl)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "a job's name must be 1 to 256 bytes of UTF-8, with no control characters");
}

}  // namespace weir::ledger
