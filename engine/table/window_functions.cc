#include "engine/table/window_functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "engine/table/bad_data.h"
#include "serde/status.h"

namespace weir {
namespace {

using serde::internal::Load;
using serde::internal::Store;

constexpr auto kNames =
    std::to_array<std::string_view>({"cume_dist", "dense_rank", "first_value", "lag", "last_value",
                                     "lead", "ntile", "percent_rank", "rank", "row_number"});

// Far enough to leave any partition, and near enough not to overflow.
int64_t Bounded(int64_t offset) {
  return std::clamp(offset, -(int64_t{1} << 61), int64_t{1} << 61);
}

template <typename T, typename Get>
void Fill(size_t count, Column& out, Get get) {
  char* to = out.AppendValues(count);
  for (size_t i = 0; i < count; ++i) Store<T>(to + i * sizeof(T), get(static_cast<int64_t>(i)));
}

class Ranking final : public WindowFunction {
 public:
  explicit Ranking(const AggregateCall& call) : call_(call) {}

  void Compute(const WindowRows& rows, Column& out) override {
    const Places begins = rows.partition_begins;
    const auto size = [&](int64_t i) { return rows.partition_ends[i] - begins[i]; };
    const auto share = [](int64_t part, int64_t whole) {
      return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
    };
    if (call_.function == "row_number") {
      Fill<int64_t>(rows.size(), out, [&](int64_t i) { return rows.first + i - begins[i] + 1; });
    } else if (call_.function == "rank") {
      Fill<int64_t>(rows.size(), out,
                    [&](int64_t i) { return rows.peer_begins[i] - begins[i] + 1; });
    } else if (call_.function == "dense_rank") {
      Fill<int64_t>(rows.size(), out, [&](int64_t i) {
        if (rows.first + i == begins[i]) peer_groups_ = 0;
        return peer_groups_ += static_cast<int64_t>(rows.first + i == rows.peer_begins[i]);
      });
    } else if (call_.function == "percent_rank") {
      Fill<double>(rows.size(), out,
                   [&](int64_t i) { return share(rows.peer_begins[i] - begins[i], size(i) - 1); });
    } else if (call_.function == "cume_dist") {
      Fill<double>(rows.size(), out,
                   [&](int64_t i) { return share(rows.peer_ends[i] - begins[i], size(i)); });
    } else {
      const Column& counts = rows.chunk.column(call_.arguments[0]);
      const char* tiles = Numbers<int64_t>(counts, scratch_);
      Fill<int64_t>(rows.size(), out, [&](int64_t i) -> int64_t {
        if (counts.IsNull(rows.offset + i)) return out.MutableValidity()[i] = 0;
        return Tile(rows.first + i - begins[i], size(i),
                    Load<int64_t>(tiles + 8 * (rows.offset + i)));
      });
    }
  }

 private:
  // The first tiles have one row more than the rest.
  static int64_t Tile(int64_t row, int64_t rows, int64_t tiles) {
    if (tiles < 1) {
      throw BadData(absl::StrCat("ntile needs at least one tile, and was given ", tiles));
    }
    const int64_t small = rows / tiles;
    const int64_t large_tiles = rows % tiles;
    if (row < large_tiles * (small + 1)) return row / (small + 1) + 1;
    return (row - large_tiles) / small + 1;
  }

  const AggregateCall call_;
  int64_t peer_groups_ = 0;
  serde::ByteBuffer scratch_;
};

// lag and lead.
class Neighbour final : public WindowFunction {
 public:
  Neighbour(const WindowCall& call, Tape& tape)
      : arguments_(call.call.arguments),
        step_(call.call.function == "lag" ? -Bounded(call.offset) : Bounded(call.offset)),
        tape_(tape) {}

  void Compute(const WindowRows& rows, Column& out) override {
    std::array<int64_t, kBatchRows> places;
    for (size_t i = 0; i < rows.size(); ++i) {
      const int64_t place = rows.first + static_cast<int64_t>(i) + step_;
      const bool inside = place >= rows.partition_begins[i] && place < rows.partition_ends[i];
      places[i] = inside ? place : kNowhere;
    }
    if (arguments_.size() == 1) {
      return Fetch(tape_, slot_, arguments_[0], {places.data(), rows.size()}, out);
    }
    for (size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
      const bool outside = places[begin] == kNowhere;
      while (end < rows.size() && (places[end] == kNowhere) == outside) ++end;
      if (outside) {
        out.Append(rows.chunk.column(arguments_[1]), rows.offset + begin, rows.offset + end);
      } else {
        Fetch(tape_, slot_, arguments_[0], {&places[begin], end - begin}, out);
      }
    }
  }

 private:
  const std::vector<int> arguments_;
  const int64_t step_;
  Tape& tape_;
  Tape::Slot slot_;
};

// A function of each row's frame.
class Framed : public WindowFunction {
 public:
  explicit Framed(const WindowFrame& frame) : frame_(frame) {}

