// Prints one line of JSON for each kind of record and each codec: the nanoseconds to encode a
// record and decode it into a fresh object, and its bytes. Arguments, if any, choose the kinds of
// record.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <limits>
#include <numeric>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_format.h"
#include "bench/codecs/records.h"
#include "bench/codecs/records.pb.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/util/message_differencer.h"
#include "serde/codec.h"
#include "serde/protobuf.h"

WEIR_REGISTER(weir::bench::pb::Sale);
WEIR_REGISTER(weir::bench::pb::Nested);
WEIR_REGISTER(weir::bench::pb::Strings);
WEIR_REGISTER(weir::bench::pb::Maps);

namespace weir::bench {
namespace {

using google::protobuf::io::CodedOutputStream;
using serde::ByteBuffer;
using Clock = std::chrono::steady_clock;

constexpr size_t kBatch = 10'000;
constexpr size_t kShuffleBlock = 50;
constexpr int kRounds = 10;
constexpr auto kTimePerRound = std::chrono::milliseconds(30);

pb::Sale ToMessage(const Sale& sale) {
  pb::Sale message;
  message.set_user(sale.user);
  message.set_item(sale.item);
  message.set_cents(sale.cents);
  message.set_store(sale.store);
  return message;
}

pb::Nested ToMessage(const Nested& nested) {
  pb::Nested message;
  message.set_id(nested.id);
  message.set_name(nested.name);
  for (const Sale& sale : nested.sales) *message.add_sales() = ToMessage(sale);
  message.mutable_scores()->Add(nested.scores.begin(), nested.scores.end());
  return message;
}

pb::Strings ToMessage(const Strings& strings) {
  pb::Strings message;
  message.set_id(strings.id);
  message.set_title(strings.title);
  message.set_url(strings.url);
  message.mutable_tags()->Add(strings.tags.begin(), strings.tags.end());
  return message;
}

pb::Maps ToMessage(const Maps& maps) {
  pb::Maps message;
  message.set_id(maps.id);
  message.mutable_counts()->insert(maps.counts.begin(), maps.counts.end());
  return message;
}

// The round trips of whole batches destroy the last batch of decoded objects and construct a new
// one, in the time that is measured. They keep only the buffer and the array.

template <class T>
void RoundTripBlock(const std::vector<T>& records, serde::Codec codec, ByteBuffer& bytes,
                    std::vector<T>& decoded) {
  bytes.Clear();
  serde::EncodeBlock<T>(records, {.codec = codec}, bytes);
  std::string_view rest = bytes.view();
  const serde::Block block = serde::ConsumeBlock(rest).value();
  decoded.clear();
  decoded.resize(block.rows);
  CHECK_OK(serde::DecodeBlock(block, {.codec = codec}, absl::MakeSpan(decoded)));
}

// As a shuffle does it: small blocks of scattered rows, decoded into objects that are reused.
template <class T>
void RoundTripScattered(const std::vector<T>& records, absl::Span<const uint32_t> rows,
                        ByteBuffer& bytes, std::vector<T>& decoded) {
  bytes.Clear();
  for (size_t done = 0; done < rows.size(); done += kShuffleBlock) {
    serde::EncodeBlock(records.data(), rows.subspan(done, kShuffleBlock), {}, bytes);
  }
  for (std::string_view rest = bytes.view(); !rest.empty();) {
    const serde::Block block = serde::ConsumeBlock(rest).value();
    decoded.resize(block.rows);
    CHECK_OK(serde::DecodeBlock(block, {}, absl::MakeSpan(decoded)));
  }
}

// Each message follows its size, as in protobuf's own delimited streams.
template <class Message>
void RoundTripMessages(const std::vector<Message>& messages, ByteBuffer& bytes,
                       std::vector<Message>& decoded) {
  bytes.Clear();
  for (const Message& message : messages) {
    const size_t size = message.ByteSizeLong();
    auto* to = reinterpret_cast<uint8_t*>(bytes.Reserve(size + 5));
    to = message.SerializeWithCachedSizesToArray(CodedOutputStream::WriteVarint32ToArray(size, to));
    bytes.ExtendTo(reinterpret_cast<char*>(to));
  }
  decoded.clear();
  google::protobuf::io::CodedInputStream in(reinterpret_cast<uint8_t*>(bytes.data()), bytes.size());
  for (uint32_t size = 0; in.ReadVarint32(&size); in.Skip(size)) {
    CHECK(decoded.emplace_back().ParseFromArray(bytes.data() + in.CurrentPosition(), size));
  }
}

struct Contender {
  std::string_view name;
  std::function<void(ByteBuffer&)> round_trip;
  ByteBuffer bytes = {};
  double best_ns = std::numeric_limits<double>::infinity();
};

// Takes each contender's best batch. They take turns, so that a noisy spell favours none.
void Race(std::string_view record, absl::Span<Contender> contenders) {
  for (int round = 0; round < kRounds; ++round) {
    for (Contender& contender : contenders) {
      const Clock::time_point stop = Clock::now() + kTimePerRound;
      for (Clock::time_point start = Clock::now(); start < stop; start = Clock::now()) {
        contender.round_trip(contender.bytes);
        const std::chrono::duration<double, std::nano> took = Clock::now() - start;
        contender.best_ns = std::min(contender.best_ns, took.count() / kBatch);
      }
    }
  }
  for (const Contender& contender : contenders) {
    absl::PrintF(R"({"record": "%s", "codec": "%s", "ns": %.2f, "bytes": %.2f})"
                 "\n",
                 record, contender.name, contender.best_ns, 1.0 * contender.bytes.size() / kBatch);
  }
}

template <class T>
void Measure(std::string_view record, T (*make)(uint64_t)) {
  using Message = decltype(ToMessage(make(0)));
  std::vector<T> records;
  std::vector<Message> messages;
  for (uint64_t i = 0; i < kBatch; ++i) records.push_back(make(i));
  for (const T& each : records) messages.push_back(ToMessage(each));

  std::vector<uint32_t> rows(kBatch);
  std::ranges::iota(rows, 0);
  std::ranges::sort(rows, {}, Mix);

  std::vector<T> registered;
  std::vector<T> scattered;
  std::vector<T> reflective;
  std::vector<Message> carried;
  std::vector<Message> parsed;
  Contender contenders[] = {
      {"registered",
       [&](ByteBuffer& b) { RoundTripBlock(records, serde::Codec::kRegistered, b, registered); }},
      {"reflective",
       [&](ByteBuffer& b) { RoundTripBlock(records, serde::Codec::kReflective, b, reflective); }},
      {"protobuf", [&](ByteBuffer& b) { RoundTripMessages(messages, b, parsed); }}};
  Race(record, absl::MakeSpan(contenders));
  // Apart, since their objects in the heap would slow protobuf down.
  Contender variants[] = {{"registered, 50 rows into reused objects",
                           [&](ByteBuffer& b) { RoundTripScattered(records, rows, b, scattered); }},
                          {"registered, of messages", [&](ByteBuffer& b) {
                             RoundTripBlock(messages, serde::Codec::kRegistered, b, carried);
                           }}};
  Race(record, absl::MakeSpan(variants));

  CHECK(registered == records && reflective == records && scattered.back() == records[rows.back()]);
  const auto same = [](const Message& a, const Message& b) {
    return google::protobuf::util::MessageDifferencer::Equals(a, b);
  };
  CHECK(std::ranges::equal(parsed, messages, same) && std::ranges::equal(carried, messages, same));
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  using namespace weir::bench;
  std::vector<std::string_view> chosen(argv + 1, argv + argc);
  if (chosen.empty()) chosen = {"flat", "nested", "strings", "maps"};
  for (const std::string_view record : chosen) {
    if (record == "flat") {
      Measure(record, MakeSale);
    } else if (record == "nested") {
      Measure(record, MakeNested);
    } else if (record == "strings") {
      Measure(record, MakeStrings);
    } else if (record == "maps") {
      Measure(record, MakeMaps);
    } else {
      absl::FPrintF(stderr, "usage: codecs [flat] [nested] [strings] [maps]\n");
      return 2;
    }
  }
}
