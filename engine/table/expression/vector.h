#pragma once

// The columns that pass between the calls of an expression.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "arrow/array/data.h"
#include "engine/formats/types.h"

namespace weir::scalar {

using Data = std::shared_ptr<arrow::ArrayData>;
using BufferRef = std::shared_ptr<arrow::Buffer>;

// Some of the rows of a batch.
class RowSet {
 public:
  static RowSet None(int64_t batch_rows) { return RowSet(batch_rows); }
  static RowSet All(int64_t batch_rows);
  static RowSet FromBitmap(const arrow::Buffer& bitmap, int64_t offset, int64_t batch_rows);
  BufferRef ToBitmap() const;

  // Out of line, which keeps the hundreds of loops that use them quick to compile.
  RowSet(const RowSet&);
  RowSet(RowSet&&) noexcept;
  RowSet& operator=(const RowSet&);
  RowSet& operator=(RowSet&&) noexcept;
  ~RowSet();

  int64_t batch_rows() const { return batch_rows_; }
  int64_t Count() const;
  bool empty() const;
  bool full() const;
  bool Has(int64_t row) const { return (words_[row >> 6] >> (row & 63) & 1) != 0; }
  void Add(int64_t row) { words_[row >> 6] |= uint64_t{1} << (row & 63); }
  void Remove(int64_t row) { words_[row >> 6] &= ~(uint64_t{1} << (row & 63)); }

  RowSet& operator&=(const RowSet& other);
  RowSet& operator|=(const RowSet& other);
  RowSet& operator-=(const RowSet& other);
  friend RowSet operator-(RowSet a, const RowSet& b) { return a -= b; }

  // In order. `visit` may remove the row that it is given.
  template <class Visit>
  [[gnu::always_inline]] void ForEach(Visit visit) const {
    int64_t first = 0;
    for (uint64_t word : words_) {
      for (; word != 0; word &= word - 1) visit(first + std::countr_zero(word));
      first += 64;
    }
  }

  template <class Test>
  [[gnu::always_inline]] RowSet Where(Test test) const {
    RowSet result = *this;
    int64_t first = 0;
    for (uint64_t& kept : result.words_) {
      uint64_t passed = 0;
      for (uint64_t word = kept; word != 0; word &= word - 1) {
        passed |= word & -word & -static_cast<uint64_t>(test(first + std::countr_zero(word)));
      }
      kept = passed;
      first += 64;
    }
    return result;
  }

  // The same for a test that is cheap, and safe in every row, so that it can run on many at once.
  template <class Test>
  RowSet WhereDensely(Test test) const {
    RowSet result = *this;
    std::array<uint8_t, 64> passed{};
    int64_t first = 0;
    for (uint64_t& kept : result.words_) {
      const int64_t count = std::min<int64_t>(batch_rows_ - first, 64);
      for (int64_t i = 0; i < count; ++i) passed[i] = test(first + i);
      kept &= Pack(passed);
      first += 64;
    }
    return result;
  }

 private:
  static uint64_t Pack(const std::array<uint8_t, 64>& flags);
  explicit RowSet(int64_t batch_rows);

  int64_t batch_rows_;
  absl::InlinedVector<uint64_t, 16> words_;  // Bits past the last row are clear.
};

// A value for each row of a batch.
struct Vector {
  Data data;
  bool constant = false;  // Then `data` has one row, which stands for all.

  const TypeRef& type() const { return data->type; }
  int64_t Index(int64_t row) const { return constant ? 0 : row; }
  // Those of `rows` that are not null.
  RowSet Valid(RowSet rows) const;
  // Those of `rows` that are true. REQUIRES: the type is boolean.
  RowSet True(RowSet rows) const;
};

// Zeroed unless the caller will fill it, so that the same rows always give the same bytes.
BufferRef Allocate(int64_t bytes, bool zeroed);

// `buffers` are those that follow the bitmap of valid rows.
Data MakeData(TypeRef type, const RowSet& valid, std::initializer_list<BufferRef> buffers,
              arrow::ArrayDataVector children = {});
Data MakeBooleans(const RowSet& valid, const RowSet& truths);
Data MakeNulls(const TypeRef& type, int64_t rows);
// A list or map for each row, which ends where the next begins. `offsets` starts with 0.
Data MakeLists(TypeRef type, const RowSet& valid, absl::Span<const int32_t> offsets, Data elements);

// One row.
Data ToData(const arrow::Scalar& value);

bool IsValid(const arrow::ArrayData& data, int64_t index);
// A field of a struct, row for row. It may hold a value where the struct is null.
Data FieldOf(const arrow::ArrayData& structs, int field);

// Where the elements of one list or map are in the array's child.
struct Extent {
  int32_t begin;
  int32_t end;
};
inline Extent ExtentOf(const arrow::ArrayData& lists, int64_t index) {
  const int32_t* offsets = lists.GetValues<int32_t>(1) + index;
  return {offsets[0], offsets[1]};
}

// One value of one of several arrays. The default is a null.
struct Pick {
  int32_t source = -1;
  int32_t index = 0;
};
// Copies the `picks` into a new array. REQUIRES: the `sources` have this `type`.
Data Gather(const TypeRef& type, absl::Span<const Data> sources, absl::Span<const Pick> picks);

// Builds a vector whose rows come from different vectors. The other rows are null.
class Patchwork {
 public:
  explicit Patchwork(int64_t batch_rows) : picks_(batch_rows), valid_(RowSet::None(batch_rows)) {}
  // REQUIRES: no row is taken twice.
  void Take(const Vector& source, const RowSet& rows);
  Data Finish(const TypeRef& type) const;

 private:
  std::vector<Data> sources_;
  std::vector<Pick> picks_;
  RowSet valid_;
};

// A copy of `rows` in an array as long as the batch, whose children hold nothing else. The other
// rows are null.
Data Compact(const Vector& vector, const RowSet& rows);
// The same, but it may be the vector's own array.
Data Keep(const Vector& vector, const RowSet& rows);
// The same, but the other rows may hold anything, which saves a copy.
Data Expand(const Vector& vector, const RowSet& rows);

}  // namespace weir::scalar
