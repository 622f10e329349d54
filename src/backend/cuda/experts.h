#pragma once

#include "backend/cuda/workspace.h"

namespace sayso::cuda {

// A mixture of experts whose weights stay in their stored type. A pass dequantises each chosen
// expert to fp16, a tile at a time, for all of the tokens routed to it.
class GpuExperts final : public Experts {
 public:
  GpuExperts(const ExpertsSpec& spec, Workspace& workspace);

  void apply(Matrix in, Matrix out) const;

 private:
  struct Lists {
    Uses uses;
    float* shares;  // routing weights, by (token, expert) assignment
    float* scales;  // by row of a matmul's input
  };

  [[nodiscard]] Lists scratch_lists() const;
  [[nodiscard]] const std::byte* fetch() const;
  // `weights` has one part for each `outputs` of the output's width.
  void multiply(const Lists& lists, Matrix in, Index uses_per_input, const Stored* weights,
                Index outputs, Matrix out) const;

  Workspace& workspace_;
  Residence::Block& block_;
  Norm router_norm_;
  Norm norm_;
  Stored router_;
  Index experts_;
  Index chosen_;
  Index hidden_;
  const float* scales_;
  const Stored* weights_;  // on the GPU, as [gate, up, down][expert]
};

}  // namespace sayso::cuda
