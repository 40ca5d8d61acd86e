// Counts each word, a run of ASCII letters in any case: wordcount INPUT OUTPUT

#include <weir/weir.h>

#include "absl/strings/ascii.h"

void EmitWords(std::string_view line, weir::Emitter<std::pair<std::string_view, int64_t>>& emit) {
  const std::string lower = absl::AsciiStrToLower(line);
  size_t start = 0;
  for (size_t i = 0; i <= lower.size(); ++i) {
    if (lower[i] >= 'a' && lower[i] <= 'z') continue;
    if (i > start) emit(std::string_view(&lower[start], i - start), 1);
    start = i + 1;
  }
}

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  if (args.size() != 2) return weir::UsageError("give two arguments: INPUT OUTPUT");
  return context.ReadLines(args[0])
      .FlatMap<std::pair<std::string_view, int64_t>>(weir::fn<EmitWords>)
      .ReduceByKey(std::plus<>())
      .Map([](const auto& count) { return absl::StrCat(count.first, "\t", count.second); })
      .WriteLines(args[1]);
}

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
