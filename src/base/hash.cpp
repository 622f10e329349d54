#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <format>

namespace sayso {

Hasher::Hasher() : state_(std::make_shared<XXH3_state_t>()) {
  XXH3_128bits_reset(static_cast<XXH3_state_t*>(state_.get()));
}

Hasher& Hasher::add(std::string_view bytes) {
  XXH3_128bits_update(static_cast<XXH3_state_t*>(state_.get()), bytes.data(), bytes.size());
  return *this;
}

std::string Hasher::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(static_cast<XXH3_state_t*>(state_.get()));
  return std::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace sayso