  void Compute(const WindowRows& rows, Column& out) final {
    begins_.resize(rows.size());
    ends_.resize(rows.size());
    const int64_t first = rows.first + Bounded(frame_.first.value_or(INT64_MIN));
    const int64_t end = rows.first + Bounded(frame_.last.value_or(INT64_MAX)) + 1;
    const bool from_peers = !frame_.by_rows && frame_.first.has_value();
    const bool to_peers = !frame_.by_rows && frame_.last.has_value();
    for (size_t i = 0; i < rows.size(); ++i) {
      const auto step = static_cast<int64_t>(i);
      begins_[i] = from_peers
                       ? rows.peer_begins[i]
                       : std::clamp(first + step, rows.partition_begins[i], rows.partition_ends[i]);
      ends_[i] =
          to_peers ? rows.peer_ends[i] : std::clamp(end + step, begins_[i], rows.partition_ends[i]);
    }
    ComputeFrames(out);
  }

 protected:
  virtual void ComputeFrames(Column& out) = 0;

  std::vector<int64_t> begins_;
  std::vector<int64_t> ends_;

 private:
  const WindowFrame frame_;
};

// first_value and last_value.
class FrameEdge final : public Framed {
 public:
  FrameEdge(const WindowCall& call, Tape& tape)
      : Framed(call.frame),
        column_(call.call.arguments[0]),
        last_(call.call.function == "last_value"),
        tape_(tape) {}

 private:
  void ComputeFrames(Column& out) override {
    for (size_t i = 0; i < begins_.size(); ++i) {
      const int64_t edge = last_ ? ends_[i] - 1 : begins_[i];
      begins_[i] = begins_[i] == ends_[i] ? kNowhere : edge;
    }
    Fetch(tape_, slot_, column_, begins_, out);
  }

  const int column_;
  const bool last_;
  Tape& tape_;
  Tape::Slot slot_;
};

class Running final : public Framed {
 public:
  Running(const WindowCall& call, const arrow::Schema& input, Tape& tape, size_t memory_limit)
      : Framed(call.frame), aggregate_(tape, call.call, input, memory_limit) {}

  void Restart() override { aggregate_.Restart(); }

 private:
  void ComputeFrames(Column& out) override { aggregate_.Compute(begins_, ends_, out); }

  FrameAggregate aggregate_;
};

class Quantile final : public WindowFunction {
 public:
  Quantile(const WindowCall& call, const arrow::Schema& input, Tape& tape)
      : arguments_(call.call.arguments),
        type_(input.field(arguments_[0])->type()),
        continuous_(call.call.function != "quantile_disc" && type_->id() != arrow::Type::BOOL &&
                    Column(*type_).kind() <= Column::Kind::kFloat),
        fraction_units_(UnitsPerOne(*input.field(arguments_.back())->type())),
        tape_(tape),
        counter_(tape, {.function = "count", .arguments = {arguments_[0]}}, input, SIZE_MAX),
        around_(*type_),
        results_(*WindowType(call, input).value()) {}

  void Restart() override {
    counter_.Restart();
    known_ = kNowhere;
  }

  void Compute(const WindowRows& rows, Column& out) override {
    if (known_ != rows.partition_begins.back() || results_.size() > 1) {
      counter_.Compute(rows.partition_begins, rows.partition_ends, counts_);
      results_.Clear();
    }
    std::array<RowIndex, kBatchRows> partitions;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (known_ != rows.partition_begins[i] || results_.size() == 0) {
        known_ = rows.partition_begins[i];
        Add(known_, counts_.Value<int64_t>(i), Fraction(rows.chunk, rows.offset + i));
      }
      partitions[i] = results_.size() - 1;
    }
    out.AppendRows(results_, {partitions.data(), rows.size()});
  }

 private:
  double Fraction(const TableBatch& chunk, size_t row) const {
    if (arguments_.size() == 1) return 0.5;
    const Column& column = chunk.column(arguments_[1]);
    const auto fraction = static_cast<double>(Number<long double>(column, row) / fraction_units_);
    if (!column.IsNull(row) && fraction >= 0 && fraction <= 1) return fraction;
    throw BadData(absl::StrCat("a quantile's fraction must be from 0 to 1, and is ",
                               column.IsNull(row) ? "NULL" : absl::StrCat(fraction)));
  }

  template <typename To>
  static To Number(const Column& column, size_t row) {
    return WithNumberType(column,
                          [&]<typename T>() { return static_cast<To>(column.Value<T>(row)); });
  }

  // Appends the quantile of the `count` values from row `begin` on.
  void Add(int64_t begin, int64_t count, double fraction) {
    if (count == 0) return results_.AppendNulls(1);
    const auto values = static_cast<double>(count);
    if (!continuous_) {
      const int64_t rank = count - static_cast<int64_t>(std::floor(values - values * fraction));
      return Fetch(tape_, slot_, arguments_[0], {begin + std::max<int64_t>(rank, 1) - 1}, results_);
    }
    const double place = (values - 1) * fraction;
    const double part = place - std::floor(place);
    const int64_t below = begin + static_cast<int64_t>(place);
    around_.Clear();
    Fetch(tape_, slot_, arguments_[0], {below, part == 0 ? below : below + 1}, around_);
    Interpolate(part, results_.AppendValues(1));
  }

