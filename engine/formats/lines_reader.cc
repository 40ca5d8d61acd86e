#include "absl/strings/strip.h"
#include "engine/formats/built_in.h"
#include "engine/formats/text_reader.h"
#include "serde/status.h"

namespace weir {
namespace {

// One column, with a row for each line.
class LinesReader final : public TextReader {
 public:
  explicit LinesReader(const TextSetup& setup) : TextReader(setup) {}

  absl::Status Open() { return Begin(size_t{4} << 10).status(); }

 private:
  absl::Status Prepare() override {
    if (findings_ != nullptr)
      findings_->record.fields.push_back({.name = "line", .kinds = 0, .values = 1});
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> Take(std::string_view text, bool at_end) override {
    if (!at_end) text = text.substr(0, text.rfind('\n') + 1);
    const bool is_utf8 = IsUtf8(text);
    for (std::string_view rest = text; !rest.empty();) {
      std::string_view line = rest.substr(0, rest.find('\n'));
      rest.remove_prefix(std::min(line.size() + 1, rest.size()));
      absl::ConsumeSuffix(&line, "\r");
      if (!is_utf8 && !IsUtf8(line)) {
        WEIR_RETURN_IF_ERROR(Bad(line, kNotUtf8));
      } else if (!columns_.empty() && !columns_[0].Append(line)) {
        WEIR_RETURN_IF_ERROR(Bad(line, columns_[0].Refusal(line)));
      } else {
        ++rows_;
      }
    }
    if (findings_ != nullptr) findings_->record.fields[0].bytes += std::ssize(text);
    return text.size();
  }
};

}  // namespace

Format LinesFormat() {
  Format format = {
      .name = "text",
      .extensions = {".txt", ".text", ".log"},
      .open_text = [](const TextSetup& setup) -> absl::StatusOr<std::unique_ptr<TextReader>> {
        auto reader = std::make_unique<LinesReader>(setup);
        WEIR_RETURN_IF_ERROR(reader->Open());
        return reader;
      }};
  AddLinesWriter(format);
  return format;
}

}  // namespace weir
