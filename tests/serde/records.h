#pragma once

// Record types for the tests, which between them use every shape.

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "serde/codec.h"

namespace weir::serde::test {

struct Sale {
  int64_t user;
  int32_t item;
  int64_t cents;
  std::string store;

  auto operator<=>(const Sale&) const = default;
};
WEIR_REGISTER(Sale);

enum class Colour : int16_t { kRed = -1, kGreen = 300 };

struct Nothing {
  auto operator<=>(const Nothing&) const = default;
};
WEIR_REGISTER(Nothing);

struct Tree {
  int32_t value = 0;
  std::vector<Tree> children;

  bool operator==(const Tree&) const = default;
};
WEIR_REGISTER(Tree);

struct Link {
  std::string name;
  std::unique_ptr<Link> next;

  bool operator==(const Link& other) const {
    return name == other.name && (next && other.next ? *next == *other.next : next == other.next);
  }
};
WEIR_REGISTER(Link);

class Entity {
 public:
  explicit Entity(uint32_t id = 0) : id_(id) {}
  auto operator<=>(const Entity&) const = default;

 private:
  uint32_t id_;
  WEIR_FIELDS(Entity, id_);
};
WEIR_REGISTER(Entity);

class Account : public Entity {
 public:
  Account() = default;
  Account(uint32_t id, std::string owner) : Entity(id), owner_(std::move(owner)) {}
  auto operator<=>(const Account&) const = default;

 private:
  std::string owner_;
  uint16_t pin_[2] = {1, 2};
  WEIR_FIELDS(Account, WEIR_BASE(Entity), owner_, pin_);
};
WEIR_REGISTER(Account);

// Has no fields that the codecs can see.
class Shared {
 public:
  explicit Shared(std::string text = "") : text_(std::make_shared<std::string>(std::move(text))) {}
  const std::string& text() const { return *text_; }
  bool operator==(const Shared& other) const { return text() == other.text(); }

 private:
  std::shared_ptr<const std::string> text_;
};

}  // namespace weir::serde::test

template <>
struct weir::serde::CustomCodec<weir::serde::test::Shared> {
  using Encoded = std::string;
  static Encoded Encode(const test::Shared& shared) {
    if (shared.text() == "unwritable") throw std::runtime_error("this text cannot be written");
    return shared.text();
  }
  static absl::StatusOr<test::Shared> Decode(Encoded text) {
    if (text.starts_with("un")) return absl::InvalidArgumentError("this text cannot be read");
    return test::Shared(std::move(text));
  }
};
WEIR_REGISTER(weir::serde::test::Shared);

namespace weir::serde::test {

struct Everything {
  bool flag;
  std::tuple<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t> integers;
  std::pair<float, double> floats;
  Colour colour;
  std::string text;
  std::vector<std::byte> bytes;
  std::vector<bool> bits;
  std::array<Sale, 2> sales;
  std::vector<std::vector<double>> matrix;
  std::optional<std::string> note;
  std::variant<std::monostate, int32_t, std::string, Nothing> choice;
  std::deque<int16_t> queue;
  std::map<std::string, int64_t> ordered;
  std::multiset<uint8_t> repeated;
  std::unordered_multimap<int8_t, std::string> hashed;
  absl::flat_hash_map<std::string, std::vector<int32_t>> flat;
  absl::btree_set<int64_t> btree;
  std::chrono::sys_time<std::chrono::milliseconds> when;
  absl::Time instant;
  Tree tree;
  Link chain;
  Account account;
  Shared shared;

  bool operator==(const Everything&) const = default;
};
WEIR_REGISTER(Everything);

}  // namespace weir::serde::test
