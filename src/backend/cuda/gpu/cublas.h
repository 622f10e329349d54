#pragma once

#include <cublasLt.h>

#include <array>
#include <map>

#include "backend/cuda/gpu.h"

namespace sayso::cuda {

// Int8 GEMMs. Their sums are exact, so it does not matter which algorithm a shape gets.
class Cublas {
 public:
  static constexpr Index kWorkspaceBytes = 32 << 20;  // what NVIDIA advises for Hopper

  explicit Cublas(std::shared_ptr<std::byte> workspace);

  void multiply(const Int8Product& product, cudaStream_t stream);

 private:
  using Layout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;
  struct Plan {
    Layout weights;
    Layout rows;
    Layout sums;
    cublasLtMatmulAlgo_t algorithm = {};
  };

  [[nodiscard]] Plan plan(const Int8Product& product) const;

  std::shared_ptr<std::byte> workspace_;
  std::shared_ptr<cublasLtContext> handle_;
  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation_;
  std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> preference_;
  std::map<std::array<Index, 3>, Plan> plans_;  // by shape
};

}  // namespace sayso::cuda
