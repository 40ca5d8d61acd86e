#include "engine/io/output.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "engine/io/destination.h"
#include "engine/io/file.h"
#include "engine/io/input.h"
#include "serde/status.h"
#include "tests/engine/io/test_folder.h"

namespace {
bool can_exchange = true;
bool die_after_moving_aside = false;
}  // namespace

// Replaces the C library's function, to stand in for file systems such as NFS.
extern "C" int renameat2(int from_folder, const char* from, int to_folder, const char* to,
                         unsigned flags) noexcept {
  if (flags != 0 && !can_exchange) {
    errno = EINVAL;
    return -1;
  }
  const int result = syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
  if (die_after_moving_aside && std::string_view(to).ends_with("/previous")) _exit(0);
  return result;
}

namespace weir {
namespace {

namespace fs = std::filesystem;
using ::testing::AnyOf;
using ::testing::ElementsAre;
using ::testing::ExitedWithCode;
using ::testing::IsEmpty;
using ::testing::SizeIs;

using FileTest = FolderTest;

TEST_F(FileTest, WritesManyPiecesAndReadsThemBack) {
  std::vector<std::string_view> pieces;
  std::string want;
  for (size_t i = 0; i < 3000; ++i) want += pieces.emplace_back("abcdefg", i % 7);
  File file = File::Create(Path("f")).value();
  ASSERT_TRUE(file.WriteV(pieces).ok());
  EXPECT_EQ(ReadFile(Path("f")).value(), want);
  std::string tail(10, ' ');
  EXPECT_EQ(file.ReadUpTo(std::ssize(want) - 4, absl::MakeSpan(tail)).value(), 4);
  EXPECT_THAT(file.ReadAt(std::ssize(want) - 4, absl::MakeSpan(tail)), FailsWith("cut short"));
}

TEST_F(FileTest, ErrorsNameThePathAndTheCause) {
  EXPECT_THAT(File::OpenForRead(Path("f")), FailsWith(Path("f") + ": No such file"));
  EXPECT_THAT(File::Create(Put("f", "")), FailsWith("exists"));
  const absl::Status full = File::Open("/dev/full", O_WRONLY).value().Write("x");
  EXPECT_TRUE(absl::IsResourceExhausted(full));
  EXPECT_THAT(full, FailsWith("/dev/full: No space left on device; the disk is full"));
}

absl::Status WritePart(const OutputFolder& output, AttemptId attempt, std::string_view text) {
  WEIR_ASSIGN_OR_RETURN(PartWriter writer, PartWriter::Create(output.staging_path(), attempt));
  WEIR_RETURN_IF_ERROR(writer.Append(text));
  return writer.Close();
}

class OutputTest : public FolderTest {
 protected:
  ~OutputTest() override { can_exchange = true; }

  // Writes a part for each character of `text`.
  absl::Status Write(std::string_view name, std::string_view text) const {
    WEIR_ASSIGN_OR_RETURN(OutputFolder output, OutputFolder::Stage(Path(name), {}));
    std::vector<AttemptId> attempts;
    for (size_t i = 0; i < text.size(); ++i) {
      WEIR_RETURN_IF_ERROR(WritePart(output, attempts.emplace_back(100 - i), text.substr(i, 1)));
    }
    return output.Commit(attempts, ".txt");
  }

