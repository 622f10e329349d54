#pragma once

#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace sayso {

// Remembers what the model answers to an empty state, so that a repeated question pays for it once.
// Computing a prior again gives the same bits, so what is remembered changes no answer.
class PriorCache {
 public:
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  // The key of a sequence of texts, from the key of all but the last.
  static Key extend(const Key& key, std::string_view text);

  [[nodiscard]] std::vector<double> find(const Key& key) const;  // empty if unknown
  void store(const Key& key, const std::vector<double>& prior);

 private:
  mutable std::mutex mutex_;
  std::map<Key, std::vector<double>> priors_;
  Index bytes_ = 0;
};

}  // namespace sayso
