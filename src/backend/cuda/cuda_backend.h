#pragma once

#include "backend/backend.h"
#include "backend/weight_cache.h"

namespace sayso::cuda {

struct Options {
  int threads;  // of the host, for packing
  Index max_rows;
  Index budget = 0;  // bytes of the GPU's memory for the whole process; 0 for all that is free
  bool streams_all = false;  // keeps even the weights that fit on the host, to check that path
};

// With a cache for packed weights, matmuls are int8 and attention is fp16. Without one, all is
// float32. Throws if there is no GPU to use.
std::unique_ptr<Backend> make_backend(const Options& options, WeightCache* cache);

}  // namespace sayso::cuda
