#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/io/file_system.h"
#include "engine/pipeline/model/settings.h"
#include "engine/pipeline/steps/kinds.h"
#include "engine/sql/syntax/syntax.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

class ReadLogic final : public Logic {
 public:
  ReadLogic(const Step& step, ReadRequest request, Serializer serializer)
      : request_(std::move(request)),
        serializer_(std::move(serializer)),
        definition_(
            absl::StrCat(step.body.Json(), step.settings.Json(), serializer_.format,
                         absl::StrJoin(serializer_.options, ",", absl::PairFormatter("=")))),
        is_plain_(step.settings.keys().empty() && request_.patterns.size() == 1 &&
                  !request_.patterns[0].contains('=')) {
    for (const std::string& pattern : request_.patterns) {
      signature_.reads.push_back(request_.site.Locate(pattern));
    }
  }

  const Signature& signature() const override { return signature_; }
  bool is_lazy() const override { return true; }

  absl::StatusOr<Ingredients> FindIngredients() const override {
    return Ingredients{.facts = {{"the path or an option", definition_}}};
  }

  absl::StatusOr<Values> Run(const Call& call) const override {
    const OutputPort& port = call.step.outputs[0];
    // A command gets the file itself, and Python may know a format that the engine does not.
    if (is_plain_ && !port.product.has_value() && !port.contract.has_value() && IsOneFile()) {
      const Product file = {.path = signature_.reads[0], .serializer = serializer_};
      return Values{{port.name, Stored{.product = file}}};
    }
    ReadRequest request = request_;
    request.site.may_write = call.may_write;
    Table table = ReadFor(call.context, request, port.contract);
    // Otherwise each reader would write the list again.
    if (request.site.may_write && request.options.contains("rejects")) {
      table = Table(call.context, table.Plan());
    }
    return Values{{port.name, std::move(table)}};
  }

 private:
  bool IsOneFile() const {
    const absl::StatusOr<const FileSystem*> files = FileSystemFor(signature_.reads[0]);
    if (!files.ok() || signature_.reads[0].find_first_of("*?") != std::string::npos) return false;
    const absl::StatusOr<FileInfo> info = (*files)->Stat(signature_.reads[0]);
    return info.ok() && info->kind == FileInfo::Kind::kFile;
  }

  const ReadRequest request_;
  const Serializer serializer_;
  const std::string definition_;
  const bool is_plain_;
  Signature signature_ = {.takes_other_inputs = false, .has_one_output = true};
};

// By the author's mappings, and then by the registry. It has no format if none knows the path.
Serializer SerializerOf(const std::string& path, const Step& step, const Description& pipeline) {
  for (const Serializers* serializers : {&step.serializers, &pipeline.serializers}) {
    for (const auto& [extension, serializer] : serializers->by_extension) {
      if (absl::EndsWithIgnoreCase(path, extension)) return serializer;
    }
  }
  const absl::StatusOr<const Format*> format = FormatOfPath(path);
  return {.format = format.ok() ? (*format)->name : ""};
}

absl::Status AddTypes(const Param& types, ReadRequest& request) {
  if (types.kind() != Param::Kind::kMap) {
    return absl::InvalidArgumentError("give each column's type: {id: BIGINT, zip: VARCHAR}");
  }
  for (size_t i = 0; i < types.keys().size(); ++i) {
    WEIR_ASSIGN_OR_RETURN(const std::string type, types.items()[i].AsText());
    WEIR_RETURN_IF_ERROR(sql::Catch(
        type, [&] { request.column_types.emplace_back(types.keys()[i], sql::ParseType(type)); }));
  }
  return absl::OkStatus();
}

absl::Status AddOption(const std::string& name, const Param& value, ReadRequest& request) {
  if (name == "types" || name == "columns") {
    request.lists_all_columns |= name == "columns";
    return AddTypes(value, request);
  }
  WEIR_ASSIGN_OR_RETURN(const std::vector<std::string> texts, value.AsTexts());
  const std::string text = absl::StrJoin(texts, "\n");
  const std::string lower = absl::AsciiStrToLower(text);
  request.options[name] = value.kind() == Param::Kind::kBoolean ? lower : text;
  return absl::OkStatus();
}

// A folder's format is not known yet, so any format's option passes.
absl::Status CheckOption(const std::string& name, const std::string& format) {
  std::vector<std::string> known = {"format", "types",  "columns",     "product", "schema",
                                    "checks", "params", "schema_mode", "outputs", "foreach"};
  for (const std::string& candidate : format.empty() ? FormatNames() : std::vector{format}) {
    WEIR_ASSIGN_OR_RETURN(const Format* found, FindFormat(candidate));
    if (CheckReadOptions(*found, {{name, ""}}).ok()) return absl::OkStatus();
    known.append_range(ReadOptionNames(*found));
  }
  if (name == "types" || name == "columns") return absl::OkStatus();
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  return absl::InvalidArgumentError(Unknown("key", name, known));
}

std::unique_ptr<const Logic> Make(const Step& step, Workshop& workshop) {
  Settings settings(step, workshop.problems);
  const std::vector<std::string> patterns = settings.Take("read", step.body, &Param::AsTexts);
  if (settings.ok() && (patterns.empty() || std::ranges::contains(patterns, ""))) {
    settings.Check("read", step.body,
                   absl::InvalidArgumentError("give a file, a folder or a glob"));
  }
  if (!settings.ok()) return nullptr;

  Serializer serializer = SerializerOf(patterns[0], step, workshop.pipeline);
  // JSON has an option of this name too.
  const std::string format = settings.Get("format", &Param::AsText);
  const bool names_layout =
      format == "array" || format == "newline_delimited" || format == "unstructured";
  if (!format.empty() && !names_layout) {
    if (!settings.Check("format", *step.settings.Find("format"), FindFormat(format).status())) {
      return nullptr;
    }
    serializer = {.format = format};
  }
  ReadRequest request = RequestFor("", serializer);
  request.patterns = patterns;
  request.site.folder = workshop.pipeline.folder;
  // Each file's own extension decides, so that a glob cannot mix formats unnoticed.
  const absl::StatusOr<const Format*> by_extension = FormatOfPath(patterns[0]);
  if (format.empty() && by_extension.ok() && (*by_extension)->name == request.format) {
    request.format.clear();
  }
  for (size_t i = 0; i < step.settings.keys().size(); ++i) {
    const std::string& name = step.settings.keys()[i];
    const Param& value = step.settings.items()[i];
    if (name == "format" && !names_layout) continue;
    if (!settings.Check("", value, CheckOption(name, serializer.format))) continue;
    settings.Check(name, value, AddOption(name, value, request));
  }
  if (!settings.ok()) return nullptr;
  return std::make_unique<ReadLogic>(step, std::move(request), std::move(serializer));
}

}  // namespace

const StepKind& ReadKind() {
  static const StepKind kind = {.name = "read", .takes_any_key = true, .make = Make};
  return kind;
}

}  // namespace weir::pipeline
