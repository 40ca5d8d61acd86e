// Writes the text inputs of the benchmarks. The same arguments always give the same bytes.

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/io/file.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr int kFiles = 8;
constexpr size_t kVocabulary = 1'000'000;
constexpr int kWordsPerLine = 12;
constexpr int kKeyBytes = 10;
constexpr int kPayloadBytes = 77;  // With the key, the line's number and separators: 100.

// Draws lower-case words, the word of rank r with a probability in proportion to 1 / r.
class ZipfWords {
 public:
  ZipfWords() {
    absl::flat_hash_set<std::string> seen;
    double total = 0;
    while (words_.size() < kVocabulary) {
      std::string word(2 + (random_() % 9), ' ');
      for (char& letter : word) letter = static_cast<char>('a' + (random_() % 26));
      if (!seen.insert(word).second) continue;
      words_.push_back(word);
      total += 1.0 / static_cast<double>(words_.size());
      cumulative_.push_back(total);
    }
  }

  const std::string& Next() {
    const double point = static_cast<double>(random_() >> 11) * 0x1p-53 * cumulative_.back();
    return words_[std::ranges::lower_bound(cumulative_, point) - cumulative_.begin()];
  }

 private:
  std::mt19937_64 random_;
  std::vector<std::string> words_;
  std::vector<double> cumulative_;
};

absl::Status WriteLines(std::string_view folder, int64_t lines,
                        absl::FunctionRef<void(int64_t number, std::string& out)> append_line) {
  int64_t number = 0;
  std::string text;
  for (int index = 0; index < kFiles; ++index) {
    WEIR_ASSIGN_OR_RETURN(File file, File::Create(absl::StrCat(folder, "/input-", index, ".txt")));
    for (const int64_t end = lines * (index + 1) / kFiles; number < end;) {
      text.clear();
      while (number < end && text.size() < (4 << 20)) append_line(number++, text);
      WEIR_RETURN_IF_ERROR(file.Write(text));
    }
    WEIR_RETURN_IF_ERROR(file.Close());
  }
  return absl::OkStatus();
}

absl::Status WriteWords(std::string_view folder, int64_t count) {
  ZipfWords words;
  return WriteLines(folder, count / kWordsPerLine, [&words](int64_t, std::string& out) {
    for (int i = 0; i < kWordsPerLine; ++i) out.append(words.Next()).push_back(' ');
    out.back() = '\n';
  });
}

absl::Status WriteKeyedLines(std::string_view folder, int64_t count) {
  std::mt19937_64 random;
  return WriteLines(folder, count, [&random](int64_t number, std::string& out) {
    for (int i = 0; i < kKeyBytes; ++i) out += static_cast<char>(' ' + (random() % 95));
    absl::StrAppendFormat(&out, " %010d ", number);
    // Runs of one letter, as in the Sort Benchmark's records.
    for (int left = kPayloadBytes; left > 0; left -= 10) {
      out.append(std::min(left, 10), static_cast<char>('A' + (random() % 26)));
    }
    out += '\n';
  });
}

}  // namespace
}  // namespace weir

int main(int argc, char** argv) {
  const std::string_view kind = argc == 4 ? argv[1] : "";
  int64_t count = 0;
  if ((kind != "words" && kind != "lines") || !absl::SimpleAtoi(argv[2], &count) || count < 0) {
    std::cerr << "Usage: generate words|lines COUNT FOLDER\n";
    return 2;
  }
  const absl::Status status =
      kind == "words" ? weir::WriteWords(argv[3], count) : weir::WriteKeyedLines(argv[3], count);
  if (!status.ok()) std::cerr << "generate: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
