#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "serde/codec.h"
#include "serde/status.h"

namespace weir::serde::test {

inline constexpr CodecOptions kRegistered = {.codec = Codec::kRegistered};
inline constexpr CodecOptions kReflective = {.codec = Codec::kReflective};
inline constexpr CodecOptions kStrict = {.registration_required = true};

template <class T>
std::string Encode(const std::vector<T>& records, CodecOptions options = {}) {
  ByteBuffer bytes;
  EncodeBlock<T>(records, options, bytes);
  return std::string(bytes.view());
}

template <class T>
absl::StatusOr<std::vector<T>> Decode(std::string_view bytes, CodecOptions options = {}) {
  WEIR_ASSIGN_OR_RETURN(const Block block, ConsumeBlock(bytes));
  std::vector<T> records(block.rows);
  WEIR_RETURN_IF_ERROR(DecodeBlock(block, options, absl::MakeSpan(records)));
  return records;
}

template <class T>
std::string Json(const T& value) {
  return ToJson(Describe<T>(), &value);
}

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <class T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER_P2(Fails, code, text, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status;
  return status.code() == code && status.message().contains(text);
}

}  // namespace weir::serde::test
