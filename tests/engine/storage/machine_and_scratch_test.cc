#include <unistd.h>

#include <thread>

#include "engine/storage/machine.h"
#include "engine/storage/scratch_folder.h"
#include "tests/engine/io/test_folder.h"

namespace weir {
namespace {

namespace fs = std::filesystem;
using ::testing::IsEmpty;
using ::testing::SizeIs;

using MachineTest = FolderTest;

TEST_F(MachineTest, TakesTheTightestV2LimitsUpTheTree) {
  Put("fs/pod/cpu.max", "250000 100000\n");
  Put("fs/pod/memory.max", "2000\n");
  Put("fs/pod/job/cpu.max", "max 100000\n");
  Put("fs/pod/job/memory.max", "3000\n");
  Put("fs/other/memory.max", "1\n");
  const CgroupLimits limits = ReadCgroupLimits(Put("cgroup", "0::/pod/job\n"), Path("fs"));
  EXPECT_EQ(limits.cpus, 3);
  EXPECT_EQ(limits.memory, 2000);
}

TEST_F(MachineTest, ReadsAV1ContainerMountedAtTheRoot) {
  Put("fs/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  Put("fs/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  Put("fs/memory/memory.limit_in_bytes", "4096\n");
  const CgroupLimits limits =
      ReadCgroupLimits(Put("cgroup", "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n"), Path("fs"));
  EXPECT_EQ(limits.cpus, 1);
  EXPECT_EQ(limits.memory, 4096);
}

TEST_F(MachineTest, UnlimitedGroupsGiveNoLimits) {
  Put("fs/cpu/cpu.cfs_quota_us", "-1\n");
  Put("fs/cpu/cpu.cfs_period_us", "100000\n");
  Put("fs/memory.max", "max\n");
  const CgroupLimits limits = ReadCgroupLimits(Put("cgroup", "1:cpu:/\n0::/\n"), Path("fs"));
  EXPECT_FALSE(limits.cpus.has_value());
  EXPECT_FALSE(limits.memory.has_value());
}

TEST_F(MachineTest, DefaultsFitThisMachine) {
  EXPECT_GE(DefaultSlots(), 1);
  EXPECT_LE(DefaultSlots(), sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_GT(DefaultMemory(), 0);
  EXPECT_LT(DefaultMemory(), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

using ScratchFolderTest = FolderTest;

TEST_F(ScratchFolderTest, IsPrivateAndGoesWithItsOwner) {
  {
    const ScratchFolder folder = ScratchFolder::Create(Path("new/root")).value();
    EXPECT_EQ(fs::status(folder.path()).permissions(), fs::perms::owner_all);
    Put(folder.path() + "/a/b", "x");
  }
  EXPECT_THAT(Names("new/root"), IsEmpty());
}

TEST_F(ScratchFolderTest, AnErrorNamesTheFlag) {
  EXPECT_THAT(ScratchFolder::Create(Put("file", "")), FailsWith("--scratch"));
}

TEST_F(ScratchFolderTest, RemovesOnlyItsOwnFoldersOfDeadOwners) {
  const ScratchFolder live = ScratchFolder::Create(Path("")).value();
  const std::string kept = Put("weir-scratch-notes/file", "x");
  fs::create_directory_symlink(Path("weir-scratch-notes"), Path("weir-scratch-0123456789abcdef"));
  const std::vector<std::string> before = Names();
  EXPECT_EXIT(_exit(ScratchFolder::Create(Path("")).ok() ? 0 : 1), testing::ExitedWithCode(0), "");
  ASSERT_THAT(Names(), SizeIs(before.size() + 1));
  ScratchFolder::RemoveAbandoned(Path(""));
  EXPECT_EQ(Names(), before);
  EXPECT_TRUE(fs::exists(kept));
}

TEST_F(ScratchFolderTest, SweepingNeverTakesAFolderThatIsBeingMade) {
  const std::jthread sweeper([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) ScratchFolder::RemoveAbandoned(Path(""));
  });
  for (int round = 0; round < 300; ++round) {
    const ScratchFolder folder = ScratchFolder::Create(Path("")).value();
    std::this_thread::yield();
    ASSERT_TRUE(fs::exists(folder.path()));
  }
}

}  // namespace
}  // namespace weir
