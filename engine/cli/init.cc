#include <filesystem>
#include <iostream>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "engine/cli/verb.h"
#include "engine/io/file.h"
#include "engine/plan/flags.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

namespace fs = std::filesystem;

struct Sample {
  std::string_view name;
  std::string_view text;
  bool is_needed = true;  // Otherwise the user's own file of this name will do.
};

constexpr Sample kSamples[] = {
    {"pipeline.yaml",
     R"(# `weir run` makes what is out of date, and `weir show totals` prints a step's rows.
params:
  least: 0  # Try: weir run --param least=1000

steps:
  sales:
    read: data/sales.csv
  stores:
    read: data/stores.csv
  totals:
    sql: |
      SELECT city, count(*) AS sales, sum(cents) AS cents
      FROM sales JOIN stores USING (store)
      WHERE cents >= ${least}
      GROUP BY city
      ORDER BY city
    product: out/totals.csv
    checks: {unique: [city]}
)"},
    {"data/sales.csv", R"(day,store,cents
2024-03-01,1,1250
2024-03-01,2,480
2024-03-01,3,2200
2024-03-02,1,310
2024-03-02,3,990
2024-03-03,2,1575
)"},
    {"data/stores.csv", R"(store,city
1,Bergen
2,Oslo
3,Oslo
)"},
    {".gitignore", "/.weir/\n/out/\n", false},
};

bool IsTaken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

absl::Status Write(const fs::path& path, std::string_view text) {
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (error) return FileError(error.value(), "make the folder", path.parent_path().native());
  WEIR_ASSIGN_OR_RETURN(File file, File::Create(path));
  WEIR_RETURN_IF_ERROR(file.Write(text));
  return file.Close();
}

absl::Status Init(absl::Span<const std::string> words) {
  WEIR_ASSIGN_OR_RETURN(const Arguments arguments, ParseFlags(words, {}));
  if (arguments.args.size() > 1) return absl::InvalidArgumentError("give one folder at most");
  const fs::path folder = arguments.args.empty() ? "" : arguments.args[0];
  for (const Sample& sample : kSamples) {
    if (!sample.is_needed || !IsTaken(folder / sample.name)) continue;
    return absl::AlreadyExistsError(absl::StrCat(
        (folder / sample.name).native(), " exists, so nothing was written; name a new folder"));
  }
  for (const Sample& sample : kSamples) {
    const fs::path path = folder / sample.name;
    if (IsTaken(path)) continue;
    WEIR_RETURN_IF_ERROR(Write(path, sample.text));
    std::cout << "wrote " << path.native() << "\n";
  }
  std::cout << "`weir run` " << (folder.empty() ? "" : "in that folder ")
            << "makes out/totals.csv\n";
  return absl::OkStatus();
}

}  // namespace

constinit const Verb kInit = {
    .name = "init",
    .arguments = "[DIR]",
    .summary = "Writes a small working pipeline with its data. Replaces no file.",
    .examples = "  weir init shop && weir run shop\n",
    .flag_help = nullptr,
    .run = Init,
};

}  // namespace weir::cli
