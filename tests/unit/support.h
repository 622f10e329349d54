#pragma once

#include <deque>
#include <random>

#include "backend/cpu/cpu_backend.h"

namespace sayso::test {

// Seeded random float32 tensors, which live as long as this does.
class RandomTensors {
 public:
  explicit RandomTensors(unsigned seed) : random_(seed) {}

  std::vector<float> values(Index count, float mean = 0, float spread = 1) {
    std::normal_distribution<float> normal(mean, spread);
    std::vector<float> result(count);
    for (float& value : result) value = normal(random_);
    return result;
  }

  Tensor keep(std::vector<float> contents, Index width) {
    const std::vector<float>& kept = storage_.emplace_back(std::move(contents));
    return {"tensor " + std::to_string(storage_.size()), find_weight_type("F32"),
            std::ssize(kept) / width, width, std::as_bytes(std::span(kept))};
  }

  Tensor matrix(Index rows, Index width, float spread = 1) {
    return keep(values(rows * width, 0, spread), width);
  }

  Tensor identity(Index width) {
    std::vector<float> contents(width * width);
    for (Index i = 0; i < width; ++i) contents[i * width + i] = 1;
    return keep(std::move(contents), width);
  }

  Index below(Index end) { return static_cast<Index>(random_() % end); }

 private:
  std::mt19937 random_;
  std::deque<std::vector<float>> storage_;
};

}  // namespace sayso::test
