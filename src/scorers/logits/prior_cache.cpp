#include "scorers/logits/prior_cache.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace sayso {

PriorCache::Key PriorCache::extend(const Key& key, std::string_view text) {
  const XXH128_hash_t own = XXH3_128bits(text.data(), text.size());
  const std::uint64_t parts[] = {key.first, key.second, own.low64, own.high64};
  const XXH128_hash_t joint = XXH3_128bits(parts, sizeof parts);
  return {joint.low64, joint.high64};
}

std::vector<double> PriorCache::find(const Key& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = priors_.find(key);
  return found == priors_.end() ? std::vector<double>() : found->second;
}

void PriorCache::store(const Key& key, const std::vector<double>& prior) {
  constexpr Index kMostBytes = 8 << 20;  // some 50,000 questions; then it starts over
  constexpr Index kEntryBytes = 128;
  const std::scoped_lock lock(mutex_);
  if (bytes_ > kMostBytes) {
    priors_.clear();
    bytes_ = 0;
  }
  if (priors_.emplace(key, prior).second) {
    bytes_ += kEntryBytes + std::ssize(prior) * Index{sizeof(double)};
  }
}

}  // namespace sayso
