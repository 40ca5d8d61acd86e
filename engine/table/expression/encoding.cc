// Expressions travel as an Arrow IPC stream of one row, whose every column is a list:
//
//   column 0    INTEGER[]  for each node, arguments first: kind, type's column, number, arity
//   column 1    VARCHAR[]  the name of each call
//   the others             one for each type, holding the literals of that type
//
// A node's number is that of its column or its overload.

#include <algorithm>
#include <stdexcept>

#include "arrow/array/array_nested.h"
#include "arrow/io/memory.h"
#include "arrow/ipc/reader.h"
#include "arrow/ipc/writer.h"
#include "arrow/record_batch.h"
#include "arrow/scalar.h"
#include "engine/table/expression/function_table.h"

namespace weir {
namespace {

using scalar::Data;
using scalar::RowSet;

constexpr int kNodes = 0;
constexpr int kNames = 1;
constexpr int kFirstType = 2;

void Require(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error("damaged expression: " + status.message());
}

template <class T>
T Require(arrow::Result<T> result) {
  Require(result.status());
  return std::move(result).MoveValueUnsafe();
}

class Encoder {
 public:
  void Add(const Expression& node) {
    for (const ExpressionRef& argument : node.arguments) Add(*argument);
    AddNode(node);
  }

  std::string Finish() {
    arrow::FieldVector fields;
    arrow::ArrayDataVector columns;
    const auto add = [&](const Data& elements) {
      columns.push_back(scalar::MakeLists(arrow::list(elements->type), RowSet::All(1),
                                          {0, static_cast<int32_t>(elements->length)}, elements));
      fields.push_back(arrow::field("", columns.back()->type));
    };
    add(scalar::MapRows<int32_t>(arrow::int32(), RowSet::All(nodes_.size()),
                                 [&](int64_t i) { return nodes_[i]; }));
    add(scalar::MapRows<std::string_view>(arrow::utf8(), RowSet::All(names_.size()),
                                          [&](int64_t i) { return names_[i]; }));
    for (const Literals& literals : types_) {
      add(scalar::Gather(literals.type, literals.values, literals.picks));
    }
    const auto batch = arrow::RecordBatch::Make(arrow::schema(fields), 1, columns);
    const auto output = Require(arrow::io::BufferOutputStream::Create());
    const auto writer = Require(arrow::ipc::MakeStreamWriter(output, batch->schema()));
    Require(writer->WriteRecordBatch(*batch));
    Require(writer->Close());
    return Require(output->Finish())->ToString();
  }

 private:
  struct Literals {
    TypeRef type;
    std::vector<Data> values;
    std::vector<scalar::Pick> picks;
  };

  // Not inlined, so that the recursion's frames are small.
  [[gnu::noinline]] void AddNode(const Expression& node) {
    auto type = std::ranges::find_if(
        types_, [&](const Literals& known) { return known.type->Equals(*node.type); });
    if (type == types_.end()) type = types_.insert(type, {.type = node.type});
    const bool call = node.kind == Expression::Kind::kCall;
    nodes_.insert(nodes_.end(), {static_cast<int32_t>(node.kind),
                                 static_cast<int32_t>(kFirstType + (type - types_.begin())),
                                 call ? node.overload : node.column,
                                 static_cast<int32_t>(node.arguments.size())});
    if (call) names_.push_back(node.function);
    if (node.literal != nullptr) {
      type->picks.push_back({.source = static_cast<int32_t>(type->values.size())});
      type->values.push_back(scalar::ToData(*node.literal));
    }
  }

  std::vector<int32_t> nodes_;
  std::vector<std::string_view> names_;
  std::vector<Literals> types_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) {
    // The copy is aligned, as the reader requires.
    arrow::io::BufferReader input(arrow::Buffer::FromString(std::string(bytes)));
    auto options = arrow::ipc::IpcReadOptions::Defaults();
    options.use_threads = false;
    const auto batch =
        Require(Require(arrow::ipc::RecordBatchStreamReader::Open(&input, options))->Next());
    Expect(batch != nullptr && batch->num_columns() >= kFirstType);
    Require(batch->ValidateFull());
    for (const auto& column : batch->columns()) {
      Expect(column->type_id() == arrow::Type::LIST);
      lists_.push_back(static_cast<const arrow::ListArray&>(*column).values());
    }
    Expect(lists_[kNodes]->type_id() == arrow::Type::INT32);
    Expect(lists_[kNames]->type_id() == arrow::Type::STRING);
    used_.resize(lists_.size());
  }

  std::vector<ExpressionRef> Decode() {
    std::vector<ExpressionRef> stack;
    const int32_t* node = lists_[kNodes]->data()->GetValues<int32_t>(1);
    for (int64_t left = lists_[kNodes]->length(); left >= 4; left -= 4, node += 4) {
      const auto [kind, list, number, arity] = std::tuple(node[0], node[1], node[2], node[3]);
      Expect(list >= kFirstType && std::cmp_less(list, lists_.size()));
      Expect(arity >= 0 && std::cmp_less_equal(arity, stack.size()));
      const TypeRef& type = lists_[list]->type();
      if (kind == static_cast<int>(Expression::Kind::kColumn)) {
        stack.push_back(ColumnRef(number, type));
      } else if (kind == static_cast<int>(Expression::Kind::kLiteral)) {
        stack.push_back(Literal(Next(list)));
      } else {
        std::vector<ExpressionRef> arguments(stack.end() - arity, stack.end());
        stack.resize(stack.size() - arity);
        stack.push_back(
            scalar::CallNode(Next(kNames)->ToString(), number, type, std::move(arguments)));
      }
    }
    return stack;
  }

 private:
  static void Expect(bool holds) {
    if (!holds) Require(arrow::Status::Invalid("its parts do not fit together"));
  }
  std::shared_ptr<arrow::Scalar> Next(int list) {
    return Require(lists_[list]->GetScalar(used_[list]++));
  }

  arrow::ArrayVector lists_;
  std::vector<int64_t> used_;
};

}  // namespace

std::string EncodeExpressions(absl::Span<const ExpressionRef> expressions) {
  Encoder encoder;
  for (const ExpressionRef& expression : expressions) encoder.Add(*expression);
  return encoder.Finish();
}

std::vector<ExpressionRef> DecodeExpressions(std::string_view bytes) {
  return Decoder(bytes).Decode();
}

}  // namespace weir
