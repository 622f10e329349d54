#pragma once

#include <deque>

#include "backend/cuda/workspace.h"

namespace sayso::cuda {

// KV cache or delta-rule inputs, one slot per token. Each part is allocated as [slot][row][pitch].
class Slots {
 public:
  struct Part {
    Format format;
    Index rows;
    Index width;
    Index pitch = width;
    Buffer memory = {};

    [[nodiscard]] Index slot_bytes() const { return rows * pitch * size_of(format); }
    [[nodiscard]] View from(Slot slot = 0) const {
      return {memory.data() + slot * slot_bytes(), format, pitch};
    }
  };

  explicit Slots(Workspace& workspace) : workspace_(workspace) {}

  const Part& add(const Part& part) { return parts_.emplace_back(part); }
  [[nodiscard]] Index bytes_per_slot() const;
  void reserve(Index count);

  // As float32, part after part. The second returns what is left of the contents.
  void export_slot(Slot slot, std::vector<float>& contents) const;  // appends
  std::span<const float> import_slot(Slot slot, std::span<const float> contents);

 private:
  [[nodiscard]] View floats_for(const Part& part) const;

  Workspace& workspace_;
  std::deque<Part> parts_;
};

}  // namespace sayso::cuda
