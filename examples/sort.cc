// Sorts lines by their first ten bytes: sort INPUT OUTPUT

#include <weir/weir.h>

absl::Status Run(weir::Context& context, absl::Span<const std::string> args) {
  if (args.size() != 2) return weir::UsageError("give two arguments: INPUT OUTPUT");
  return context.ReadLines(args[0])
      .SortBy([](std::string_view line) { return line.substr(0, 10); })
      .WriteLines(args[1]);
}

int main(int argc, char** argv) { return weir::Main(argc, argv, Run); }
