#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "engine/dataset/emitter.h"
#include "engine/dataset/key_readers.h"
#include "engine/executor/keyed_operators.h"
#include "engine/keyed/kernels.h"

namespace weir::internal {

// kKeepsLeft says that a left row without a match is kept, so the right value is optional.
template <typename K, typename L, typename R, bool kKeepsLeft, bool kKeepsRight>
class TypedJoin final : public JoinKernel {
  using Left = std::pair<K, L>;
  using Right = std::pair<K, R>;
  using Values = std::pair<std::conditional_t<kKeepsRight, std::optional<L>, L>,
                           std::conditional_t<kKeepsLeft, std::optional<R>, R>>;

 public:
  using Out = std::pair<K, Values>;

  static std::unique_ptr<Operator> Make(OperatorSetup& setup) {
    using enum JoinRules::Alone;
    return NewJoin(setup, MakeKernel<JoinKernel, TypedJoin>,
                   {.alone = {kKeepsLeft ? kUnmatched : kNone, kKeepsRight ? kUnmatched : kNone}});
  }

  KeyReader& keys(int side) override {
    if (side == 0) return left_keys_;
    return right_keys_;
  }

  absl::Status Emit(Side left, Side right, size_t count, BatchSink sink) override {
    out_.Connect(sink);
    if (left.batch == nullptr || right.batch == nullptr) {
      EmitUnmatched(left, right, count);
    } else if (left.spent) {
      EmitPairs<Left&&, const Right&>(left, right, count);
    } else if (right.spent) {
      EmitPairs<const Left&, Right&&>(left, right, count);
    } else {
      EmitPairs<const Left&, const Right&>(left, right, count);
    }
    return out_.Flush();
  }

 private:
  // The reference types say which side is moved from and which is copied.
  template <typename LeftRef, typename RightRef>
  void EmitPairs(Side left, Side right, size_t count) {
    constexpr size_t kAhead = 8;
    Left* lefts = RowsOf<Left>(*left.batch).data();
    Right* rights = RowsOf<Right>(*right.batch).data();
    for (size_t i = 0; i < count; ++i) {
      const size_t ahead = std::min(i + kAhead, count - 1);
      __builtin_prefetch(lefts + left.rows[ahead]);
      __builtin_prefetch(rights + right.rows[ahead]);
      Left& l = lefts[left.rows[i]];
      Right& r = rights[right.rows[i]];
      out_.AddLasting([&] {
        return Out(
            std::piecewise_construct, std::forward_as_tuple(static_cast<LeftRef>(l).first),
            std::forward_as_tuple(static_cast<LeftRef>(l).second, static_cast<RightRef>(r).second));
      });
    }
  }

  // An unmatched row is always spent.
  void EmitUnmatched(Side left, Side right, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      if constexpr (kKeepsLeft) {
        if (left.batch != nullptr) {
          Left& l = RowsOf<Left>(*left.batch)[left.rows[i]];
          out_.AddLasting(
              [&] { return Out(std::move(l.first), Values(std::move(l.second), std::nullopt)); });
        }
      }
      if constexpr (kKeepsRight) {
        if (right.batch != nullptr) {
          Right& r = RowsOf<Right>(*right.batch)[right.rows[i]];
          out_.AddLasting(
              [&] { return Out(std::move(r.first), Values(std::nullopt, std::move(r.second))); });
        }
      }
    }
  }

  FirstAsKey<Left> left_keys_;
  FirstAsKey<Right> right_keys_;
  Outlet<Out> out_;
};

}  // namespace weir::internal
