#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

namespace weir::serde {

// Growable bytes that start 8-aligned and are never initialised. Not thread-safe.
class ByteBuffer {
 public:
  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { Swap(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept {
    ByteBuffer(std::move(other)).Swap(*this);
    return *this;
  }
  ~ByteBuffer();

  char* data() { return data_; }
  const char* data() const { return data_; }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_, size_}; }

  // Keeps the capacity.
  void Clear() { size_ = 0; }

  // Returns the end of the bytes, with room for `more` after it. Resize() or ExtendTo() then takes
  // in what was written there. May move the bytes, and keeps only the first size() if it does.
  char* Reserve(size_t more) {
    if (more > capacity_ - size_) [[unlikely]]
      Grow(more);
    return data_ + size_;
  }

  // REQUIRES: `end` lies in the room that Reserve() made.
  void ExtendTo(const char* end) { size_ = static_cast<size_t>(end - data_); }

  // Shrinks, or grows by uninitialised bytes.
  void Resize(size_t size) {
    if (size > capacity_) [[unlikely]]
      Grow(size - size_);
    size_ = size;
  }

  // REQUIRES: `bytes` is not a part of this buffer.
  void Append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(Reserve(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }

  void AppendByte(unsigned char byte) {
    *Reserve(1) = static_cast<char>(byte);
    ++size_;
  }

 private:
  void Grow(size_t more);

  void Swap(ByteBuffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace weir::serde
