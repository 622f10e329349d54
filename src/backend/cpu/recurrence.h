#pragma once

#include <deque>

#include "backend/cpu/workspace.h"
#include "backend/delta_walk.h"

namespace sayso::cpu {

// The gated delta rule of all layers, with each token's cached inputs and the state snapshots.
class RecurrenceStore {
 public:
  RecurrenceStore(Workspace& workspace, const DeltaKernels& kernels)
      : workspace_(workspace), kernels_(kernels) {}

  std::unique_ptr<Recurrence> add_layer(const RecurrenceSpec& spec);
  // Per token (KV slot), including its share of the snapshots' memory.
  [[nodiscard]] Index bytes_per_slot() const {
    return record_bytes_ + record_bytes_ / DeltaWalk::kSnapshotShare;
  }
  void reserve_slots(Index count);
  void export_slot(Slot slot, std::vector<float>& contents) const;  // appends
  void import_slot(Slot slot, std::span<const float> contents);     // from their end

  void begin();
  void select_rows();  // whenever the set of active rows has changed
  void write_cache(const Recurrence& handle, const Matrix& inputs);
  void recur(const Recurrence& handle, Matrix& out);

 private:
  struct Layer {
    RecurrenceSpec spec;
    std::vector<float> filters;  // [tap][channel]
    Index inputs_at;             // in a record; see DeltaTask
    Index record_bytes;
    Index offset;        // of its record within a slot's bytes
    Index head_floats;   // of one head's state
    Index state_offset;  // of its heads' within a snapshot
  };
  struct Handle;

  [[nodiscard]] Records records(const Layer& layer) const;
  void run_head(const Layer& layer, Index head, float* scratch, Matrix& out) const;

  Workspace& workspace_;
  const DeltaKernels& kernels_;
  std::deque<Layer> layers_;
  Index record_bytes_ = 0;     // of all layers
  Index snapshot_floats_ = 0;  // likewise
  Mapping store_;              // [group of slots][layer][slot in group][record]
  Mapping snapshots_;          // [snapshot][layer][head][state]
  DeltaWalk walk_;
};

}  // namespace sayso::cpu
