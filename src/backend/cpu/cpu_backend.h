#pragma once

#include "backend/backend.h"
#include "backend/cpu/isa.h"
#include "backend/weight_cache.h"

namespace sayso::cpu {

struct Options {
  Isa isa;
  int threads;
  Index max_rows;  // tokens in one forward pass
};

// Int8 matmuls and int16 attention. The cache must outlive the back end; the checkpoint need not.
std::unique_ptr<Backend> make_int8_backend(const Options& options, WeightCache& cache);

// Float32 throughout. The checkpoint must outlive the back end.
std::unique_ptr<Backend> make_f32_backend(const Options& options);

// Peak int8 operations per second, with operands in registers. Takes about 0.2 s to measure.
double measure_peak(const Isa& isa, int threads);

}  // namespace sayso::cpu
