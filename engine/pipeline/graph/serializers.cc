#include "engine/pipeline/graph/serializers.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/type_fwd.h"
#include "engine/formats/format.h"
#include "engine/formats/streams.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// The longest extension wins. One of compression may follow it.
const Serializer* Mapped(const Serializers& serializers, std::string_view name) {
  for (size_t dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
    const auto found = serializers.by_extension.find(std::string(name.substr(dot)));
    if (found != serializers.by_extension.end()) return &found->second;
  }
  if (CompressionOfPath(name) == kNoCompression) return nullptr;
  return Mapped(serializers, name.substr(0, name.rfind('.')));
}

Serializer ByName(const Serializers& step, const Serializers& pipeline, Product& product) {
  const std::string_view path = absl::StripSuffix(product.path, "/");
  const std::string name = absl::AsciiStrToLower(path.substr(path.rfind('/') + 1));
  for (const Serializers* mapping : {&step, &pipeline}) {
    if (const Serializer* mapped = Mapped(*mapping, name)) return *mapped;
  }
  if (const auto format = FormatOfPath(name); format.ok()) return {.format = (*format)->name};
  if (product.path.ends_with('/')) return {.format = "parquet"};
  product.by_fallback = true;
  return step.fallback.value_or(pipeline.fallback.value_or(Serializer{.format = "arrow"}));
}

// A writer checks the values of its options when it starts.
absl::Status CheckValues(const Format& format, const FormatOptions& options) {
  const auto start = [&](const FormatOptions& with) {
    return NewTableWriter(format, {arrow::schema({arrow::field("line", arrow::utf8())}), with,
                                   StreamTo([](std::string_view) { return absl::OkStatus(); })})
        .status();
  };
  if (options.empty()) return absl::OkStatus();
  const absl::Status status = start(options);
  // A user's format may want other columns.
  return status.ok() || !start({}).ok() ? absl::OkStatus() : status;
}

}  // namespace

absl::Status ChooseSerializer(const Serializers& step, const Serializers& pipeline,
                              Product& product) {
  const Serializer own = product.serializer;
  const Serializer base = own.format.empty() ? ByName(step, pipeline, product) : own;
  WEIR_ASSIGN_OR_RETURN(const Format* format, FindFormat(base.format));
  product.serializer.format = format->name;
  // A step may write a file of a format that Weir only reads.
  if (base.options.empty() && own.options.empty()) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(FormatOptions inherited, CheckWriteOptions(*format, base.options));
  WEIR_ASSIGN_OR_RETURN(product.serializer.options, CheckWriteOptions(*format, own.options));
  product.serializer.options.merge(inherited);
  return CheckValues(*format, product.serializer.options);
}

}  // namespace weir::pipeline
