#include "serde/column.h"

#include <algorithm>
#include <cstring>

#include "serde/page.h"

namespace weir::serde::internal {
namespace {

// Counts structs too, since a hostile description can put a struct directly inside itself.
constexpr int kMaxLevels = 10 * kMaxDepth;

// In each method, a null `out` drops the values.
class ColumnReader {
 public:
  explicit ColumnReader(Reader& in) : in_(in) {}

  void Group(const TypeDescriptor& type, size_t rows, Column* out) {
    if (++levels_ > kMaxLevels) Reader::Fail("its records are nested too deep");
    if (out != nullptr) out->fields.resize(type.fields.size());
    if (type.kind <= Kind::kDouble) {
      Numbers(type.kind, rows, out);
    } else if (type.kind <= Kind::kWords) {
      Strings(type.kind, rows, out);
    } else if (type.kind == Kind::kArray) {
      if (type.length == 0) in_.Take(1);
      Elements(type.element(), rows * type.length, Field(out, 0));
    } else if (type.kind >= Kind::kList && type.kind <= Kind::kOptional) {
      const size_t total = Lengths(rows, type.kind == Kind::kOptional ? 1 : kMaxBlockBytes, out);
      Elements(type.element(), total, Field(out, 0));
    } else if (type.kind == Kind::kVariant) {
      Variants(type, rows, out);
    } else {
      if (type.fields.empty()) in_.Take(1);
      for (size_t i = 0; i < type.fields.size(); ++i) {
        Group(*type.fields[i].type, rows, Field(out, i));
      }
    }
    --levels_;
  }

 private:
  static Column* Field(Column* column, size_t index) {
    return column == nullptr ? nullptr : &column->fields[index];
  }

  // A few bytes can stand for a whole group of values, so their memory needs a limit of its own.
  void Keep(size_t values) {
    kept_ += values;
    if (kept_ * sizeof(uint64_t) >= kMaxBlockBytes) Reader::Fail("it has too many values to print");
  }

  void Numbers(Kind kind, size_t rows, Column* out) {
    if (kind == Kind::kFloat || kind == Kind::kDouble) {
      const size_t width = kind == Kind::kFloat ? 4 : 8;
      const char* const from = in_.Take(rows * width).data();
      for (size_t i = 0; out != nullptr && i < rows; ++i) {
        std::memcpy(&out->numbers.emplace_back(), from + i * width, width);
      }
      return;
    }
    const Page page = in_.TakePage(rows, IntegerBytes(kind));
    if (out == nullptr) return;
    Keep(rows);
    page.ForEach<8>(rows, [out](size_t, uint64_t value) { out->numbers.push_back(value); });
  }

  void Strings(Kind kind, size_t rows, Column* out) {
    const absl::Span<Run> sizes(sizes_.data(), rows);
    in_.TakeSizes(sizes, kMaxBlockBytes);
    if (kind == Kind::kWords) in_.Align();
    if (out != nullptr) Keep(2 * rows);
    for (const Run run : sizes) {
      const std::string_view bytes = in_.Take(kind == Kind::kWords ? 8 * run.size : run.size);
      if (out != nullptr) out->strings.push_back(bytes);
    }
  }

  void KeepSizes(absl::Span<const Run> sizes, Column* out) {
    if (out == nullptr) return;
    Keep(sizes.size());
    for (const Run run : sizes) out->numbers.push_back(run.size);
  }

  size_t Lengths(size_t rows, size_t most, Column* out) {
    const absl::Span<Run> lengths(sizes_.data(), rows);
    const size_t total = in_.TakeLengths(lengths, 1, most);
    KeepSizes(lengths, out);
    return total;
  }

  void Elements(const TypeDescriptor& type, size_t count, Column* out) {
    for (size_t done = 0; done < count; done += kGroupRows) {
      Group(type, std::min(kGroupRows, count - done), out);
    }
  }

  void Variants(const TypeDescriptor& type, size_t rows, Column* out) {
    const absl::Span<Run> indexes(sizes_.data(), rows);
    in_.TakeSizes(indexes, type.fields.size() - 1);
    KeepSizes(indexes, out);
    std::vector<size_t> counts(type.fields.size());
    for (const Run index : indexes) ++counts[index.size];
    for (size_t i = 0; i < counts.size(); ++i) {
      Elements(*type.fields[i].type, counts[i], Field(out, i));
    }
  }

  Reader& in_;
  int levels_ = 0;
  size_t kept_ = 0;
  PerRow<Run> sizes_;  // Not kept across a nested call, so that recursion takes little stack.
};

}  // namespace

void ReadGroup(const TypeDescriptor& type, size_t rows, Reader& in, Column& out) {
  ColumnReader(in).Group(type, rows, &out);
}

void SkipGroup(const TypeDescriptor& type, size_t rows, Reader& in) {
  ColumnReader(in).Group(type, rows, nullptr);
}

}  // namespace weir::serde::internal
