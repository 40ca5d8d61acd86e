#include "engine/table/table_batch.h"

#include <string>
#include <vector>

#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/json/from_string.h"
#include "arrow/record_batch.h"
#include "arrow/util/bitmap_builders.h"
#include "gtest/gtest.h"

namespace weir {
namespace {

using ArrayRef = std::shared_ptr<arrow::Array>;

ArrayRef FromJson(const TypeRef& type, std::string_view json) {
  return arrow::json::ArrayFromJSONString(type, json).ValueOrDie();
}

// Each has three values, and no null at the top.
std::vector<ArrayRef> Samples() {
  const TypeRef record = arrow::struct_(
      {arrow::field("flag", arrow::boolean()), arrow::field("words", arrow::list(arrow::utf8()))});
  return {FromJson(arrow::boolean(), "[true, true, false]"),
          FromJson(arrow::int16(), "[-32768, 5, 32767]"),
          FromJson(arrow::float64(), "[-0.0, 1.5, 1e300]"),
          FromJson(arrow::decimal128(38, 1), R"(["-1.0", "99999999999999999999999999.9", "0.0"])"),
          FromJson(arrow::utf8(), R"(["", "longer than sixteen bytes", "z"])"),
          FromJson(arrow::list(arrow::int32()), "[[], [1, null], [3]]"),
          FromJson(arrow::map(arrow::utf8(), arrow::int8()), R"([[], [["a", 1]], [["b", null]]])"),
          FromJson(record, R"([[true, null], [false, ["a", null]], [null, []]])")};
}

SchemaRef SchemaOf(const ArrayRef& array) {
  return arrow::schema({arrow::field("value", array->type())});
}

std::string BlockOf(const ArrayRef& array) {
  serde::ByteBuffer block;
  EXPECT_TRUE(TableBatch(SchemaOf(array))
                  .Emit({array->data()}, array->length(),
                        [&](Batch& batch) {
                          batch.Encode({}, block);
                          return absl::OkStatus();
                        })
                  .ok());
  return std::string(block.view());
}

absl::Status Decode(std::string_view bytes, TableBatch& batch) {
  const absl::StatusOr<serde::Block> block = serde::ConsumeBlock(bytes);
  return block.ok() ? batch.Decode({*block}, {}) : block.status();
}

ArrayRef RoundTrip(const ArrayRef& array) {
  TableBatch batch(SchemaOf(array));
  EXPECT_TRUE(Decode(BlockOf(array), batch).ok());
  const ArrayRef copy = batch.CopyToArrow(SchemaOf(array))->column(0);
  EXPECT_TRUE(copy->ValidateFull().ok());
  return copy;
}

TEST(TableBatchTest, ASliceComesBackAsItWas) {
  for (const ArrayRef& array : Samples()) {
    EXPECT_TRUE(RoundTrip(array)->Equals(array)) << array->ToString();
    EXPECT_TRUE(RoundTrip(array->Slice(1))->Equals(array->Slice(1))) << array->ToString();
  }
}

TEST(TableBatchTest, WhatLiesUnderANullLeavesNoTraceInABlock) {
  for (const ArrayRef& array : Samples()) {
    const std::shared_ptr<arrow::ArrayData> hidden = array->data()->Copy();
    hidden->buffers[0] = arrow::internal::BytesToBits(std::vector<uint8_t>{1, 0, 1}).ValueOrDie();
    hidden->null_count = 1;
    const ArrayRef masked = arrow::MakeArray(hidden);
    EXPECT_TRUE(RoundTrip(masked)->Equals(masked)) << array->ToString();
    EXPECT_EQ(BlockOf(masked->Slice(1, 1)),
              BlockOf(arrow::MakeArrayOfNull(array->type(), 1).ValueOrDie()));
    EXPECT_EQ(BlockOf(masked->Slice(2)), BlockOf(array->Slice(2)));
  }
}

TEST(TableBatchTest, ABlockThatIsCutShortOrOfOtherColumnsIsRefused) {
  for (const ArrayRef& array : Samples()) {
    TableBatch batch(SchemaOf(array));
    std::string block = BlockOf(array);
    TableBatch other(
        arrow::schema({arrow::field("value", arrow::uint8()), arrow::field("", arrow::null())}));
    EXPECT_EQ(Decode(block, other).code(), absl::StatusCode::kFailedPrecondition);
    while (block.size() > 24) {
      block.resize(block.size() - 8);
      serde::internal::EndBlock(block.data(), block.size());
      EXPECT_EQ(Decode(block, batch).code(), absl::StatusCode::kDataLoss);
    }
  }
}

TEST(TableBatchTest, BatchesAreBoundedByRowsAndBytes) {
  for (const size_t length : {size_t{0}, size_t{1000}, kBatchBytes + 1}) {
    const int64_t rows = length > kBatchBytes ? 3 : 3000;
    const ArrayRef one = FromJson(arrow::utf8(), "[\"" + std::string(length, 'x') + "\"]");
    const ArrayRef array = arrow::MakeArrayFromScalar(**one->GetScalar(0), rows).ValueOrDie();
    TableBatch kept(SchemaOf(array));
    const auto check = [&](Batch& batch) {
      EXPECT_LE(batch.size(), kBatchRows);
      EXPECT_TRUE(batch.size() == 1 || batch.MeasureRows(batch.size()) <= kBatchBytes);
      kept.Keep(batch);
      return absl::OkStatus();
    };
    ASSERT_TRUE(TableBatch(SchemaOf(array)).Emit({array->data()}, rows, check).ok());
    TableBatch all(SchemaOf(array));
    all.Keep(kept);
    kept.Clear();
    ASSERT_TRUE(EmitAll(all, *all.NewEmpty(), check).ok());
    EXPECT_TRUE(kept.ToArrow(SchemaOf(array))->column(0)->Equals(array));
  }
}

}  // namespace
}  // namespace weir
