#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <set>
#include <vector>

#include "backend/pass.h"

namespace sayso {

// Which token of which prefix each slot holds: a trie with one node per slot. When it is full it
// gives up the least recently used leaf that nobody holds. Bookkeeping only, with no tensors.
class PrefixCache {
 public:
  struct Key {
    Slot parent;
    std::int64_t symbol;  // a token, or minus the content of a tower's row
    std::uint64_t owner;  // 0 is shared. Any other value is a copy that only its owner finds
    std::int32_t layers = kAllLayers;  // whose keys and values the slot holds

    bool operator==(const Key&) const = default;
    friend std::size_t hash_value(const Key& key) {
      return (static_cast<std::size_t>(key.parent) << 32 ^ key.symbol) +
             (key.owner + key.layers) * 0x9E3779B97F4A7C15;
    }
  };

  explicit PrefixCache(Index capacity) : capacity_(capacity) {}

  [[nodiscard]] Slot find(const Key& key) const;  // or kNoSlot

  // Returns a slot that the caller holds, or kNoSlot if all are held. The parent must be held.
  Slot insert(const Key& key);

  // A held slot stays, and so do its ancestors. Both ignore kNoSlot.
  void hold(Slot slot);
  void release(Slot slot);

  // Takes back the last insert, whose slot will not be filled.
  void discard(Slot slot);

  // Forgets everything that is not held.
  void clear();

  [[nodiscard]] Index size() const { return std::ssize(index_); }
  [[nodiscard]] std::span<const Slot> parents() const { return parents_; }

 private:
  struct Node {
    Key key;
    Index references = 0;  // holds and children
    std::uint64_t last_use = 0;
  };

  void evict(Slot slot);
  void evict_one() { evict(evictable_.begin()->second); }

  Index capacity_;
  std::uint64_t clock_ = 0;
  std::vector<Node> nodes_;    // by slot
  std::vector<Slot> parents_;  // likewise
  std::vector<Slot> free_;
  boost::unordered_flat_map<Key, Slot> index_;
  std::set<std::pair<std::uint64_t, Slot>> evictable_;  // by last use
};

}  // namespace sayso
