#include "serde/protobuf.h"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/unknown_field_set.h"
#include "serde/checksum.h"

// The rows of a field's descriptor are the messages themselves, and its context is the protobuf
// field. A message is cleared before its fields are read, so they are only ever set or added to.

namespace weir::serde::internal {
namespace {

namespace pb = google::protobuf;
using pb::Message;
using pb::Reflection;
using Field = const pb::FieldDescriptor*;
using Bytes = std::vector<char>;

// Stands in for the size of a nested message when a block's memory is limited.
constexpr size_t kMessageBytes = 64;

Field FieldIn(const TypeDescriptor& type) { return static_cast<Field>(type.context); }

// One family of Reflection's accessors, which deal in a `Value`.
template <class Value, auto kGet, auto kGetAt, auto kSet, auto kAdd>
struct Accessors {
  using Type = Value;
  static Value Get(const Message& m, Field f) { return (m.GetReflection()->*kGet)(m, f); }
  static Value At(const Message& m, Field f, int i) {
    return (m.GetReflection()->*kGetAt)(m, f, i);
  }
  static void Set(Message& m, Field f, Value v) { (m.GetReflection()->*kSet)(&m, f, std::move(v)); }
  static void Add(Message& m, Field f, Value v) { (m.GetReflection()->*kAdd)(&m, f, std::move(v)); }
};

#define WEIR_ACCESSORS(Value, Name)                                          \
  Accessors<Value, &Reflection::Get##Name, &Reflection::GetRepeated##Name,   \
            static_cast<void (Reflection::*)(Message*, Field, Value) const>( \
                &Reflection::Set##Name),                                     \
            &Reflection::Add##Name>

using StringAccessors = WEIR_ACCESSORS(std::string, String);

struct BytesAccessors {
  using Type = Bytes;
  using Text = StringAccessors;
  static Bytes Get(const Message& m, Field f) { return std::ranges::to<Bytes>(Text::Get(m, f)); }
  static Bytes At(const Message& m, Field f, int i) {
    return std::ranges::to<Bytes>(Text::At(m, f, i));
  }
  static void Set(Message& m, Field f, const Bytes& v) { Text::Set(m, f, {v.begin(), v.end()}); }
  static void Add(Message& m, Field f, const Bytes& v) { Text::Add(m, f, {v.begin(), v.end()}); }
};

// Like the accessors, each of the next three copies one field of a message to and from a plain
// `Type`.

template <class A>
struct Explicit {
  using Type = std::optional<typename A::Type>;
  static Type Get(const Message& message, Field field) {
    if (!message.GetReflection()->HasField(message, field)) return std::nullopt;
    return A::Get(message, field);
  }
  static void Set(Message& message, Field field, Type value) {
    if (value.has_value()) A::Set(message, field, *std::move(value));
  }
};

template <class A>
struct Repeated {
  using Type = std::vector<typename A::Type>;
  static Type Get(const Message& message, Field field) {
    Type values(message.GetReflection()->FieldSize(message, field));
    for (size_t i = 0; i < values.size(); ++i) values[i] = A::At(message, field, i);
    return values;
  }
  static void Set(Message& message, Field field, Type&& values) {
    for (auto&& value : values) A::Add(message, field, std::move(value));
  }
};

// Unknown fields and extensions, in protobuf's own encoding.
struct Undeclared {
  using Type = std::optional<Bytes>;
  static Type Get(const Message& message, Field) {
    const Reflection& reflection = *message.GetReflection();
    const pb::Descriptor& descriptor = *message.GetDescriptor();
    if (reflection.GetUnknownFields(message).empty() && descriptor.extension_range_count() == 0) {
      return std::nullopt;
    }
    const std::unique_ptr<Message> rest(message.New());
    rest->CopyFrom(message);
    for (int i = 0; i < descriptor.field_count(); ++i) {
      reflection.ClearField(rest.get(), descriptor.field(i));
    }
    const std::string bytes = rest->SerializePartialAsString();
    return bytes.empty() ? Type() : Bytes(bytes.begin(), bytes.end());
  }
  static void Set(Message& message, Field, const Type& bytes) {
    if (!bytes.has_value()) return;
    pb::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(bytes->data()), bytes->size());
    if (!message.MergePartialFromCodedStream(&in) || !in.ConsumedEntireMessage()) {
      Reader::Fail("the unknown fields of a protobuf message are malformed");
    }
  }
};

// Stores a field as the plain type that `Copy` makes of it.
template <class Copy>
void DescribeCopy(TypeDescriptor& type) {
  using Plain = typename Copy::Type;
  static const TypeDescriptor& plain = DescriptorOf<Plain>();
  type.name = plain.name;
  type.kind = plain.kind;
  type.fields = plain.fields;
  type.reflective.encode = [](const TypeDescriptor& field, const Rows& rows, Encoder& out) {
    Scratch<Plain> values(rows.size);
    for (size_t i = 0; i < rows.size; ++i) {
      values[i] = Copy::Get(rows.As<Message>(i), FieldIn(field));
    }
    const Run run = values.All();
    out.Elements(plain, {&run, 1});
  };
  type.reflective.decode = [](const TypeDescriptor& stored, const TypeDescriptor& field,
                              const Rows& rows, Decoder& in) {
    Scratch<Plain> values(rows.size);
    const Run run = values.All();
    in.Elements(stored, plain, {&run, 1});
    for (size_t i = 0; i < rows.size; ++i) {
      Copy::Set(rows.As<Message>(i), FieldIn(field), std::move(values[i]));
    }
  };
}

template <class A>
void DescribeScalar(TypeDescriptor& type) {
  if (FieldIn(type)->is_repeated()) return DescribeCopy<Repeated<A>>(type);
  if (FieldIn(type)->has_presence()) return DescribeCopy<Explicit<A>>(type);
  DescribeCopy<A>(type);
}

void EncodeChildren(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
  const Field field = FieldIn(type);
  PerRow<Run> lengths;
  std::vector<char*> children;
  for (size_t i = 0; i < rows.size; ++i) {
    const auto& message = rows.As<const Message>(i);
    const Reflection& reflection = *message.GetReflection();
    const int count = field->is_repeated() ? reflection.FieldSize(message, field)
                                           : static_cast<int>(reflection.HasField(message, field));
    for (int j = 0; j < count; ++j) {
      children.push_back(AddressOf(field->is_repeated()
                                       ? &reflection.GetRepeatedMessage(message, field, j)
                                       : &reflection.GetMessage(message, field)));
    }
    lengths[i].size = count;
  }
  if (field->is_map()) out.Sort(type, true, {lengths.data(), rows.size}, absl::MakeSpan(children));
  out.ScatteredLists(type.element(), {lengths.data(), rows.size}, children);
}

void DecodeChildren(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                    Decoder& in) {
  const Field field = FieldIn(type);
  PerRow<Run> lengths;
  in.TakeLengths({lengths.data(), rows.size}, kMessageBytes,
                 field->is_repeated() ? kMaxBlockBytes : 1);
  std::vector<Run> children;
  for (size_t i = 0; i < rows.size; ++i) {
    auto& message = rows.As<Message>(i);
    const Reflection& reflection = *message.GetReflection();
    for (size_t j = 0; j < lengths[i].size; ++j) {
      children.push_back(
          {AddressOf(field->is_repeated() ? reflection.AddMessage(&message, field)
                                          : reflection.MutableMessage(&message, field)),
           1});
    }
  }
  in.Lists(stored.element(), type.element(), children);
}

// The next two are called only inside BuildDescriptor(), which holds a lock.

// A message inside another is covered by the outer one's registration.
const TypeDescriptor& NestedMessage(const pb::Descriptor& message) {
  static absl::NoDestructor<std::map<const pb::Descriptor*, TypeDescriptor>> known;
  const auto [entry, is_new] = known->try_emplace(&message);
  if (is_new) {
    entry->second.name = message.full_name();
    entry->second.size = kMessageBytes;
    DescribeMessage(message, entry->second);
  }
  return entry->second;
}

// A null `field` stands for the undeclared ones.
const TypeDescriptor& DescribeField(Field field) {
  TypeDescriptor& type = *new TypeDescriptor{.context = field};
  if (field == nullptr) {
    DescribeCopy<Undeclared>(type);
  } else if (field->type() == pb::FieldDescriptor::TYPE_BYTES) {
    DescribeScalar<BytesAccessors>(type);
  } else {
    using enum pb::FieldDescriptor::CppType;
    switch (field->cpp_type()) {
      case CPPTYPE_BOOL:
        DescribeScalar<WEIR_ACCESSORS(bool, Bool)>(type);
        break;
      case CPPTYPE_INT32:
        DescribeScalar<WEIR_ACCESSORS(int32_t, Int32)>(type);
        break;
      case CPPTYPE_INT64:
        DescribeScalar<WEIR_ACCESSORS(int64_t, Int64)>(type);
        break;
      case CPPTYPE_UINT32:
        DescribeScalar<WEIR_ACCESSORS(uint32_t, UInt32)>(type);
        break;
      case CPPTYPE_UINT64:
        DescribeScalar<WEIR_ACCESSORS(uint64_t, UInt64)>(type);
        break;
      case CPPTYPE_FLOAT:
        DescribeScalar<WEIR_ACCESSORS(float, Float)>(type);
        break;
      case CPPTYPE_DOUBLE:
        DescribeScalar<WEIR_ACCESSORS(double, Double)>(type);
        break;
      case CPPTYPE_ENUM:
        DescribeScalar<WEIR_ACCESSORS(int32_t, EnumValue)>(type);
        break;
      case CPPTYPE_STRING:
        DescribeScalar<StringAccessors>(type);
        break;
      case CPPTYPE_MESSAGE:
        type.kind = field->is_repeated() ? Kind::kList : Kind::kOptional;
        type.reflective = {&EncodeChildren, &DecodeChildren};
        AddField(type, "", NestedMessage(*field->message_type()));
        break;
    }
  }
  return type;
}

void DecodeMessages(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                    Decoder& in) {
  for (size_t i = 0; i < rows.size; ++i) rows.As<Message>(i).Clear();
  Decoder::Fields(stored, type, rows, in);
}

void SerializeMessages(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
  PerRow<Run> runs;
  for (size_t i = 0; i < rows.size; ++i) runs[i].size = rows.As<const Message>(i).ByteSizeLong();
  const size_t total = TotalSize({runs.data(), rows.size});
  if (total >= kMaxBlockBytes) {
    throw std::length_error("the " + type.name + " messages of one block take 2 GiB or more");
  }
  ByteBuffer bytes;
  char* next = bytes.Reserve(total + 1);
  {
    pb::io::ArrayOutputStream array(next, total + 1);
    pb::io::CodedOutputStream stream(&array);
    stream.SetSerializationDeterministic(true);
    for (size_t i = 0; i < rows.size; ++i) {
      rows.As<const Message>(i).SerializeWithCachedSizes(&stream);
      runs[i].data = std::exchange(next, next + runs[i].size);
    }
  }
  out.Bytes({runs.data(), rows.size});
}

void ParseMessages(const TypeDescriptor&, const TypeDescriptor&, const Rows& rows, Decoder& in) {
  PerRow<Run> runs;
  in.TakeLengths({runs.data(), rows.size}, 1);
  for (size_t i = 0; i < rows.size; ++i) {
    if (!rows.As<Message>(i).ParsePartialFromString(in.Take(runs[i].size))) {
      Reader::Fail(
          "a protobuf message is malformed, too deep, or has a string field that is not UTF-8");
    }
  }
}

}  // namespace

void DescribeMessage(const pb::Descriptor& message, TypeDescriptor& type) {
  type.kind = Kind::kStruct;
  type.label = message.full_name();
  type.reflective = {&Encoder::Fields, &DecodeMessages};
  type.compiled = {&SerializeMessages, &ParseMessages};
  const auto whole_message = [](void* object) { return object; };
  const auto already_cleared = [](void*) {};
  for (int i = 0; i < message.field_count(); ++i) {
    const Field field = message.field(i);
    type.compiled_layout =
        Checksum(absl::StrCat(field->number(), " ", field->type()), type.compiled_layout);
    AddField(type, field->name(), DescribeField(field), +whole_message,
             field->is_required() ? nullptr : +already_cleared);
  }
  AddField(type, "(unknown)", DescribeField(nullptr), +whole_message, +already_cleared);
}

}  // namespace weir::serde::internal
