#include "serde/byte_buffer.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace weir::serde {

ByteBuffer::~ByteBuffer() { std::free(data_); }

void ByteBuffer::Grow(size_t more) {
  constexpr size_t kLeastCapacity = 64;
  if (more > PTRDIFF_MAX - size_) throw std::bad_alloc();
  const size_t capacity = std::max({size_ + more, 2 * capacity_, kLeastCapacity});
  // realloc can move a large buffer by remapping its pages.
  void* grown = std::realloc(data_, capacity);
  if (grown == nullptr) throw std::bad_alloc();
  data_ = static_cast<char*>(grown);
  capacity_ = capacity;
}

}  // namespace weir::serde
