#include "runtime/prefix_cache.h"

namespace sayso {

Slot PrefixCache::find(const Key& key) const {
  const auto found = index_.find(key);
  return found == index_.end() ? kNoSlot : found->second;
}

Slot PrefixCache::insert(const Key& key) {
  // A private copy is of no use once released, so its slot is taken before new memory is.
  const bool spent = !evictable_.empty() && evictable_.begin()->first == 0;
  if (free_.empty() && (spent || size() == capacity_)) {
    if (evictable_.empty()) return kNoSlot;
    evict_one();
  }
  if (free_.empty()) {
    free_.push_back(static_cast<Slot>(nodes_.size()));
    nodes_.emplace_back();
    parents_.emplace_back();
  }
  const Slot slot = free_.back();
  free_.pop_back();
  nodes_[slot] = {key, 1, key.owner == 0 ? ++clock_ : 0};
  parents_[slot] = key.parent;
  index_.emplace(key, slot);
  if (key.parent != kNoSlot) ++nodes_[key.parent].references;
  return slot;
}

void PrefixCache::hold(Slot slot) {
  if (slot == kNoSlot) return;
  Node& node = nodes_[slot];
  if (node.references++ == 0) evictable_.erase({node.last_use, slot});
  if (node.key.owner == 0) node.last_use = ++clock_;
}

void PrefixCache::release(Slot slot) {
  if (slot != kNoSlot && --nodes_[slot].references == 0) {
    evictable_.emplace(nodes_[slot].last_use, slot);
  }
}

void PrefixCache::discard(Slot slot) {
  release(slot);
  evict(slot);
}

void PrefixCache::evict(Slot slot) {
  evictable_.erase({nodes_[slot].last_use, slot});
  index_.erase(nodes_[slot].key);
  free_.push_back(slot);
  release(parents_[slot]);
}

void PrefixCache::clear() {
  while (!evictable_.empty()) evict_one();
}

}  // namespace sayso
