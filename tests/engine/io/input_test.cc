#include "engine/io/input.h"

#include <sys/stat.h>

#include <array>
#include <chrono>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/io/line_reader.h"
#include "serde/status.h"
#include "tests/engine/io/test_folder.h"

namespace weir {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Lines = std::vector<std::string>;

class InputTest : public FolderTest {
 protected:
  Lines Listed(std::string_view pattern) const {
    Lines names;
    for (const InputFile& file : ListInput(Path(pattern)).value()) {
      names.push_back(file.path.substr(Path("").size()));
    }
    return names;
  }

  std::vector<Split> Splits(std::string_view text, int64_t split_bytes = 1 << 30) const {
    return SplitFiles(ListInput(Put("text", text)).value(), split_bytes);
  }

  absl::StatusOr<Lines> ReadAll(absl::Span<const Split> splits) {
    Lines lines;
    std::array<std::string_view, 3> batch;
    for (const Split& split : splits) {
      WEIR_RETURN_IF_ERROR(reader_.Open(split));
      while (true) {
        WEIR_ASSIGN_OR_RETURN(const size_t count, reader_.Read(absl::MakeSpan(batch)));
        if (count == 0) break;
        lines.insert(lines.end(), batch.begin(), batch.begin() + count);
      }
    }
    return lines;
  }

  LineReader reader_;
};

Lines ModelLines(std::string_view text) {
  Lines lines = absl::StrSplit(absl::StripPrefix(text, "\xEF\xBB\xBF"), '\n');
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    if (lines[i].ends_with('\r')) lines[i].pop_back();
  }
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

TEST_F(InputTest, AFolderIsRecursiveAndSortedWithoutMarkers) {
  for (const char* name : {"b", "a/z", "c", "_SUCCESS", ".b.crc", "_temporary/b"}) Put(name, "x");
  EXPECT_THAT(Listed(""), ElementsAre("a/z", "b", "c"));
  EXPECT_THAT(Listed("./a/"), ElementsAre("a/z"));
  EXPECT_THAT(Listed("_SUCCESS"), ElementsAre("_SUCCESS"));
  fs::create_directory(Path("empty"));
  EXPECT_THAT(Listed("empty"), IsEmpty());
}

TEST_F(InputTest, GlobsMatchFilesAndFolders) {
  for (const char* name : {"a.txt", "_b.txt", "d1/c.txt", "d2/e/f.txt", "d2/g.csv", "[x]/h.txt"}) {
    Put(name, "x");
  }
  EXPECT_THAT(Listed("*.txt"), ElementsAre("a.txt"));
  EXPECT_THAT(Listed("_*"), ElementsAre("_b.txt"));
  EXPECT_THAT(Listed("d?/*.txt"), ElementsAre("d1/c.txt"));
  EXPECT_THAT(Listed("d[2-9]"), ElementsAre("d2/e/f.txt", "d2/g.csv"));
  EXPECT_THAT(Listed("d*/**/*.txt"), ElementsAre("d1/c.txt", "d2/e/f.txt"));
  EXPECT_THAT(Listed("d2/**"), ElementsAre("d2/e/f.txt", "d2/g.csv"));
  EXPECT_THAT(Listed("[x]/*"), ElementsAre("[x]/h.txt"));
}

TEST_F(InputTest, RefusesWhatCannotBeSplit) {
  EXPECT_THAT(ListInput(""), FailsWith("empty"));
  EXPECT_THAT(ListInput(Path("gone")), FailsWith(Path("gone") + ": No such file"));
  EXPECT_THAT(ListInput(Path("*.csv")), FailsWith("no file matches"));
  EXPECT_THAT(ListInput("ftp://archive/x"), FailsWith("ftp:// is not supported"));
  ASSERT_EQ(mkfifo(Path("pipe").c_str(), 0600), 0);
  EXPECT_THAT(ListInput(Path("")), FailsWith("a pipe"));
  EXPECT_THAT(ListInput("/dev/null"), FailsWith("a device"));
  EXPECT_THAT(ListInput("/proc/self/status"), FailsWith("special file"));
}

TEST_F(InputTest, SplitsAreEvenAndCoverTheFile) {
  std::vector<std::pair<int64_t, int64_t>> ranges;
  for (const Split& split : Splits("0123456789", 4))
    ranges.emplace_back(split.offset, split.length);
  EXPECT_THAT(ranges, ElementsAre(std::pair(0, 3), std::pair(3, 3), std::pair(6, 4)));
  EXPECT_THAT(Splits(""), IsEmpty());
}

TEST_F(InputTest, ShortTextsAgreeWithTheModelAtEverySplitSize) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string text = round % 3 == 0 ? "\xEF\xBB\xBF" : "";
    for (size_t left = random() % 14; left > 0; --left) text += "ab\r\n\n"[random() % 6];
    const std::vector<InputFile> files = ListInput(Put(absl::StrCat(round), text)).value();
    for (int64_t bytes = 1; bytes <= std::ssize(text); ++bytes) {
      ASSERT_EQ(ReadAll(SplitFiles(files, bytes)).value(), ModelLines(text))
          << testing::PrintToString(text) << " in splits of " << bytes;
    }
  }
}

