#include "backend/cuda/memory.h"

#include <atomic>

#include "base/fail.h"

namespace sayso::cuda {
namespace {

std::atomic<Index> bytes_taken = 0;

}  // namespace

Index Memory::room() const {
  return budget_ > 0 ? std::min(gpu_.free_bytes(), budget_ - bytes_taken) : gpu_.free_bytes();
}

Buffer Memory::allocate(Index bytes) const {
  if (bytes == 0) return {};
  if (budget_ > 0 && bytes_taken + bytes > budget_) {
    fail(
        ErrorCode::invalid,
        "`device_memory` allows {} bytes, {} are taken, and {} more are needed; raise it, or lower "
        "`memory` or `slice`",
        budget_, bytes_taken.load(), bytes);
  }
  std::shared_ptr<std::byte> owner = gpu_.allocate(bytes, Gpu::Memory::device);
  bytes_taken += bytes;
  return {{owner.get(), [owner, bytes](std::byte* /*start*/) { bytes_taken -= bytes; }}, bytes};
}

const std::byte* Memory::constant_bytes(Bytes bytes) {
  if (bytes.empty()) return nullptr;
  const std::string_view contents(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  auto known = constants_.find(contents);
  if (known == constants_.end()) {
    known = constants_.emplace(contents, allocate(std::ssize(bytes))).first;
    gpu_.upload(bytes, known->second.data());
  }
  return known->second.data();
}

}  // namespace sayso::cuda
