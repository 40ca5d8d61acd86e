#include "engine/storage/arena.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace weir {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;
constexpr size_t kMappedChunkBytes = size_t{8} << 20;

}  // namespace

Arena::Arena(std::string folder, size_t resident_limit)
    : folder_(std::move(folder)), resident_limit_(resident_limit) {}

void Arena::Clear() {
  for (const Chunk& chunk : used_) {
    if (chunk.size == kChunkBytes) {
      spare_.push_back(chunk);
    } else {
      Free(chunk);
    }
  }
  used_.clear();
  used_bytes_ = 0;
  next_ = end_ = nullptr;
}

void Arena::Release() {
  Clear();
  for (const Chunk& chunk : spare_) Free(chunk);
  spare_.clear();
}

void Arena::Extend(size_t size) {
  const size_t needed = std::max(size + kShortBytes, kChunkBytes);
  if (used_bytes_ >= resident_limit_) {
    // The kernel reads a dropped page back from the file when it is next touched.
    if (used_.back().mapped) madvise(used_.back().data, used_.back().size, MADV_DONTNEED);
    used_.push_back(MapChunk(std::max(needed, kMappedChunkBytes)));
  } else if (needed == kChunkBytes && !spare_.empty()) {
    used_.push_back(spare_.back());
    spare_.pop_back();
  } else {
    used_.push_back({.data = new char[needed], .size = needed, .mapped = false});
  }
  next_ = used_.back().data;
  end_ = next_ + used_.back().size;
  used_bytes_ += used_.back().size;
}

Arena::Chunk Arena::MapChunk(size_t size) const {
  if (folder_.empty()) {
    throw std::length_error(
        "the values that it views outgrow its memory, and it may not use a disk; raise --memory");
  }
  std::string path = folder_ + "/views-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) throw std::system_error(errno, std::generic_category(), "cannot create " + path);
  unlink(path.c_str());
  // Reserving the blocks turns a full disk into an error here, and not a signal later.
  int error = posix_fallocate(file, 0, static_cast<off_t>(size));
  void* data = MAP_FAILED;
  if (error == 0) {
    data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    error = errno;
  }
  close(file);
  if (data == MAP_FAILED) {
    throw std::system_error(error, std::generic_category(), "cannot write " + path);
  }
  return {.data = static_cast<char*>(data), .size = size, .mapped = true};
}

void Arena::Free(const Chunk& chunk) {
  if (chunk.mapped) {
    munmap(chunk.data, chunk.size);
  } else {
    delete[] chunk.data;
  }
}

}  // namespace weir
