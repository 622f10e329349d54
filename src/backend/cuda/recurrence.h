#pragma once

#include "backend/cuda/slots.h"
#include "backend/delta_walk.h"

namespace sayso::cuda {

// The gated delta rule of all layers, with each token's cached inputs and the state snapshots.
class RecurrenceStore {
 public:
  explicit RecurrenceStore(Workspace& workspace) : slots(workspace), workspace_(workspace) {}

  std::unique_ptr<Recurrence> add_layer(const RecurrenceSpec& spec);
  // Per token (KV slot), including its share of the snapshots' memory.
  [[nodiscard]] Index bytes_per_slot() const;
  void reserve_slots(Index count);
  void forget(Slot slot) { walk_.forget(slot); }  // when its contents are replaced

  void begin();
  void select_rows();  // whenever the set of active rows has changed
  void write_cache(const Recurrence& handle, Matrix inputs);
  void recur(const Recurrence& handle, Matrix out);

  Slots slots;

 private:
  struct Layer;
  // A replay can be far longer than a pass, and is prepared in parts that fit the scratch.
  struct Launch {
    Index first_move;
    Index first_step;
    Index moves = 0;
    Index steps = 0;
  };

  Workspace& workspace_;
  DeltaWalk walk_;
  Index snapshot_floats_ = 0;  // of all layers
  Buffer stack_;
  Buffer snapshots_;  // [snapshot][layer][head][value][key]
  Buffer moves_;
  Buffer steps_;
  std::vector<Launch> launches_;
};

}  // namespace sayso::cuda
