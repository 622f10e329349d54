#pragma once

#include <algorithm>

#include "backend/backend.h"
#include "backend/cpu/isa.h"
#include "backend/rows_in_play.h"
#include "base/memory.h"
#include "base/parallel.h"

namespace sayso::cpu {

// Rows of floats. Past `width` they are zero up to a multiple of kWidthStep.
struct Matrix final : Rows {
  Matrix(Index capacity, Index columns)
      : width(columns),
        stride(round_up(columns, kWidthStep) +
               16),  // not a power of two, so rows spread over the cache
        memory(Mapping::zeroed(capacity * stride * Index{sizeof(float)})) {}

  [[nodiscard]] float* row(Index index) const { return memory.data<float>() + index * stride; }

  Index width;
  Index stride;
  Mapping memory;
};

// Memory that operations use while they run. It grows during loading and never in a pass.
class Scratch {
 public:
  explicit Scratch(Index parts = 1) : parts_(parts) {}

  void reserve(Index floats) {
    if (floats <= part_floats_) return;
    part_floats_ = round_up(floats, 1024);  // whole pages, so that threads share no cache line
    memory_ = Mapping::zeroed(parts_ * part_floats_ * Index{sizeof(float)});
  }

  template <class T = float>
  [[nodiscard]] T* part(Index index = 0) const {
    return reinterpret_cast<T*>(memory_.data<float>() + index * part_floats_);
  }

 private:
  Index parts_;
  Index part_floats_ = 0;
  Mapping memory_;
};

// What all operations of one back end share.
struct Workspace : RowsInPlay {
  Isa isa;
  int threads;
  Index max_rows;
  Scratch shared{1};
  Scratch per_thread{threads};

  [[nodiscard]] const Kernels& kernels() const { return *isa.kernels; }

  // out = norm(x), with zeros up to a multiple of kWidthStep.
  void normalise(const Norm& norm, const float* x, Index width, float* out) const {
    if (norm.gains.empty()) {
      std::copy_n(x, width, out);
    } else {
      const float scale = kernels().inverse_rms(x, width, norm.epsilon);
      for (Index i = 0; i < width; ++i) out[i] = x[i] * scale * norm.gains[i];
    }
    std::fill(out + width, out + round_up(width, kWidthStep), 0.0F);
  }
};

// Runs `work(row, scratch)` for each active row.
template <class Work>
void for_each_row(const Workspace& workspace, const Work& work) {
  for_each_item(workspace.threads, workspace.row_count(),
                [&](Index row, int thread) { work(row, workspace.per_thread.part(thread)); });
}

inline void add_scaled(const float* added, float scale, Index count, float* sum) {
  for (Index i = 0; i < count; ++i) sum[i] += scale * added[i];
}

// Decodes a tensor's row, with zeros up to a multiple of kWidthStep.
inline void decode_padded(const Kernels& kernels, const Tensor& tensor, Index row, float* out) {
  if (const BlockDecoder* decoder = kernels.find_decoder(tensor.type->gguf_id)) {
    decoder->to_floats(tensor.read_rows(row, 1), tensor.width, out);
  } else {
    tensor.decode_row(row, out);
  }
  std::fill(out + tensor.width, out + round_up(tensor.width, kWidthStep), 0.0F);
}

}  // namespace sayso::cpu