  std::string Read(std::string_view name) const {
    std::string text;
    for (const InputFile& file : ListInput(Path(name)).value()) text += ReadFile(file.path).value();
    return text;
  }
};

TEST_F(OutputTest, OnlyWinnersAppear) {
  OutputFolder output = OutputFolder::Stage(Path("out/"), {}).value();
  ASSERT_TRUE(WritePart(output, 1, "second").ok());
  ASSERT_TRUE(WritePart(output, 2, "loser").ok());
  ASSERT_TRUE(WritePart(output, 3, "first").ok());
  PartWriter straggler = PartWriter::Create(output.staging_path(), 4).value();
  EXPECT_FALSE(fs::exists(Path("out")));
  ASSERT_TRUE(output.Commit({3, 1}, ".txt").ok());
  EXPECT_FALSE(straggler.Close().ok());
  EXPECT_FALSE(WritePart(output, 5, "late").ok());
  EXPECT_THAT(Names(), ElementsAre("out"));
  EXPECT_THAT(Names("out"), ElementsAre("_SUCCESS", "part-00000.txt", "part-00001.txt"));
  EXPECT_EQ(Read("out"), "firstsecond");
  EXPECT_EQ(Read("out/_SUCCESS"), "weir-output 1\npart-00000.txt\t5\npart-00001.txt\t6\n");
}

TEST_F(OutputTest, ARerunLeavesNoStalePart) {
  fs::create_directory(Path("out"));
  for (const bool exchange : {true, false}) {
    can_exchange = exchange;
    for (const char* text : {"abcd", "e", "", "fg"}) {
      ASSERT_EQ(Write("out", text), absl::OkStatus());
      EXPECT_EQ(Read("out"), text);
      EXPECT_THAT(Names(), ElementsAre("out"));
    }
  }
}

TEST_F(OutputTest, AFailedJobLeavesThingsAsTheyWere) {
  ASSERT_TRUE(WritePart(OutputFolder::Stage(Path("a/b/out"), {}).value(), 1, "x").ok());
  EXPECT_THAT(Names(), IsEmpty());

  ASSERT_TRUE(Write("out", "old").ok());
  OutputFolder output = OutputFolder::Stage(Path("out"), {}).value();
  ASSERT_TRUE(PartWriter::Create(output.staging_path(), 1).ok());
  EXPECT_THAT(Names(output.staging_path()), ElementsAre("driver"));
  const PartWriter unclosed = PartWriter::Create(output.staging_path(), 2).value();
  EXPECT_THAT(output.Commit({2}, ".txt"), FailsWith("attempt-2"));
  EXPECT_EQ(Read("out"), "old");
}

TEST_F(OutputTest, NeverReplacesItsOwnInput) {
  ASSERT_TRUE(Write("top/d", "ab").ok());
  fs::create_directory_symlink(Path("top/d"), Path("link"));
  fs::create_symlink(Path("top/d/part-00000.txt"), Path("file-link"));
  for (const char* input : {"top/d", "top/d/*.txt", "link", "file-link", "top"}) {
    for (const char* name : {"top/d", "./top/d/", "link", "top", "link/../d", "new/../link"}) {
      EXPECT_THAT(OutputFolder::Stage(Path(name), {Path(input)}), FailsWith("own input"))
          << input << " to " << name;
    }
  }
  EXPECT_TRUE(OutputFolder::Stage(Path("top/beside"), {Path("top")}).ok());
  EXPECT_EQ(Read("top"), "ab");
}

TEST_F(OutputTest, NeverReplacesFilesOfOthers) {
  Put("file", "mine");
  EXPECT_THAT(Write("file", "x"), FailsWith("it is a file"));
  EXPECT_THAT(Write("file/out", "x"), FailsWith("Not a directory"));
  Put("spark/_SUCCESS", "");
  EXPECT_THAT(Write("spark", "x"), FailsWith("Weir did not write"));
  ASSERT_TRUE(Write("edited", "a").ok());
  Put("edited/part-00000.txt", "edited");
  EXPECT_THAT(Write("edited", "x"), FailsWith("has changed"));

  ASSERT_TRUE(Write("out", "a").ok());
  OutputFolder output = OutputFolder::Stage(Path("out"), {}).value();
  Put("out/notes", "b");
  EXPECT_THAT(output.Commit({}, ".txt"), FailsWith("holds notes"));
  EXPECT_EQ(Read("out"), "ba");
}

TEST_F(OutputTest, ALinkToTheOutputStaysALink) {
  ASSERT_TRUE(Write("real", "a").ok());
  fs::create_directory_symlink(Path("real"), Path("link"));
  ASSERT_TRUE(Write("link", "b").ok());
  EXPECT_TRUE(fs::is_symlink(Path("link")));
  EXPECT_EQ(Read("real"), "b");
}

TEST_F(OutputTest, TheNextRunRepairsWhatADeadDriverLeft) {
  ASSERT_TRUE(Write("out", "old").ok());
  const OutputFolder live = OutputFolder::Stage(Path("out"), {}).value();
  can_exchange = false;
  EXPECT_EXIT((die_after_moving_aside = true, Write("out", "new").IgnoreError()), ExitedWithCode(0),
              "");
  ASSERT_FALSE(fs::exists(Path("out")));
  ASSERT_THAT(Names(), SizeIs(3));  // Two staging folders and the lock.
  ASSERT_TRUE(OutputFolder::Stage(Path("out"), {}).ok());
  EXPECT_THAT(Names(), ElementsAre(fs::path(live.staging_path()).filename().string(), "out"));
  EXPECT_EQ(Read("out"), "old");
}

TEST_F(OutputTest, RunsAtOnceDoNotMix) {
  for (int round = 0; round < 100; ++round) {
    can_exchange = round % 2 == 0;
    std::thread other([this] { EXPECT_EQ(Write("out", "aaa"), absl::OkStatus()); });
    EXPECT_EQ(Write("out", "bb"), absl::OkStatus());
    other.join();
    ASSERT_THAT(Read("out"), AnyOf("aaa", "bb"));
    ASSERT_THAT(Names(), ElementsAre("out"));
  }
}

TEST_F(OutputTest, NamesSortInPartOrderPastFiveDigits) {
  EXPECT_EQ(PartName(99'999, 100'000, ".txt"), "part-99999.txt");
  EXPECT_EQ(PartName(99'999, 100'001, ".txt"), "part-099999.txt");
  EXPECT_EQ(PartName(100'000, 100'001, ".txt"), "part-100000.txt");
}

TEST_F(OutputTest, AWorkerMustSeeTheDriversFolder) {
  EXPECT_THAT(PartWriter::Create(Path(""), 1), FailsWith("shared file system"));
  EXPECT_THAT(Names(), IsEmpty());
}

TEST_F(OutputTest, AppendsOfAnySizeAgreeWithTheModel) {
  OutputFolder output = OutputFolder::Stage(Path("out"), {}).value();
  PartWriter writer = PartWriter::Create(output.staging_path(), 1).value();
  std::mt19937 random(1);
  std::string want;
  for (int i = 0; i < 300; ++i) {
    const std::string text(i < 3 ? (256 << 10) - 1 + i : random() % (2 << (random() % 20)), i);
    const bool as_line = i % 4 != 3;
    ASSERT_TRUE((as_line ? writer.AppendLine(text) : writer.Append(text)).ok());
    absl::StrAppend(&want, text, as_line ? "\n" : "");
  }
  ASSERT_TRUE(writer.Close().ok());
  ASSERT_TRUE(output.Commit({1}, ".txt").ok());
  EXPECT_TRUE(Read("out") == want);
}

}  // namespace
}  // namespace weir
