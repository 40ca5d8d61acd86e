#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status_matchers.h"
#include "engine/io/file.h"
#include "engine/rpc/address.h"
#include "engine/rpc/credentials.h"
#include "engine/rpc/crypto.h"
#include "engine/rpc/protocol.h"
#include "engine/rpc/transport.h"
#include "engine/storage/scratch_folder.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace weir {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;

TEST(AddressTest, TakesOnlyHostAndPort) {
  for (const char* good : {"127.0.0.1:7077", "[::1]:0", "workers.example:65535"}) {
    EXPECT_EQ(ParseAddress(good).value().ToString(), good);
  }
  for (const char* bad :
       {"", "7077", ":7077", "host:", "host:65536", "host:-1", "::1:80", "[::1:80"}) {
    EXPECT_THAT(ParseAddress(bad), StatusIs(absl::StatusCode::kInvalidArgument)) << bad;
  }
}

TEST(CryptoTest, Sha256MatchesTheStandardsVector) {
  Sha256 digest;
  digest.Add("a");
  digest.Add("bc");
  EXPECT_EQ(digest.Finish(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

class CredentialsTest : public testing::Test {
 protected:
  const ScratchFolder root_ = ScratchFolder::Create(testing::TempDir()).value();
  const std::string folder_ = root_.path() + "/weir/credentials";
};

TEST_F(CredentialsTest, RacingFirstUsersAllGetTheSamePrivateSet) {
  setenv("XDG_CONFIG_HOME", root_.path().c_str(), 1);
  std::vector<std::string> keys(8);
  {
    std::vector<std::jthread> users;
    for (std::string& key : keys) {
      users.emplace_back([&key] { key = LoadCredentials("").value().key; });
    }
  }
  EXPECT_THAT(keys, Each(ReadFile(folder_ + "/tls.key").value()));
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(folder_).permissions(), perms::owner_all);
  EXPECT_EQ(std::filesystem::status(folder_ + "/tls.key").permissions(),
            perms::owner_read | perms::owner_write);
}

TEST_F(CredentialsTest, NeverOverwritesASet) {
  ASSERT_THAT(CreateCredentials(folder_), IsOk());
  EXPECT_THAT(CreateCredentials(folder_), StatusIs(absl::StatusCode::kAlreadyExists));
}

TEST_F(CredentialsTest, SaysWhatIsWrongWithAFolder) {
  EXPECT_THAT(LoadCredentials(folder_),
              StatusIs(_, AllOf(HasSubstr("ca.crt"), HasSubstr("weir credentials"))));
  ASSERT_THAT(CreateCredentials(folder_), IsOk());
  const Credentials other = GenerateCredentials().value();
  ASSERT_THAT(WriteFile(folder_ + "/ca.crt", other.authority), IsOk());
  EXPECT_THAT(LoadCredentials(folder_), StatusIs(_, HasSubstr("against the authority")));
  ASSERT_THAT(WriteFile(folder_ + "/tls.key", other.key), IsOk());
  EXPECT_THAT(LoadCredentials(folder_), StatusIs(_, HasSubstr("not the certificate's")));
  ASSERT_THAT(WriteFile(folder_ + "/tls.crt", ""), IsOk());
  EXPECT_THAT(LoadCredentials(folder_), StatusIs(_, HasSubstr("not in PEM")));
}

absl::StatusOr<std::string> ReadToEnd(ByteStream& stream) {
  std::string bytes;
  while (true) {
    const absl::StatusOr<std::string_view> chunk = stream.Read(absl::Seconds(30));
    if (!chunk.ok()) return chunk.status();
    if (chunk->empty()) return bytes;
    bytes += *chunk;
  }
}

class TransportTest : public testing::Test {
 protected:
  absl::Status Handle(std::string_view path, ByteStream& stream) const {
    if (path == "/test/Fail") return absl::DataLossError(std::string(100'000, '\n'));
    while (stream.Write(text_) && path == "/test/Endless") {
    }
    return absl::OkStatus();
  }

  const std::string text_ = [] {
    std::string text;
    for (int i = 0; text.size() < 12 * kMaxChunkSize; ++i) text += std::to_string(i);
    return text;
  }();
  const Credentials credentials_ = GenerateCredentials().value();
  std::unique_ptr<Server> server_ =
      Server::Start(
          {"127.0.0.1", 0}, credentials_,
          [this](std::string_view path, ByteStream& stream) { return Handle(path, stream); })
          .value();
  const Channel channel_{server_->address().ToString(), credentials_};
};

TEST_F(TransportTest, StreamsThatNobodyReadsHoldUpNoOther) {
  const Channel narrow(server_->address().ToString(), credentials_, /*window=*/32 << 10);
  for (const Channel* channel : {&channel_, &narrow}) {
    std::vector<std::unique_ptr<ByteStream>> streams;
    for (int i = 0; i < 8; ++i) streams.push_back(channel->Call("/test/Text"));
    for (; !streams.empty(); streams.pop_back()) {
      EXPECT_TRUE(ReadToEnd(*streams.back()).value() == text_);
    }
  }
}

TEST_F(TransportTest, AnErrorOfAnyLengthKeepsItsCode) {
  EXPECT_THAT(ReadToEnd(*channel_.Call("/test/Fail")), StatusIs(absl::StatusCode::kDataLoss));
}

TEST_F(TransportTest, CancellingFailsTheReader) {
  const std::unique_ptr<ByteStream> stream = channel_.Call("/test/Endless");
  ASSERT_THAT(stream->Read(absl::Seconds(30)), IsOk());
  const std::jthread canceller([&] { stream->Cancel(); });
  EXPECT_THAT(ReadToEnd(*stream), StatusIs(absl::StatusCode::kCancelled));
}

TEST_F(TransportTest, AServerThatStopsNeverLooksLikeTheEndOfAStream) {
  const std::unique_ptr<ByteStream> stream = channel_.Call("/test/Endless");
  ASSERT_THAT(stream->Read(absl::Seconds(30)), IsOk());
  server_.reset();
  EXPECT_FALSE(ReadToEnd(*stream).ok());
}

TEST_F(TransportTest, TwoServersCannotShareAPort) {
  EXPECT_THAT(Server::Start(server_->address(), credentials_, nullptr),
              StatusIs(_, HasSubstr("the port is taken")));
}

}  // namespace
}  // namespace weir
