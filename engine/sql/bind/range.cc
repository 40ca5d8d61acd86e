#include "engine/sql/bind/range.h"

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "engine/dataset/sources.h"
#include "engine/executor/parameters.h"
#include "engine/table/table_batch.h"

namespace weir::sql {
namespace {

// Unsigned, since a product on the way to a number may wrap.
using FirstAndStep = std::pair<uint64_t, uint64_t>;

SchemaRef SchemaOf(const std::string& name) {
  return arrow::schema({arrow::field(name, arrow::int64())});
}

class Numbers final : public Operator {
 public:
  explicit Numbers(OperatorSetup& setup)
      : Operator(setup), line_(DecodeOrThrow<FirstAndStep>(spec_.parameters)) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    return Pull(0, partition, [&](Batch& indexes) {
      rows_.Clear();
      char* out = rows_.column(0).AppendValues(indexes.size());
      for (const int64_t index : internal::RowsOf<int64_t>(indexes)) {
        const uint64_t number = line_.first + line_.second * index;
        std::memcpy(out, &number, sizeof(number));
        out += sizeof(number);
      }
      rows_.SetSize(indexes.size());
      return emit(rows_);
    });
  }

  const FirstAndStep line_;
  TableBatch rows_{SchemaOf("")};
};

}  // namespace

TableNode RangeTable(const std::string& name, int64_t first, int64_t step, int64_t count) {
  const NodeRef indexes = internal::RangeNode(internal::Where::current(), 0, count, std::nullopt);
  indexes->op.label = absl::StrCat("Range (", count, " rows)");
  const SchemaRef schema = SchemaOf(name);
  Node node = {.op = {.factory = kFactoryId<MakeOperator<Numbers>>,
                      .label = absl::StrCat("Numbers from ", first, " by ", step),
                      .parameters = serde::EncodeValue(FirstAndStep(first, step))},
               .type = TableType(*schema),
               .inputs = {{.node = indexes}},
               .row_by_row = true};
  return {Seal(std::move(node)), schema};
}

}  // namespace weir::sql
