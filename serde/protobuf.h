#pragma once

// Makes every generated protobuf message a record type, alone or inside another. A message is
// stored as a struct of its fields, which are found through its descriptor. Unknown fields and
// extensions are kept. The registered codec runs a message's generated code instead, except in
// files.

#include <concepts>
#include <cstddef>

#include "google/protobuf/message.h"
#include "serde/codec.h"

namespace weir::serde::internal {

void DescribeMessage(const google::protobuf::Descriptor& message, TypeDescriptor& type);

template <class T>
  requires std::derived_from<T, google::protobuf::Message> && std::default_initializable<T>
struct Foreign<T> {
  static constexpr bool kHasViews = false;

  static void Describe(TypeDescriptor& type) {
    DescribeMessage(*T::descriptor(), type);
    type.lacks_registration = true;
  }

  // SpaceUsedLong() counts capacities, which differ between equal messages.
  static size_t HeapBytes(const T& message) { return 4 * message.ByteSizeLong(); }
};

}  // namespace weir::serde::internal
