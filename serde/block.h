#pragma once

// A block holds records of one type, and depends on no other block.
//
//   block := size:u32 rows:u32 version:u8 parts:u8
//            [id:u32 fingerprint:u64]           if parts & 1
//            [description_size:u32 description] if parts & 2
//            group..., padded with zeros to a multiple of 8

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"
#include "serde/block_limits.h"

namespace weir::serde {

enum class Codec : uint8_t { kRegistered, kReflective };

// A block's header, and a view of its bytes.
struct Block {
  size_t rows = 0;
  Codec codec = Codec::kRegistered;
  std::string_view bytes;  // The whole block, with its header.

  uint32_t id = 0;  // These two are set under the registered codec.
  uint64_t fingerprint = 0;
  std::string_view description;  // Set under the reflective codec, and in files.
  size_t header_size = 0;
};

// Removes the first block from `rest`. Returns DataLoss if its header is impossible or it is cut
// short. A changed value is for the frame around the block to detect.
absl::StatusOr<Block> ConsumeBlock(std::string_view& rest);

class ByteBuffer;

namespace internal {

// Appends the header of a block with the rows, codec, id, fingerprint and description of `block`.
void BeginBlock(const Block& block, ByteBuffer& out);

// Writes the size into the header at `block`.
void EndBlock(char* block, size_t size);

}  // namespace internal
}  // namespace weir::serde