TEST_F(InputTest, LinesLongerThanTheBufferAgreeWithTheModel) {
  std::mt19937 random(2);
  std::string text;
  for (int line = 0; line < 100; ++line) {
    text.append(line == 50 ? 3 << 20 : random() % (2 << (random() % 19)), 'a' + (line % 26));
    text += line % 2 == 0 ? "\n" : "\r\n";
  }
  text.append(300'000, 'z');
  for (const int64_t bytes : {5'000, 131'072, 1'000'003, 1 << 30}) {
    EXPECT_TRUE(ReadAll(Splits(text, bytes)).value() == ModelLines(text)) << bytes;
  }
}

TEST_F(InputTest, ALineOverTheLimitIsNamed) {
  for (const size_t limit : {10, 300'000}) {
    reader_ = LineReader(limit);
    const std::string text = "first\n" + std::string(limit, 'x');
    for (const char* ending : {"", "\nlast\n"}) {
      EXPECT_TRUE(ReadAll(Splits(text + ending)).ok());
      EXPECT_THAT(ReadAll(Splits(text + "x" + ending)), FailsWith("text:2: the line is longer"));
    }
  }
}

TEST_F(InputTest, EverySplitRefusesOtherEncodings) {
  EXPECT_THAT(ReadAll({Splits("\xFF\xFEx\ny\n", 2).back()}), FailsWith("iconv"));
  EXPECT_THAT(ReadAll({Splits("\x1F\x8Bx\ny\n", 2).back()}), FailsWith("gunzip"));
  EXPECT_THAT(ReadAll(Splits("\x28\xB5\x2F\xFD")), FailsWith("unzstd"));
}

TEST_F(InputTest, LineNumbersCountFromTheStartOfTheFile) {
  std::string text;
  for (int line = 1; line <= 100'000; ++line) absl::StrAppend(&text, line, "\n");
  ASSERT_TRUE(reader_.Open(Splits(text, 200'000).back()).ok());
  std::array<std::string_view, 2> batch;
  ASSERT_EQ(reader_.Read(absl::MakeSpan(batch)).value(), 2);
  EXPECT_EQ(absl::StrCat(reader_.LineNumber(batch[1]).value()), batch[1]);
  EXPECT_THAT(reader_.LineNumber(text), FailsWith("not from the last Read"));
}

TEST_F(InputTest, AFileThatChangesIsAnError) {
  const Split split = Splits("a\nb\n").front();
  std::array<std::string_view, 8> batch;
  ASSERT_TRUE(reader_.Open(split).ok());
  ASSERT_EQ(reader_.Read(absl::MakeSpan(batch)).value(), 2);
  fs::last_write_time(Path("text"), fs::last_write_time(Path("text")) + std::chrono::seconds(1));
  EXPECT_THAT(reader_.Read(absl::MakeSpan(batch)), FailsWith("modification time"));

  ASSERT_TRUE(reader_.Open(Splits("a\nb\n").front()).ok());
  Put("text", "a");
  EXPECT_THAT(reader_.Read(absl::MakeSpan(batch)), FailsWith("ends early"));
  EXPECT_THAT(reader_.Open(split), FailsWith("had 4 bytes and has 1"));
  fs::remove(Path("text"));
  EXPECT_THAT(reader_.Open(split), FailsWith("shared file system"));
}

}  // namespace
}  // namespace weir
