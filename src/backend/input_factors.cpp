#include "backend/input_factors.h"

#include <numeric>
#include <random>

namespace sayso {

// Quantisation error grows with the L2 norms of the whole activation row and weight column. Outlier
// activations have tiny weights, so a factor that grows with its channel's weight norm shrinks the
// row by more than it grows the columns. The power 0.7 drifted least on SmolLM2's 360M and 1.7B
// together. The sign is random, or the Hadamard rotation would pile a constant row up in one
// channel; the standard fixes this generator's output.
void choose_input_factors(const LinearSpec& spec, Index columns,
                          const std::function<void(Index, float*)>& decode,
                          std::span<float> factors) {
  constexpr Index kSampledColumns = 512;
  const Index width = std::ssize(factors);
  std::vector<float> column(width);
  std::vector<double> squares(width);
  for (Index c = 0; c < columns; c += ceil_div(columns, kSampledColumns)) {
    decode(c, column.data());
    for (Index i = 0; i < width; ++i) squares[i] += static_cast<double>(column[i]) * column[i];
  }
  for (Index i = 0; i < width; ++i) {
    squares[i] *= static_cast<double>(spec.folded_gain(i)) * spec.folded_gain(i);
  }
  const double mean =
      std::accumulate(squares.begin(), squares.end(), 1e-60) / static_cast<double>(width);
  std::mt19937 random(0x5A150);
  for (Index i = 0; i < width; ++i) {
    const auto size = static_cast<float>(std::pow(squares[i] / mean + 1e-4, 0.7 / 2));
    factors[i] = (random() & 1) != 0 ? size : -size;
  }
}

}  // namespace sayso
