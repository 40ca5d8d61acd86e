// Speaks the wire protocol to a real worker, including what no driver would say.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status_matchers.h"
#include "engine/cluster/worker_connection.h"
#include "engine/io/file.h"
#include "engine/rpc/credentials.h"
#include "engine/rpc/crypto.h"
#include "engine/rpc/protocol.h"
#include "engine/rpc/transport.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "serde/status.h"
#include "tests/cluster/test_cluster.h"
#include "worker/file_cache.h"

namespace weir {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::IsOkAndHolds;
using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr absl::Duration kPatience = absl::Seconds(30);

std::string Digest(std::string_view bytes) {
  Sha256 digest;
  digest.Add(bytes);
  return digest.Finish();
}

class WorkerTest : public testing::Test {
 protected:
  void TearDown() override { EXPECT_THAT(cluster_.AwaitClean(), IsOk()); }

  // The worker's first answer to a fetch request, sent to `path`.
  absl::Status Call(const std::string& path, const Credentials& credentials) {
    const std::unique_ptr<ByteStream> stream = Channel(cluster_.address(0), credentials).Call(path);
    wire::Message message;
    message.mutable_fetch()->set_session("../..");
    stream->Write(EncodePacketHead(message, 0));
    return stream->Read(kPatience).status();
  }

  // Offers `bytes` as a binary, and returns what comes of it.
  absl::StatusOr<std::string> Offer(const std::string& name, const std::string& digest,
                                    const std::string& bytes) {
    WorkerConnection connection(cluster_.address(0), credentials_);
    WEIR_RETURN_IF_ERROR(connection.AwaitHello().status());
    wire::Message message;
    wire::ProgramFile& file = *message.mutable_open()->add_files();
    file.set_role(wire::ProgramFile::BINARY);
    file.set_name(name);
    file.set_digest(digest);
    file.set_size(std::ssize(bytes));
    connection.link().Send(message);

    WEIR_ASSIGN_OR_RETURN(const Packet need, connection.link().Receive(kPatience));
    const bool cached = need.message.need().files().empty();
    message.mutable_file_chunk();
    if (!cached) connection.link().Send(message, MakePayload(bytes));
    WEIR_ASSIGN_OR_RETURN(const Packet outcome, connection.link().Receive(kPatience));
    return (cached ? "cached: " : "sent: ") + outcome.payload;
  }

  TestCluster cluster_;
  const Credentials credentials_ = LoadCredentials(cluster_.credentials()).value();
};

TEST_F(WorkerTest, ServesOnlyHoldersOfTheClustersCertificate) {
  // A session is greeted, unless its wrong first message is refused sooner.
  ASSERT_THAT(Call(MethodPath(kSessionMethod), credentials_),
              testing::AnyOf(IsOk(), StatusIs(_, HasSubstr("unexpected message"))));
  ASSERT_THAT(Call(MethodPath(kFetchMethod), credentials_),
              StatusIs(absl::StatusCode::kNotFound, HasSubstr("no such session")));

  // Both trust the worker, so it is the worker that refuses.
  const Credentials none = {.authority = credentials_.authority};
  Credentials foreign = GenerateCredentials().value();
  foreign.authority = credentials_.authority;
  for (const Credentials& credentials : {none, foreign}) {
    for (const std::string_view method : {kSessionMethod, kFetchMethod}) {
      EXPECT_THAT(Call(MethodPath(method), credentials), StatusIs(absl::StatusCode::kUnavailable));
    }
  }
}

TEST_F(WorkerTest, NamesBothProtocolVersions) {
  EXPECT_THAT(Call(MethodPath(kSessionMethod, 999), credentials_),
              StatusIs(_, AllOf(HasSubstr("protocol version " + std::to_string(kProtocolVersion)),
                                HasSubstr("version 999"))));
  EXPECT_THAT(Call("/other.Service/Method", credentials_),
              StatusIs(absl::StatusCode::kUnimplemented));
}

TEST_F(WorkerTest, RefusesNamesThatCouldLeaveItsFolder) {
  using std::string_literals::operator""s;
  for (const std::string& name : {""s, "."s, ".."s, "../../job"s, "a/b"s, "a\0b"s,
                                  cluster_.scratch(0) + "/job", std::string(300, 'a')}) {
    EXPECT_THAT(Offer(name, Digest("x"), "x"), StatusIs(_, HasSubstr("not a plain file name")));
    EXPECT_THAT(Offer("job", name, "x"), StatusIs(_, HasSubstr("not a SHA-256 digest")));
  }
  EXPECT_THAT(Offer("job", "../" + std::string(61, 'a'), "x"),
              StatusIs(_, HasSubstr("not a SHA-256 digest")));
}

TEST_F(WorkerTest, CachesAFileOnlyUnderItsTrueDigest) {
  EXPECT_THAT(Offer("job", Digest("right"), "wrong"), StatusIs(absl::StatusCode::kDataLoss));
  EXPECT_THAT(Offer("job", Digest("right"), "right"),
              IsOkAndHolds(AllOf(HasSubstr("sent: "), HasSubstr("Exec format error"))));
  EXPECT_THAT(Offer("job", Digest("right"), "right"), IsOkAndHolds(HasSubstr("cached: ")));
}

TEST(WorkerFlagsTest, WrongUsageIsStatus2) {
  for (const char* flag : {"--listen=7077", "--grace=soon", "--slots=0", "--nonsense", "stray"}) {
    Subprocess worker({"worker/weir-worker", flag});
    EXPECT_EQ(worker.Wait(), 2) << flag;
  }
  Subprocess worker({"worker/weir-worker"}, {"WEIR_LISTEN=nowhere"});
  EXPECT_EQ(worker.Wait(), 2);
  EXPECT_THAT(worker.Errors(), HasSubstr("WEIR_LISTEN"));
}

TEST(FileCacheTest, DropsTheLeastRecentlyUsedAndTheDamaged) {
  const ScratchFolder folder = ScratchFolder::Create(testing::TempDir()).value();
  FileCache cache(folder.path(), /*capacity=*/8);
  const auto put = [&](const std::string& text) {
    ASSERT_THAT(WriteFile(folder.path() + "/" + text, text), IsOk());
    cache.Put(Digest(text), std::ssize(text), folder.path() + "/" + text);
  };
  const auto has = [&](const std::string& text) {
    std::filesystem::remove(folder.path() + "/out");
    return cache.Get(Digest(text), folder.path() + "/out");
  };
  put("aaaa");
  put("bbbb");
  EXPECT_TRUE(has("aaaa"));
  put("cccc");
  put("too large");
  EXPECT_FALSE(has("bbbb"));
  EXPECT_FALSE(has("too large"));
  EXPECT_TRUE(has("aaaa"));

  ASSERT_THAT(WriteFile(folder.path() + "/" + Digest("cccc"), "cxcc"), IsOk());
  EXPECT_FALSE(has("cccc"));
}

}  // namespace
}  // namespace weir
