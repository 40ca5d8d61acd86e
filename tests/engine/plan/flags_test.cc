#include "engine/plan/flags.h"

#include <cstdlib>

#include "absl/flags/flag.h"
#include "absl/flags/reflection.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

ABSL_FLAG(int, rounds, 5, "How many rounds to run");
ABSL_FLAG(bool, chatty, true, "Whether to talk");
ABSL_FLAG(std::string, files, "", "Has the name of one of Weir's flags");

namespace weir {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::string Error(absl::Span<const std::string> words, const Options& defaults = {}) {
  const absl::Status status = ParseCommandLine(words, defaults).status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  return std::string(status.message());
}

TEST(FlagsTest, TakesFlagsFromAnywhereBeforeTheDashes) {
  const CommandLine line = ParseCommandLine({"in", "--memory", "2GiB", "--workers=a:1, [::1]:2",
                                             "-5", "--workers", "b:3", "--compression", "zstd:-5",
                                             "--codec=reflective", "-", "--", "--slots", "--help"})
                               .value();
  EXPECT_THAT(line.args, ElementsAre("in", "-5", "-", "--slots", "--help"));
  EXPECT_THAT(line.options.workers, ElementsAre("a:1", "[::1]:2", "b:3"));
  EXPECT_EQ(line.options.memory, int64_t{2} << 30);
  EXPECT_EQ(line.options.compression.mode, Compression::Mode::kZstd);
  EXPECT_EQ(line.options.compression.level, -5);
  EXPECT_EQ(line.options.codec, CodecChoice::kReflective);
  EXPECT_FALSE(line.help);
}

TEST(FlagsTest, ASwitchTakesNoValue) {
  const CommandLine line = ParseCommandLine({"--in-process", "-5"}).value();
  EXPECT_TRUE(line.options.in_process);
  EXPECT_THAT(line.args, ElementsAre("-5"));
}

TEST(FlagsTest, FlagsBeatVariablesWhichBeatCode) {
  setenv("WEIR_SLOTS", "many", 1);
  setenv("WEIR_MAX_RESULT_SIZE", "1k", 1);
  setenv("WEIR_SCRATCH", "", 1);
  const Options defaults = {.workers = {"a:1"}, .slots = 1, .scratch = "code"};
  const Options options = ParseCommandLine({"--slots=3", "--workers="}, defaults).value().options;
  EXPECT_EQ(options.slots, 3);
  EXPECT_EQ(options.max_result_size, 1024);
  EXPECT_EQ(options.scratch, "code");
  EXPECT_THAT(options.workers, IsEmpty());
  EXPECT_THAT(Error({}), HasSubstr("WEIR_SLOTS=many"));
  for (const char* name : {"WEIR_SLOTS", "WEIR_MAX_RESULT_SIZE", "WEIR_SCRATCH"}) unsetenv(name);
}

TEST(FlagsTest, SetsTheProgramsOwnFlags) {
  const absl::FlagSaver saver;
  const CommandLine line = ParseCommandLine({"--rounds", "-7", "--nochatty", "--files=x"}).value();
  EXPECT_EQ(absl::GetFlag(FLAGS_rounds), -7);
  EXPECT_FALSE(absl::GetFlag(FLAGS_chatty));
  EXPECT_EQ(absl::GetFlag(FLAGS_files), "x");
  EXPECT_THAT(line.options.files, IsEmpty());
  EXPECT_EQ(absl::FindCommandLineFlag("memory"), nullptr);
}

TEST(FlagsTest, BadUsageNamesTheFlagAndTheCure) {
  EXPECT_THAT(Error({"--memroy=1g"}), HasSubstr("did you mean --memory?"));
  EXPECT_THAT(Error({"--ronds=1"}), HasSubstr("did you mean --rounds?"));
  EXPECT_THAT(Error({"--xylophone"}), HasSubstr("--help"));
  EXPECT_THAT(Error({"--rounds=x"}), HasSubstr("--rounds=x"));
  EXPECT_THAT(Error({"--report"}), HasSubstr("--report needs a value"));
  EXPECT_THAT(Error({"--report", "--slots=1"}), HasSubstr("--report needs a value"));
  EXPECT_THAT(Error({"--memory=512"}), AllOf(HasSubstr("--memory"), HasSubstr("16 MiB")));
  EXPECT_THAT(Error({}, {.memory = 5}), HasSubstr("--memory"));
  EXPECT_THAT(Error({"--slots=0"}), HasSubstr("at least 1"));
  EXPECT_THAT(Error({"--compression=zstd:23"}), HasSubstr("to 22"));
  EXPECT_THAT(Error({"--compression=gzip"}), HasSubstr("zstd:LEVEL"));
  EXPECT_THAT(Error({"--codec=kryo"}), HasSubstr("registered or reflective"));
  EXPECT_THAT(Error({"--codec=reflective", "--registration-required"}), HasSubstr("drop one"));
  EXPECT_THAT(Error({"--in-process", "--workers=a:1"}), HasSubstr("drop one"));
  EXPECT_THAT(Error({"--workers", ","}), HasSubstr("only empty entries"));
  for (const char* address :
       {"host", "host:", ":80", "host:0", "a b:1", "host:65536", "::1", "[::1]"}) {
    EXPECT_THAT(Error({"--workers", address}), HasSubstr("HOST:PORT")) << address;
  }
}

TEST(FlagsTest, HelpWinsAndListsBothKindsOfFlag) {
  EXPECT_TRUE(ParseCommandLine({"--unknown", "-h"}).value().help);
  EXPECT_THAT(FlagHelp(), AllOf(HasSubstr("--memory SIZE"), HasSubstr("How many rounds")));
}

TEST(FlagsTest, ATableOfItsOwnTakesOnlyItsFlags) {
  std::string listen;
  const Flag flags[] = {{.name = "listen", .value_name = "ADDRESS", .set = SetText(listen)}};
  EXPECT_THAT(ParseFlags({"--listen", "here", "x"}, flags).value().args, ElementsAre("x"));
  EXPECT_EQ(listen, "here");
  EXPECT_FALSE(ParseFlags({"--rounds=1"}, flags).ok());
}

TEST(FlagsTest, ByteSizes) {
  EXPECT_EQ(ParseByteSize("4096").value(), 4096);
  EXPECT_EQ(ParseByteSize("512M").value(), 512 << 20);
  EXPECT_EQ(ParseByteSize("512Mi").value(), 512 << 20);
  EXPECT_EQ(ParseByteSize("1.5g").value(), 3 << 29);
  EXPECT_EQ(ParseByteSize("2 KB").value(), 2048);
  for (const char* text : {"", "G", "-1G", "1e3", "nan", "1iB", "1.2.3M", "2X", "9999P"}) {
    EXPECT_FALSE(ParseByteSize(text).ok()) << text;
  }
  for (const char* text : {"0 B", "1023 B", "1 KiB", "1.5 GiB", "16 MiB", "4096 PiB"}) {
    EXPECT_EQ(FormatByteSize(ParseByteSize(text).value()), text);
  }
  EXPECT_EQ(FormatByteSize((1 << 20) - 1), "1 MiB");
}

}  // namespace
}  // namespace weir
