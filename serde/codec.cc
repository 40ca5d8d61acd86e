#include "serde/codec.h"

#include <algorithm>
#include <exception>
#include <limits>
#include <sstream>
#include <stdexcept>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "serde/decoder.h"
#include "serde/description.h"
#include "serde/encoder.h"
#include "serde/evolution.h"
#include "serde/json.h"
#include "serde/status.h"

namespace weir::serde {
namespace {

using internal::AddressOf;
using internal::Layout;
using internal::LayoutOf;
using internal::Run;

// Compiled code may store a type in its own way, which a description would not fit.
bool UsesCompiledCode(const Block& block) { return block.description.empty(); }

void EncodeGathered(const TypeDescriptor& type, char* records, absl::Span<const uint32_t> rows,
                    internal::Encoder& encoder) {
  internal::PerRow<char*> group;
  const size_t stride = type.size;
  while (!rows.empty()) {
    const size_t count = std::min(kGroupRows, rows.size());
#pragma clang loop vectorize(disable) unroll_count(4)
    for (size_t i = 0; i < count; ++i) {
      group[i] = records + rows[i] * stride;
      __builtin_prefetch(group[i]);
    }
    encoder.Group(type, {group.data(), count});
    rows.remove_prefix(count);
  }
}

void DecodeColumns(const TypeDescriptor& stored, const TypeDescriptor& type, const Block& block,
                   void* records) {
  internal::Decoder decoder(block.bytes, block.header_size, UsesCompiledCode(block));
  const Run run = {AddressOf(records), block.rows};
  decoder.Elements(stored, type, {&run, 1});
  decoder.Finish();
}

absl::Status WrongLayout(const Block& block, const Layout& layout) {
  if (block.id == layout.id && block.id != 0) {
    return absl::FailedPreconditionError(
        "it was written with other fields, and the registered codec needs the same names, kinds "
        "and order; the reflective codec matches fields by name");
  }
  const std::string name = internal::RegisteredName(block.id);
  return absl::FailedPreconditionError(
      absl::StrCat("it holds ", name.empty() ? "another type, or another layout of it" : name));
}

absl::Status Decode(const TypeDescriptor& type, const Block& block, CodecOptions options,
                    void* records) {
  const Layout& layout = LayoutOf(type);
  const bool strict = options.registration_required && options.codec == Codec::kRegistered;
  if (block.codec == Codec::kRegistered) {
    if (block.id == layout.id && block.fingerprint == layout.fingerprint) {
      DecodeColumns(type, type, block, records);
      return absl::OkStatus();
    }
    if (strict || block.description.empty()) return WrongLayout(block, layout);
  } else if (strict) {
    return absl::FailedPreconditionError(
        "the reflective codec wrote it, and registration is required");
  }
  if (block.description == layout.description) {
    DecodeColumns(type, type, block, records);
    return absl::OkStatus();
  }
  const internal::StoredType stored(block.description);
  WEIR_RETURN_IF_ERROR(internal::CheckReadable(stored.root(), type));
  DecodeColumns(stored.root(), type, block, records);
  return absl::OkStatus();
}

}  // namespace

Codec CodecFor(const TypeDescriptor& type, CodecOptions options) {
  return LayoutOf(type).all_registered ? options.codec : Codec::kReflective;
}

void EncodeRecords(const TypeDescriptor& type, const void* records, const uint32_t* rows,
                   size_t count, CodecOptions options, ByteBuffer& out) {
  const Layout& layout = LayoutOf(type);
  if (options.registration_required && !layout.all_registered) {
    throw std::invalid_argument(std::string(RequireRegistered({{&type, "a block"}}).message()));
  }
  if (count > std::numeric_limits<uint32_t>::max()) {
    throw std::length_error("a block holds fewer than 2^32 records");
  }
  Block header{.rows = count,
               .codec = CodecFor(type, options),
               .id = layout.id,
               .fingerprint = layout.fingerprint};
  if (header.codec == Codec::kReflective || options.always_describe) {
    header.description = layout.description;
  }

  const size_t start = out.size();
  absl::Cleanup roll_back = [&] { out.Resize(start); };
  internal::BeginBlock(header, out);
  internal::Encoder encoder(out, start, UsesCompiledCode(header));
  if (rows != nullptr) {
    EncodeGathered(type, AddressOf(records), {rows, count}, encoder);
  } else {
    const Run run = {AddressOf(records), count};
    encoder.Elements(type, {&run, 1});
  }
  const size_t size = encoder.Align();
  internal::EndBlock(out.data() + start, size);
  std::move(roll_back).Cancel();
}

absl::Status DecodeRecords(const TypeDescriptor& type, const Block& block, CodecOptions options,
                           void* records, size_t count) {
  absl::Status status;
  try {
    status = count == block.rows ? Decode(type, block, options, records)
                                 : absl::InvalidArgumentError(absl::StrCat(
                                       "it holds ", block.rows, " records, and not ", count));
  } catch (const internal::DamagedBlock& damage) {
    status = absl::DataLossError(damage.what());
  } catch (const std::bad_alloc&) {
    status = absl::ResourceExhaustedError("there is not enough memory");
  } catch (const std::exception& error) {
    status = absl::InvalidArgumentError(error.what());
  }
  if (status.ok()) return status;
  return Annotate(status, absl::StrCat("cannot read a block as ", type.name));
}

std::string EncodeRecord(const TypeDescriptor& type, const void* record, CodecOptions options) {
  ByteBuffer bytes;
  EncodeRecords(type, record, nullptr, 1, options, bytes);
  return std::string(bytes.view());
}

absl::Status DecodeRecord(const TypeDescriptor& type, std::string_view bytes, CodecOptions options,
                          void* record) {
  WEIR_ASSIGN_OR_RETURN(const Block block, ConsumeBlock(bytes));
  if (!bytes.empty()) return absl::DataLossError(absl::StrCat("bytes follow a ", type.name));
  return DecodeRecords(type, block, options, record, 1);
}

std::string ToJson(const TypeDescriptor& type, const void* value) {
  std::ostringstream json;
  absl::Status status;
  try {
    const std::string bytes = EncodeRecord(type, value, {.codec = Codec::kReflective});
    std::string_view rest = bytes;
    status = WriteJsonLines(ConsumeBlock(rest).value(), json);
  } catch (const std::exception& error) {
    status = absl::InvalidArgumentError(error.what());
  }
  if (!status.ok()) return absl::StrCat("<", type.name, ": ", status.message(), ">");
  std::string line = std::move(json).str();
  line.pop_back();
  return line;
}

}  // namespace weir::serde
