#pragma once

#include "backend/cuda/workspace.h"

namespace sayso::cuda {

// In int8, weights are Hadamard-rotated and quantised once, cached, and multiplied by cuBLASLt. In
// float32 they stay as in the checkpoint. Fused projections' outputs follow one another.
class GpuLinear final : public Linear {
 public:
  GpuLinear(LinearSpec spec, Workspace& workspace);

  // out = linear(in), or out += linear(in).
  void apply(Matrix in, Matrix out, bool add) const;

 private:
  // The packed weights are [output][input] bytes, then each output's scale and each input's factor.
  [[nodiscard]] Index scales_at() const { return outputs_ * width_; }
  [[nodiscard]] Index factors_at() const { return scales_at() + outputs_ * Index{sizeof(float)}; }
  void decode(Index output, float* out) const;  // width_ values
  void pack(std::byte* out) const;

  [[nodiscard]] Int8Product scratch_product(Index rows) const;
  void multiply_int8(Matrix in, Finish& finish) const;
  void multiply_f32(Matrix in) const;

  LinearSpec spec_;
  Workspace& workspace_;
  Residence::Block& block_;
  Index width_;  // padded, like the next
  Index outputs_ = 0;
  const float* bias_ = nullptr;
  struct StoredPart {
    Stored weights;
    const std::int32_t* order;
    Index outputs;
  };
  std::vector<StoredPart> stored_;  // in float32
};

}  // namespace sayso::cuda
