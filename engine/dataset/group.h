#pragma once

#include <cstddef>
#include <iterator>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "absl/base/optimization.h"
#include "engine/dataset/typed_batch.h"
#include "engine/executor/operator.h"
#include "engine/keyed/kernels.h"

namespace weir {

// The values of one key, or the records of one partition: a range that can be read once, and may be
// larger than memory. A reference lasts until the next step, and may be moved from. Bytes that a
// value views last until the function that got the range returns.
template <typename V>
class Group {
 public:
  class iterator {
   public:
    using difference_type = std::ptrdiff_t;
    using value_type = V;

    iterator() = default;
    explicit iterator(Group* group) : group_(group) {}

    V& operator*() const { return group_->ValueOf(*group_->next_); }
    V* operator->() const { return &**this; }
    iterator& operator++() {
      group_->Step();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(const iterator& other) const { return done() == other.done(); }

   private:
    bool done() const { return group_ == nullptr || group_->next_ == group_->end_; }

    Group* group_ = nullptr;
  };

  // `rows` are of type Row, and `Project` finds the V in one. `cursor` follows the reading.
  template <typename Row, auto Project>
  static Group Of(GroupRows& rows, RecordCursor& cursor) {
    return Group(rows, cursor, sizeof(Row), [](const Batch& batch) -> V* {
      return &Project(*internal::RowsOf<Row>(batch).data());
    });
  }

  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  iterator begin() {
    if (stepped_) {
      throw std::logic_error("a weir::Group can be read only once; copy its values to read again");
    }
    return iterator(this);
  }
  iterator end() { return {}; }
  // Whether it ever had a value.
  bool empty() const { return !stepped_ && next_ == end_; }
  // How many values can be read without waiting: all of them, unless the group is being streamed.
  size_t buffered() const { return end_ - next_; }

 private:
  using FirstValue = V* (*)(const Batch&);

  Group(GroupRows& rows, RecordCursor& cursor, size_t stride, FirstValue first_value)
      : rows_(rows), cursor_(cursor), stride_(stride), first_value_(first_value) {
    if (rows_.rows.empty()) {
      Refill();
    } else {
      Load();
    }
  }

  V& ValueOf(RowIndex row) const {
    cursor_.batch = rows_.batch;
    cursor_.row = row;
    return *reinterpret_cast<V*>(values_ + row * stride_);
  }

  void Step() {
    stepped_ = true;
    if (ABSL_PREDICT_FALSE(++next_ == end_)) Refill();
  }

  void Load() {
    values_ = reinterpret_cast<char*>(first_value_(*rows_.batch));
    next_ = rows_.rows.data();
    end_ = next_ + rows_.rows.size();
  }

  void Refill() {
    if (!rows_.Refill()) return;
    Load();
    if constexpr (serde::kHasViews<V>) {
      for (const RowIndex row : rows_.rows) {
        serde::ForEachView(ValueOf(row), [&](std::string_view& view) { view = rows_.Pin(view); });
      }
    }
  }

  GroupRows& rows_;
  RecordCursor& cursor_;
  const size_t stride_;
  const FirstValue first_value_;
  char* values_ = nullptr;
  const RowIndex* next_ = nullptr;
  const RowIndex* end_ = nullptr;
  bool stepped_ = false;
};

}  // namespace weir
