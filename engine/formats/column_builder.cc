#include "engine/formats/column_builder.h"

#include <charconv>
#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/data.h"
#include "arrow/buffer.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "arrow/util/bit_util.h"
#include "engine/formats/evidence.h"

namespace weir {

using arrow::Type;

ColumnBuilder::ColumnBuilder(std::shared_ptr<arrow::Field> field, const Spelling& spelling)
    : field_(std::move(field)),
      spelling_(&spelling),
      kind_(KindOf(*field_)),
      is_text_(field_->type()->id() == Type::STRING),
      is_int64_(field_->type()->id() == Type::INT64) {
  const arrow::DataType& type = *field_->type();
  for (const auto& child : type.fields()) children_.emplace_back(child, spelling);
  if (arrow::is_base_binary_like(type.id()) || arrow::is_list(type.id()) ||
      type.id() == Type::MAP) {
    offsets_ = {0};
  } else if (type.id() != Type::NA && type.id() != Type::STRUCT) {
    width_ = (type.bit_width() + 7) / 8;
  }
}

void ColumnBuilder::AppendNull() {
  null_rows_.push_back(size_++);
  if (!offsets_.empty()) {
    AppendOffset(offsets_.back());
  } else if (width_ > 0) {
    std::memset(values_.Reserve(width_), 0, width_);
    values_.Resize(values_.size() + width_);
  } else {
    for (ColumnBuilder& child : children_) child.AppendNull();
  }
}

bool ColumnBuilder::AppendOther(std::string_view text) {
  if (width_ > 0) {
    if (!ParseCell(text, kind_, *field_->type(), *spelling_, values_.Reserve(16))) return false;
    values_.Resize(values_.size() + width_);
    return true;
  }
  if (field_->type()->id() != Type::BINARY) return false;
  for (const char* at = text.begin(); at < text.end(); ++at) {
    unsigned char byte = *at;
    if (text.end() - at >= 4 && at[0] == '\\' && at[1] == 'x') {
      if (unsigned char code = 0; std::from_chars(at + 2, at + 4, code, 16).ptr == at + 4) {
        byte = code;
        at += 3;
      }
    }
    values_.AppendByte(byte);
  }
  AppendOffset(values_.size());
  return true;
}

void ColumnBuilder::EndNested() {
  ++size_;
  if (!offsets_.empty()) AppendOffset(children_[0].size());
}

void ColumnBuilder::Truncate(int64_t size) {
  size_ = size;
  while (!null_rows_.empty() && null_rows_.back() >= size) null_rows_.pop_back();
  if (!offsets_.empty()) offsets_.resize(size + 1);
  const int64_t end = offsets_.empty() ? size : offsets_.back();
  if (children_.empty()) values_.Resize(offsets_.empty() ? size * width_ : end);
  for (ColumnBuilder& child : children_) child.Truncate(end);
}

std::shared_ptr<arrow::ArrayData> ColumnBuilder::View() {
  const TypeRef& type = field_->type();
  auto data = arrow::ArrayData::Make(type, size_, {nullptr}, std::ssize(null_rows_));
  if (type->id() == Type::NA) return data;
  if (!null_rows_.empty()) {
    std::vector<uint8_t> valid(arrow::bit_util::BytesForBits(size_), 0xFF);
    for (const int32_t row : null_rows_) arrow::bit_util::ClearBit(valid.data(), row);
    data->buffers[0] = arrow::Buffer::FromVector(std::move(valid));
  }
  if (!offsets_.empty()) data->buffers.push_back(arrow::Buffer::Wrap(offsets_));
  if (type->id() == Type::BOOL) {
    std::vector<uint8_t> bits(arrow::bit_util::BytesForBits(size_ + 1));
    for (int64_t row = 0; row < size_; ++row)
      arrow::bit_util::SetBitTo(bits.data(), row, values_.data()[row] != 0);
    data->buffers.push_back(arrow::Buffer::FromVector(std::move(bits)));
  } else if (!arrow::is_nested(type->id())) {
    values_.Reserve(1);  // Arrow wants an address even for no bytes.
    data->buffers.push_back(std::make_shared<arrow::Buffer>(values_.view()));
  }
  for (ColumnBuilder& child : children_) data->child_data.push_back(child.View());
  return data;
}

std::string ColumnBuilder::Refusal(std::string_view text) const {
  return absl::StrCat("'", Excerpt(text), "' in column ", field_->name(), " is not of the type ",
                      TypeName(*field_->type()));
}

}  // namespace weir
