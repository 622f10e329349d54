#pragma once

#include "backend/cuda/slots.h"
#include "backend/key_pages.h"

namespace sayso::cuda {

// The KV cache, in fp16 or at full precision in float32, and every layer's attention over it.
class AttentionStore {
 public:
  explicit AttentionStore(Workspace& workspace) : slots(workspace), workspace_(workspace) {}

  std::unique_ptr<Attention> add_layer(const AttentionSpec& spec);

  // Call this whenever the set of active rows has changed.
  void select_rows();
  void write_cache(const Attention& handle, Matrix keys_values);
  void write_cache(const Attention& handle, Matrix keys, Matrix values);
  void attend(const Attention& handle, Matrix queries, Matrix out);
  void attend_bidirectional(Index heads, Matrix in, Matrix out);

  Slots slots;

 private:
  struct Layer;
  // The KV pages that each tile of queries attends to, on the GPU. Layers of one kind share them.
  struct Reach {
    Buffer pages;
    Buffer lists;
    bool current = false;
  };

  [[nodiscard]] std::vector<KeyPage> pages_of_runs() const;
  const Reach& reach_of(const Layer& layer);
  void store(const Layer& layer, Matrix keys, Matrix values, View records) const;
  void attend(const Layer& layer, Matrix queries, View records, Matrix out);

  Workspace& workspace_;
  KeyPages pages_;
  bool pages_current_ = false;
  std::map<std::tuple<Index, Index, bool>, Reach> reaches_;  // by GQA group, window, cacheless
};

}  // namespace sayso::cuda
