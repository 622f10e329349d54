#include "backend/delta_walk.h"

#include <algorithm>
#include <utility>

namespace sayso {
namespace {
using Move = DeltaMove;

// Writing a snapshot takes about as long as replaying this many tokens.
constexpr Index kWorthSaving = 32;
constexpr std::size_t kMostSnapshotsInPass = 4;

}  // namespace

Index DeltaWalk::reserve_snapshots(Index input_bytes, Index snapshot_bytes) {
  constexpr Index kMost = 64;
  snapshots_.assign(std::min(kMost, input_bytes / kSnapshotShare / snapshot_bytes), {});
  return std::ssize(snapshots_);
}

void DeltaWalk::forget(Slot slot) {
  for (Snapshot& snapshot : snapshots_) {
    if (snapshot.slot == slot) snapshot = {};
  }
}

Index DeltaWalk::add_node(Slot slot, Index parent) {
  const Index node = std::ssize(nodes_);
  nodes_.push_back({slot, parent});
  if (parent != kNone) nodes_[node].next_sibling = std::exchange(nodes_[parent].first_child, node);
  node_of_.emplace(slot, node);
  return node;
}

// The node with the state after this KV slot's token. Adds the ancestors that must be replayed.
Index DeltaWalk::node_after(const Pass& pass, Slot slot, Index layers) {
  chain_.clear();
  for (; !node_of_.contains(slot); slot = pass.parents[slot]) {
    const auto snapshot = std::ranges::find(snapshots_, slot, &Snapshot::slot);
    const bool saved =
        slot != kNoSlot && snapshot != snapshots_.end() && snapshot->layers >= layers;
    if (slot == kNoSlot || saved) {
      const Index root = add_node(slot, kNone);
      if (saved) {
        nodes_[root].snapshot = snapshot - snapshots_.begin();
        snapshot->last_use = clock_;
      }
      break;
    }
    chain_.push_back(slot);
  }
  Index node = node_of_.at(slot);
  for (; !chain_.empty(); chain_.pop_back()) node = add_node(chain_.back(), node);
  return node;
}

void DeltaWalk::build(const Pass& pass) {
  Index deepest = 0;
  for (const Pass::Row& row : pass.rows) deepest = std::max<Index>(deepest, row.layers);
  const Index layers =
      std::ranges::count_if(depths_, [&](Index depth) { return depth <= deepest; });
  ++clock_;
  nodes_.clear();
  node_of_.clear();
  moves_.clear();
  steps_.clear();
  taken_.clear();
  step_of_.resize(pass.rows.size());
  for (const Pass::Row& row : pass.rows) {
    if (row.fresh) forget(row.slot);
  }
  for (Index row = 0; row < std::ssize(pass.rows); ++row) {
    const Slot slot = pass.rows[row].slot;
    const auto known = node_of_.find(slot);
    const bool replayed = known != node_of_.end() && nodes_[known->second].row == kNone &&
                          nodes_[known->second].parent != kNone;
    const Index node =
        replayed ? known->second : add_node(slot, node_after(pass, pass.parents[slot], layers));
    nodes_[node].row = row;
  }
  for (Index node = std::ssize(nodes_) - 1; node >= 0; --node) {
    if (nodes_[node].parent != kNone) nodes_[nodes_[node].parent].size += nodes_[node].size;
  }
  for (Index root = 0; root < std::ssize(nodes_); ++root) {
    if (nodes_[root].parent != kNone) continue;
    const Index snapshot = nodes_[root].snapshot;
    moves_.push_back(snapshot == kNone ? Move{Move::clear}
                                       : Move{Move::load, Move::kStackDepth + snapshot});
    walk(pass, root, 0, 0);
  }
}

// Continues from the state after `node`, depth first, with the largest subtree last.
void DeltaWalk::walk(const Pass& pass, Index node, Index level, Index unsaved) {
  while (true) {
    const Node& here = nodes_[node];
    Index heaviest = here.first_child;
    for (Index child = heaviest; child != kNone; child = nodes_[child].next_sibling) {
      if (nodes_[child].size > nodes_[heaviest].size) heaviest = child;
    }
    // Later passes are likely to start where this one branches, starts or ends.
    const bool branches = heaviest != kNone && nodes_[here.first_child].next_sibling != kNone;
    const bool landmark =
        branches || heaviest == kNone || (here.row == kNone && nodes_[heaviest].row != kNone);
    if (landmark && unsaved >= (heaviest == kNone ? 2 : 1) * kWorthSaving &&
        take_snapshot(here.slot))
      unsaved = 0;
    if (heaviest == kNone) return;

    if (branches) moves_.push_back({Move::save, level});
    for (Index child = here.first_child; child != kNone; child = nodes_[child].next_sibling) {
      if (child == heaviest) continue;
      step(pass, nodes_[child]);
      walk(pass, child, level + 1, unsaved + 1);
      moves_.push_back({Move::load, level});
    }
    step(pass, nodes_[node = heaviest]);
    ++unsaved;
  }
}

void DeltaWalk::step(const Pass& pass, const Node& node) {
  if (moves_.back().kind != Move::advance) moves_.push_back({Move::advance, std::ssize(steps_)});
  ++moves_.back().count;
  if (node.row != kNone) step_of_[node.row] = std::ssize(steps_);
  DeltaStep& step = steps_.emplace_back(DeltaStep{{0, 0, 0, node.slot}, -1});
  for (int tap = 2; tap >= 0; --tap) {
    step.slots[tap] = step.slots[tap + 1] == kNoSlot ? kNoSlot : pass.parents[step.slots[tap + 1]];
  }
}

// Evicts the least recently used snapshot, unless this pass uses that one too.
bool DeltaWalk::take_snapshot(Slot slot) {
  auto place = std::ranges::find(snapshots_, slot, &Snapshot::slot);
  if (place == snapshots_.end())
    place = std::ranges::min_element(snapshots_, {}, &Snapshot::last_use);
  if (place == snapshots_.end() || place->last_use == clock_ ||
      taken_.size() == kMostSnapshotsInPass)
    return false;
  *place = {slot, 0, clock_};
  taken_.push_back(place - snapshots_.begin());
  moves_.push_back({Move::save, Move::kStackDepth + taken_.back()});
  return true;
}

void DeltaWalk::select_rows(std::span<const Index> rows) {
  for (DeltaStep& step : steps_) step.row = -1;
  for (Index place = 0; place < std::ssize(rows); ++place) {
    steps_[step_of_[rows[place]]].row = static_cast<std::int32_t>(place);
  }
}

void DeltaWalk::finish_layer() {
  for (const Index snapshot : taken_) ++snapshots_[snapshot].layers;
}

}  // namespace sayso
