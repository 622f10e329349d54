#pragma once

#include <deque>

#include "backend/cpu/workspace.h"
#include "backend/key_pages.h"

namespace sayso::cpu {

// The KV cache, with one slot per token, and every layer's attention over it.
class AttentionStore {
 public:
  AttentionStore(Workspace& workspace, const AttentionKernels& kernels);

  std::unique_ptr<Attention> add_layer(const AttentionSpec& spec);
  [[nodiscard]] Index bytes_per_slot() const { return bytes_per_slot_; }
  void reserve_slots(Index count);
  [[nodiscard]] std::vector<float> export_slot(Slot slot) const;
  void import_slot(Slot slot, std::span<const float> contents);

  // Call this whenever the set of active rows has changed.
  void select_rows();
  void write_cache(const Attention& handle, const Matrix& keys_values);
  void write_cache(const Attention& handle, const Matrix& keys, const Matrix& values,
                   Index values_at = 0);
  void attend(const Attention& handle, const Matrix& queries, Matrix& out);

 private:
  struct Rotation {
    std::vector<float> frequencies;
    std::vector<Index> axes;
    std::vector<float> angles;  // [row][cosines, sines]
  };
  struct Layer {
    AttentionSpec spec;
    const Rotation* rotation;
    Index record_bytes;
    Index offset;  // of its first KV record within a slot's bytes
  };
  struct Handle;

  static const Layer& layer_of(const Attention& handle);
  [[nodiscard]] Records records(const Layer& layer, Index head) const;

  const Workspace& workspace_;
  const AttentionKernels& kernels_;
  std::deque<Rotation> rotations_;  // RoPE tables, shared by layers with the same frequencies
  std::deque<Layer> layers_;
  Index bytes_per_slot_ = 0;
  Mapping store_;  // [group of slots][layer][head][slot in group][record]

  std::vector<std::int32_t> origins_;          // by row: where its sliding window is anchored
  std::vector<std::int32_t> horizons_;         // by row: the last position that it attends to
  std::vector<std::int32_t> causal_horizons_;  // likewise, in a layer that is always causal
  KeyPages pages_;
};

}  // namespace sayso::cpu
