#pragma once

#include "backend/cpu/workspace.h"
#include "backend/weight_cache.h"

namespace sayso::cpu {

// A mixture of experts whose weights stay block-quantised in the mapped file. A pass dequantises
// each chosen expert once, four weight rows at a time, for all of the tokens routed to it.
class CpuExperts final : public Experts {
 public:
  // With a cache, which keeps each weight row's scale, matmuls are int16. Without, float32.
  CpuExperts(ExpertsSpec spec, Workspace& workspace, WeightCache* cache);

  void apply(const Matrix& in, Matrix& out) const;

 private:
  // The input rows of one matmul: as floats, and at the default precision as int16 too.
  struct Operands {
    static constexpr Index kMost = 48;  // at once, so that they stay in the second-level cache

    Index count = 0;
    const float* floats[kMost] = {};
    const std::int16_t* words[kMost] = {};
    float scales[kMost] = {};
  };
  struct Choice {
    Index expert;
    float share;
  };

  void route(const float* row, float* scratch, Choice* choices) const;
  float to_words(const float* x, Index width, std::int16_t* out) const;
  void multiply(const Operands& rows, const Tensor& weights, const float* scales, float* scratch,
                float* out, Index out_stride) const;
  void run_expert(Index expert, std::span<const Index> uses, float* scratch) const;
  void find_scales(float* out) const;

  ExpertsSpec spec_;
  const Workspace& workspace_;
  Index width_;  // padded, like the next
  Index hidden_;
  std::vector<float> router_;      // [expert, width]
  const float* scales_ = nullptr;  // [expert][gate's rows, up's, down's], each padded

  // A "use" is one (token, expert) assignment, numbered row * top_k + its rank in the top k.
  mutable std::vector<Choice> choices_;  // by use
  mutable std::vector<Index> uses_;      // sorted by expert
  mutable std::vector<float> row_scales_;
};

}  // namespace sayso::cpu
