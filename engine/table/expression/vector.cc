#include "engine/table/expression/vector.h"

#include <emmintrin.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>

#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/scalar.h"
#include "arrow/util/bitmap_ops.h"
#include "engine/table/expression/per_value.h"

namespace weir::scalar {
namespace {

template <class T>
Data GatherValues(const TypeRef& type, absl::Span<const Data> sources, absl::Span<const Pick> picks,
                  const RowSet& valid) {
  absl::InlinedVector<Reader<T>, 4> readers;
  for (const Data& source : sources) readers.emplace_back(*source);
  const Reader<T>* const from = readers.data();
  return MapRows<T>(type, valid,
                    [=](int64_t row) { return from[picks[row].source][picks[row].index]; });
}

Data GatherLists(const TypeRef& type, absl::Span<const Data> sources, absl::Span<const Pick> picks,
                 const RowSet& valid) {
  std::vector<Data> children;
  for (const Data& source : sources) children.push_back(source->child_data[0]);
  std::vector<int32_t> offsets = {0};
  std::vector<Pick> elements;
  for (size_t row = 0; row < picks.size(); ++row) {
    if (valid.Has(row)) {
      const auto [begin, end] = ExtentOf(*sources[picks[row].source], picks[row].index);
      CheckBatchSize(elements.size() + (end - begin), sizeof(Pick));
      for (int32_t i = begin; i < end; ++i) elements.push_back({picks[row].source, i});
    }
    offsets.push_back(elements.size());
  }
  return MakeLists(type, valid, offsets, Gather(type->field(0)->type(), children, elements));
}

Data GatherStructs(const TypeRef& type, absl::Span<const Data> sources,
                   absl::Span<const Pick> picks, const RowSet& valid) {
  std::vector<Pick> present(picks.size());
  valid.ForEach([&](int64_t row) { present[row] = picks[row]; });
  arrow::ArrayDataVector fields;
  for (int field = 0; field < type->num_fields(); ++field) {
    std::vector<Data> children;
    for (const Data& source : sources) children.push_back(FieldOf(*source, field));
    fields.push_back(Gather(type->field(field)->type(), children, present));
  }
  return MakeData(type, valid, {}, std::move(fields));
}

Data GatherValid(const TypeRef& type, absl::Span<const Data> sources, absl::Span<const Pick> picks,
                 const RowSet& valid) {
  switch (type->id()) {
    case arrow::Type::NA:
      return arrow::ArrayData::Make(type, picks.size(), {nullptr}, picks.size());
    case arrow::Type::BOOL:
      return GatherValues<bool>(type, sources, picks, valid);
    case arrow::Type::STRING:
    case arrow::Type::BINARY:
      return GatherValues<Text>(type, sources, picks, valid);
    case arrow::Type::LIST:
    case arrow::Type::MAP:
      return GatherLists(type, sources, picks, valid);
    case arrow::Type::STRUCT:
      return GatherStructs(type, sources, picks, valid);
    default:
      return VisitWidth(*type,
                        [&]<class T>(T) { return GatherValues<T>(type, sources, picks, valid); });
  }
}

bool MayHaveNulls(const arrow::ArrayData& data) {
  return data.type->id() == arrow::Type::NA || data.MayHaveNulls();
}

}  // namespace

RowSet::RowSet(int64_t batch_rows) : batch_rows_(batch_rows), words_((batch_rows + 63) / 64) {}

RowSet::RowSet(const RowSet&) = default;
RowSet::RowSet(RowSet&&) noexcept = default;
RowSet& RowSet::operator=(const RowSet&) = default;
RowSet& RowSet::operator=(RowSet&&) noexcept = default;
RowSet::~RowSet() = default;

uint64_t RowSet::Pack(const std::array<uint8_t, 64>& flags) {
  uint64_t word = 0;
  for (int i = 0; i < 64; i += 16) {
    const __m128i signs = _mm_slli_epi64(serde::internal::Load<__m128i>(&flags[i]), 7);
    word |= static_cast<uint64_t>(_mm_movemask_epi8(signs)) << i;
  }
  return word;
}

RowSet RowSet::All(int64_t batch_rows) {
  RowSet rows(batch_rows);
  std::ranges::fill(rows.words_, ~uint64_t{0});
  if (batch_rows % 64 != 0) rows.words_.back() >>= 64 - batch_rows % 64;
  return rows;
}

RowSet RowSet::FromBitmap(const arrow::Buffer& bitmap, int64_t offset, int64_t batch_rows) {
  RowSet rows(batch_rows);
  arrow::internal::CopyBitmap(bitmap.data(), offset, batch_rows,
                              reinterpret_cast<uint8_t*>(rows.words_.data()), 0);
  return rows;
}

BufferRef RowSet::ToBitmap() const {
  BufferRef bitmap = Allocate(words_.size() * sizeof(uint64_t), false);
  std::ranges::copy(words_, bitmap->mutable_data_as<uint64_t>());
  return bitmap;
}

int64_t RowSet::Count() const {
  int64_t count = 0;
  for (const uint64_t word : words_) count += word == ~uint64_t{0} ? 64 : std::popcount(word);
  return count;
}

bool RowSet::empty() const {
  return std::ranges::all_of(words_, [](uint64_t word) { return word == 0; });
}

bool RowSet::full() const { return Count() == batch_rows_; }

RowSet& RowSet::operator&=(const RowSet& other) {
  std::ranges::transform(words_, other.words_, words_.begin(), std::bit_and());
  return *this;
}

RowSet& RowSet::operator|=(const RowSet& other) {
  std::ranges::transform(words_, other.words_, words_.begin(), std::bit_or());
  return *this;
}

RowSet& RowSet::operator-=(const RowSet& other) {
  std::ranges::transform(words_, other.words_, words_.begin(),
                         [](uint64_t a, uint64_t b) { return a & ~b; });
  return *this;
}

RowSet Vector::Valid(RowSet rows) const {
  if (!MayHaveNulls(*data)) return rows;
  if (constant || type()->id() == arrow::Type::NA) {
    return IsValid(*data, 0) ? rows : RowSet::None(rows.batch_rows());
  }
  return rows &= RowSet::FromBitmap(*data->buffers[0], data->offset, rows.batch_rows());
}

RowSet Vector::True(RowSet rows) const {
  if (constant) {
    return Reader<bool>(*this)[0] ? Valid(std::move(rows)) : RowSet::None(rows.batch_rows());
  }
  return Valid(rows &= RowSet::FromBitmap(*data->buffers[1], data->offset, rows.batch_rows()));
}

BufferRef Allocate(int64_t bytes, bool zeroed) {
  auto buffer = arrow::AllocateBuffer(bytes);
  if (!buffer.ok()) throw std::bad_alloc();
  if (zeroed) std::memset((*buffer)->mutable_data(), 0, bytes);
  return *std::move(buffer);
}

Data MakeData(TypeRef type, const RowSet& valid, std::initializer_list<BufferRef> buffers,
              arrow::ArrayDataVector children) {
  const int64_t nulls = valid.batch_rows() - valid.Count();
  auto data = std::make_shared<arrow::ArrayData>(std::move(type), valid.batch_rows(), nulls);
  data->buffers.reserve(1 + buffers.size());
  data->buffers.push_back(nulls == 0 ? nullptr : valid.ToBitmap());
  data->buffers.insert(data->buffers.end(), buffers);
  data->child_data = std::move(children);
  return data;
}

Data MakeBooleans(const RowSet& valid, const RowSet& truths) {
  return MakeData(arrow::boolean(), valid, {truths.ToBitmap()});
}

Data MakeNulls(const TypeRef& type, int64_t rows) {
  return Gather(type, {}, std::vector<Pick>(rows));
}

Data MakeLists(TypeRef type, const RowSet& valid, absl::Span<const int32_t> offsets,
               Data elements) {
  BufferRef buffer = Allocate(offsets.size() * sizeof(int32_t), false);
  std::ranges::copy(offsets, buffer->mutable_data_as<int32_t>());
  return MakeData(std::move(type), valid, {buffer}, {std::move(elements)});
}

Data ToData(const arrow::Scalar& value) {
  if (!value.is_valid) return MakeNulls(value.type, 1);
  const auto array = arrow::MakeArrayFromScalar(value, 1);
  if (!array.ok()) Fail(array.status().message());
  return (*array)->data();
}

bool IsValid(const arrow::ArrayData& data, int64_t index) {
  if (data.buffers[0] == nullptr) return data.type->id() != arrow::Type::NA;
  return arrow::bit_util::GetBit(data.buffers[0]->data(), data.offset + index);
}

Data FieldOf(const arrow::ArrayData& structs, int field) {
  const Data& child = structs.child_data[field];
  if (structs.offset == 0 && child->length == structs.length) return child;
  return child->Slice(structs.offset, structs.length);
}

Data Gather(const TypeRef& type, absl::Span<const Data> sources, absl::Span<const Pick> picks) {
  const int64_t rows = picks.size();
  RowSet valid = RowSet::All(rows).Where([&](int64_t row) { return picks[row].source >= 0; });
  if (std::ranges::any_of(sources, [](const Data& source) { return MayHaveNulls(*source); })) {
    valid = valid.Where(
        [&](int64_t row) { return IsValid(*sources[picks[row].source], picks[row].index); });
  }
  return GatherValid(type, sources, picks, valid);
}

void Patchwork::Take(const Vector& source, const RowSet& rows) {
  const int32_t number = sources_.size();
  const int32_t mask = source.constant ? 0 : -1;
  Pick* const picks = picks_.data();
  sources_.push_back(source.data);
  valid_ |= source.Valid(rows);
  rows.ForEach([=](int64_t row) { picks[row] = {number, static_cast<int32_t>(row) & mask}; });
}

Data Patchwork::Finish(const TypeRef& type) const {
  return GatherValid(type, sources_, picks_, valid_);
}

Data Compact(const Vector& vector, const RowSet& rows) {
  Patchwork result(rows.batch_rows());
  result.Take(vector, rows);
  return result.Finish(vector.type());
}

Data Keep(const Vector& vector, const RowSet& rows) {
  return !vector.constant && rows.full() ? vector.data : Compact(vector, rows);
}

Data Expand(const Vector& vector, const RowSet& rows) {
  return vector.constant ? Keep(vector, rows) : vector.data;
}

}  // namespace weir::scalar
