// Prints the CPU time that both ends together spend on a gigabyte of fetched blocks.

#include <ctime>
#include <memory>
#include <string>

#include "absl/log/check.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "engine/rpc/protocol.h"
#include "engine/rpc/transport.h"

int main() {
  constexpr int kFetches = 128;
  constexpr int kChunksPerFetch = 16;
  const std::string chunk(weir::kMaxChunkSize, 'x');
  const auto serve = [&](std::string_view /*path*/, weir::ByteStream& stream) {
    for (int i = 0; i < kChunksPerFetch; ++i) CHECK(stream.Write(chunk));
    return absl::OkStatus();
  };
  const weir::Credentials credentials = weir::GenerateCredentials().value();
  const auto server = weir::Server::Start({"127.0.0.1", 0}, credentials, serve).value();
  const weir::Channel channel(server->address().ToString(), credentials);

  const absl::Time start = absl::Now();
  const std::clock_t cpu_start = std::clock();
  double gigabytes = 0;
  for (int i = 0; i < kFetches; ++i) {
    const std::unique_ptr<weir::ByteStream> stream = channel.Call("/benchmark/Fetch");
    while (const size_t size = stream->Read(absl::InfiniteDuration()).value().size()) {
      gigabytes += static_cast<double>(size) / 1e9;
    }
  }
  const double cpu_seconds = static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC;
  absl::PrintF("%.2f CPU s/GB, %.2f GB/s\n", cpu_seconds / gigabytes,
               gigabytes / absl::ToDoubleSeconds(absl::Now() - start));
}
