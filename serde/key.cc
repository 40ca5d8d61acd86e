#include "serde/key.h"

namespace weir::serde::internal {
namespace {

bool HasZeroByte(uint64_t word) {
  return ((word - 0x0101010101010101) & ~word & 0x8080808080808080) != 0;
}

bool HasZeroByte(std::string_view text) {
  const char* data = text.data();
  const size_t size = text.size();
  if (size > 16) return text.contains('\0');
  if (size < 4) return size > 0 && (data[0] == 0 || data[size / 2] == 0 || data[size - 1] == 0);
  // Four overlapping loads cover every size from 4 to 16.
  const size_t inner = (size >> 3) << 2;
  const auto pair = [&](size_t low, size_t high) {
    return Load<uint32_t>(data + low) | uint64_t{Load<uint32_t>(data + high)} << 32;
  };
  return HasZeroByte(pair(0, inner)) || HasZeroByte(pair(size - 4 - inner, size - 4));
}

}  // namespace

void AppendEscaped(std::string_view text, ByteBuffer& out) {
  char* end = nullptr;
  if (HasZeroByte(text)) [[unlikely]] {
    end = out.Reserve(2 * text.size() + 2);
    for (const char byte : text) {
      *end++ = byte;
      if (byte == 0) *end++ = '\xff';
    }
  } else {
    end = out.Reserve(text.size() + 2);
    CopyBytes(end, text.data(), text.size());
    end += text.size();
  }
  Store(end, uint16_t{0});
  out.ExtendTo(end + 2);
}

void InvertFrom(size_t start, ByteBuffer& out) {
  char* const end = out.data() + out.size();
  for (char* byte = out.data() + start; byte != end; ++byte) *byte = static_cast<char>(~*byte);
}

}  // namespace weir::serde::internal
