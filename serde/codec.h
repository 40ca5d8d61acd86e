#pragma once

// Encodes records into blocks and back. Every function here is thread-safe, and equal records give
// equal bytes. docs/serialization.md is the guide.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "serde/block.h"        // IWYU pragma: export
#include "serde/byte_buffer.h"  // IWYU pragma: export
#include "serde/describe.h"     // IWYU pragma: export
#include "serde/footprint.h"    // IWYU pragma: export
#include "serde/registry.h"     // IWYU pragma: export

namespace weir::serde {

struct CodecOptions {
  Codec codec = Codec::kRegistered;

  // Encoding an unregistered type throws, and decoding refuses reflective blocks, unless `codec`
  // asks for them.
  bool registration_required = false;

  // Registered blocks carry their description too, as those that outlive a job must.
  bool always_describe = false;
};

// The codec that writes `type`: reflective if it or a type inside it is not registered.
Codec CodecFor(const TypeDescriptor& type, CodecOptions options);

// Returns `*value` as JSON, for messages. Never throws: a failure is described instead.
std::string ToJson(const TypeDescriptor& type, const void* value);

// The functions below with no C++ type. `records` points at an array of `type`. A null `rows`
// takes its first `count`.
void EncodeRecords(const TypeDescriptor& type, const void* records, const uint32_t* rows,
                   size_t count, CodecOptions options, ByteBuffer& out);
absl::Status DecodeRecords(const TypeDescriptor& type, const Block& block, CodecOptions options,
                           void* records, size_t count);
std::string EncodeRecord(const TypeDescriptor& type, const void* record, CodecOptions options);
absl::Status DecodeRecord(const TypeDescriptor& type, std::string_view bytes, CodecOptions options,
                          void* record);

// Appends one block, whose size is a multiple of 8. Throws a std::exception, and leaves `out` as it
// was, if the records pass a limit in block_limits.h or a custom codec throws.
template <class T>
void EncodeBlock(absl::Span<const T> records, CodecOptions options, ByteBuffer& out) {
  EncodeRecords(Describe<T>(), records.data(), nullptr, records.size(), options, out);
}

// The same for records[rows[0]], records[rows[1]] and so on.
template <class T>
void EncodeBlock(const T* records, absl::Span<const uint32_t> rows, CodecOptions options,
                 ByteBuffer& out) {
  EncodeRecords(Describe<T>(), records, rows.data(), rows.size(), options, out);
}

// Overwrites `out`, whose size must be block.rows, and reuses the memory of its strings and
// vectors. Views in the records point into the block. Returns DataLoss for damaged bytes and
// FailedPrecondition for a block of another type; `out` then holds valid but meaningless objects.
template <class T>
absl::Status DecodeBlock(const Block& block, CodecOptions options, absl::Span<T> out) {
  return DecodeRecords(Describe<T>(), block, options, out.data(), out.size());
}

// A block of one record.
template <class T>
std::string EncodeValue(const T& value, CodecOptions options = {}) {
  return EncodeRecord(Describe<T>(), std::addressof(value), options);
}

template <class T>
absl::Status DecodeValue(std::string_view bytes, T& out, CodecOptions options = {}) {
  return DecodeRecord(Describe<T>(), bytes, options, std::addressof(out));
}

}  // namespace weir::serde
