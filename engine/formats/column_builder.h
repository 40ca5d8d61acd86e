#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/formats/cells.h"
#include "engine/storage/short_bytes.h"
#include "serde/byte_buffer.h"

namespace weir {

// Makes arrays from the values of a text format. Unlike Arrow's builders it can take back the
// values of a record that turns out bad. `spelling` must outlive it.
class ColumnBuilder {
 public:
  // `field` is declared, or from Evidence::Conclude().
  ColumnBuilder(std::shared_ptr<arrow::Field> field, const Spelling& spelling);

  const arrow::Field& field() const { return *field_; }
  Kind kind() const { return kind_; }
  bool is_text() const { return is_text_; }
  int64_t size() const { return size_; }
  // A struct's fields, a list's elements, or a map's entries.
  std::vector<ColumnBuilder>& children() { return children_; }

  void AppendNull();
  // False, with nothing changed, if `text` is no value of the column.
  bool Append(std::string_view text) {
    if (is_text_) {
      if (text.size() <= kShortBytes) {
        CopyShort(text, values_.Reserve(kShortBytes));
        values_.Resize(values_.size() + text.size());
      } else {
        values_.Append(text);
      }
      AppendOffset(values_.size());
    } else if (is_int64_ &&
               ParseShortInteger(text, *reinterpret_cast<int64_t*>(values_.Reserve(8)))) {
      values_.Resize(values_.size() + 8);
    } else if (!AppendOther(text)) {
      return false;
    }
    ++size_;
    return true;
  }
  // Adds a struct, list or map, whose parts have been appended to the children.
  void EndNested();
  void Truncate(int64_t size);

  // The array views this builder, and is valid until that changes.
  std::shared_ptr<arrow::ArrayData> View();

  // Why Append() refused `text`.
  std::string Refusal(std::string_view text) const;

 private:
  bool AppendOther(std::string_view text);
  void AppendOffset(size_t offset) { offsets_.push_back(static_cast<int32_t>(offset)); }

  std::shared_ptr<arrow::Field> field_;
  const Spelling* spelling_;
  Kind kind_;
  bool is_text_;
  bool is_int64_;
  size_t width_ = 0;  // Of a value, if that is fixed.

  int64_t size_ = 0;
  std::vector<int32_t> null_rows_;
  std::vector<int32_t> offsets_;  // Empty unless the type has them.
  serde::ByteBuffer values_;
  std::vector<ColumnBuilder> children_;
};

}  // namespace weir
