#pragma once

#include <unordered_map>
#include <vector>

#include "backend/pass.h"
#include "backend/paths.h"

namespace sayso {

// The order in which a recurrent (gated delta rule) layer goes through a pass's token trees.
//
// A state cannot be rewound, and is far too large to keep for every token. But each KV slot keeps
// its token's inputs, so the state at any token can be replayed from an ancestor's, at a few
// percent of what those tokens cost. Snapshots only shorten such replays, and change no bit.
class DeltaWalk {
 public:
  // Snapshots get 1 / kSnapshotShare as much memory as the cached inputs.
  static constexpr Index kSnapshotShare = 8;

  void add_layer(Index depth) { depths_.push_back(depth); }
  // Returns how many snapshots go with `input_bytes` of cached inputs.
  Index reserve_snapshots(Index input_bytes, Index snapshot_bytes);
  void forget(Slot slot);

  void build(const Pass& pass);
  // Sets the active rows, as indices into the pass. DeltaStep::row then indexes this list.
  void select_rows(std::span<const Index> rows);
  // Call this once a recurrent layer has run moves().
  void finish_layer();

  [[nodiscard]] std::span<const DeltaMove> moves() const { return moves_; }
  [[nodiscard]] std::span<const DeltaStep> steps() const { return steps_; }

 private:
  static constexpr Index kNone = -1;
  struct Node {
    Slot slot;
    Index parent;
    Index row = kNone;
    Index snapshot = kNone;  // for a root: where its state is. A root with none is the empty state
    Index first_child = kNone;
    Index next_sibling = kNone;
    Index size = 1;
  };
  struct Snapshot {
    Slot slot = kNoSlot;
    Index layers = 0;  // for which it holds a state
    Index last_use = 0;
  };

  Index node_after(const Pass& pass, Slot slot, Index layers);
  Index add_node(Slot slot, Index parent);
  void walk(const Pass& pass, Index node, Index level, Index unsaved);
  void step(const Pass& pass, const Node& node);
  bool take_snapshot(Slot slot);

  std::vector<Index> depths_;  // of the recurrent layers
  std::vector<Snapshot> snapshots_;
  Index clock_ = 0;
  std::vector<Index> taken_;  // snapshots, in this pass

  std::vector<Node> nodes_;
  std::unordered_map<Slot, Index> node_of_;
  std::vector<Slot> chain_;
  std::vector<DeltaMove> moves_;
  std::vector<DeltaStep> steps_;
  std::vector<Index> step_of_;  // by row of the pass
};

}  // namespace sayso