  void Interpolate(double part, char* to) const {
    if (results_.kind() == Column::Kind::kFloat) {
      const auto low = Number<double>(around_, 0);
      const double value = part == 0 ? low : low * (1 - part) + Number<double>(around_, 1) * part;
      return results_.width() == sizeof value ? Store(to, value)
                                              : Store(to, static_cast<float>(value));
    }
    const int64_t unit = type_->id() == arrow::Type::DATE32 ? int64_t{86'400'000'000} : 1;
    const Int128 low = Number<Int128>(around_, 0) * unit;
    const auto gap = static_cast<unsigned __int128>(Number<Int128>(around_, 1) * unit) - low;
    // A decimal is rounded down and a time to the nearest, as in DuckDB.
    const long double step = static_cast<long double>(gap) * part;
    const bool is_decimal = results_.width() == sizeof(Int128);
    auto value = static_cast<Int128>(low + static_cast<unsigned __int128>(step));
    const auto rest = static_cast<double>(step - std::floor(step));
    if (!is_decimal && (rest > 0.5 || (rest == 0.5 && value >= 0))) ++value;
    std::memcpy(to, &value, results_.width());
  }

  const std::vector<int> arguments_;
  const TypeRef type_;
  const bool continuous_;
  const long double fraction_units_;
  Tape& tape_;
  Tape::Slot slot_;
  FrameAggregate counter_;
  Column counts_{*arrow::int64()};
  Column around_;
  Column results_;            // For each partition of the last rows.
  int64_t known_ = kNowhere;  // Where the last of those begins.
};

absl::StatusOr<TypeRef> OwnType(std::string_view name, const std::vector<TypeRef>& types) {
  const auto takes = [&](std::string_view what) {
    return absl::InvalidArgumentError(absl::StrCat(name, " takes ", what));
  };
  if (name == "lag" || name == "lead") {
    if (types.size() == 1 || (types.size() == 2 && types[0]->Equals(types[1]))) return types[0];
    return takes("a value, and perhaps an offset and a default of the value's type");
  }
  if (name.ends_with("_value")) {
    if (types.size() == 1) return types[0];
    return takes("one value");
  }
  if (name == "ntile") {
    if (types.size() == 1 && types[0]->id() != arrow::Type::BOOL &&
        types[0]->id() <= arrow::Type::INT64) {
      return arrow::int64();
    }
    return takes("an integer");
  }
  if (!types.empty()) return takes("no arguments");
  return name == "percent_rank" || name == "cume_dist" ? arrow::float64() : arrow::int64();
}

}  // namespace

absl::Span<const std::string_view> WindowNames() { return kNames; }

absl::StatusOr<TypeRef> WindowType(const WindowCall& call, const arrow::Schema& input) {
  const std::string& name = call.call.function;
  const WindowFrame& frame = call.frame;
  std::vector<TypeRef> types;
  for (const int argument : call.call.arguments) types.push_back(input.field(argument)->type());
  if (!frame.by_rows && (frame.first.value_or(0) != 0 || frame.last.value_or(0) != 0)) {
    return absl::UnimplementedError("a RANGE frame with an offset is not supported; use ROWS");
  }
  if (std::ranges::contains(kNames, name)) {
    if (!call.call.distinct && !call.call.filter.has_value()) return OwnType(name, types);
    return absl::InvalidArgumentError(absl::StrCat(name, " takes neither DISTINCT nor FILTER"));
  }
  WEIR_ASSIGN_OR_RETURN(TypeRef type, AggregateType(name, types));
  if (NeedsOwnOrder(call.call) && (frame.first.has_value() || frame.last.has_value())) {
    return absl::UnimplementedError(
        absl::StrCat(name, call.call.distinct ? " with DISTINCT" : "",
                     " over a part of a window's partition is not supported; drop the window's "
                     "ORDER BY and frame"));
  }
  const bool keeps_nulls = name == "last" || type->id() == arrow::Type::LIST;
  if (HasDistinct(call.call) && (IsQuantile(name) || (keeps_nulls && call.call.filter))) {
    return absl::UnimplementedError(
        absl::StrCat(name, " with DISTINCT", IsQuantile(name) ? "" : " and FILTER",
                     " over a window is not supported; use GROUP BY and a join"));
  }
  return type;
}

std::unique_ptr<WindowFunction> WindowFunction::Make(const WindowCall& call,
                                                     const arrow::Schema& input, Tape& tape,
                                                     size_t memory_limit) {
  const std::string& name = call.call.function;
  if (name == "lag" || name == "lead") return std::make_unique<Neighbour>(call, tape);
  if (name == "first_value" || name == "last_value") return std::make_unique<FrameEdge>(call, tape);
  if (std::ranges::contains(kNames, name)) return std::make_unique<Ranking>(call.call);
  if (IsQuantile(name)) return std::make_unique<Quantile>(call, input, tape);
  WindowCall counted = call;
  if (HasDistinct(call.call)) counted.call.filter = input.num_fields() - 1;
  return std::make_unique<Running>(counted, input, tape, memory_limit);
}

}  // namespace weir
