// Experts and the delta rule against naive twins in double precision.
#include "operations.h"

namespace sayso::test {
namespace {

Vector product(const Tensor& weights, const Vector& x) {
  Vector out;
  for (Index row = 0; row < weights.rows; ++row) out.push_back(dot(row_of(weights, row), x));
  return out;
}

Vector naive_experts(const ExpertsSpec& spec, const Vector& x) {
  Vector logits = product(spec.router, normalised(x, spec.router_norm));
  Vector out(x.size());
  double total = 0;
  for (Index rank = 0; rank < spec.chosen; ++rank) {
    const Index best = std::max_element(logits.begin(), logits.end()) - logits.begin();
    const double share = std::exp(std::exchange(logits[best], -INFINITY));
    total += share;
    Vector hidden = product(spec.experts[best].up, normalised(x, spec.norm));
    const Vector gates = product(spec.experts[best].gate, normalised(x, spec.norm));
    for (std::size_t i = 0; i < hidden.size(); ++i) {
      hidden[i] *= gates[i] / 2 *
                   (1 + std::tanh(0.7978845608 * (gates[i] + 0.044715 * std::pow(gates[i], 3))));
    }
    const Vector added = product(spec.experts[best].down, hidden);
    for (std::size_t i = 0; i < out.size(); ++i) out[i] += share * spec.scales[best] * added[i];
  }
  for (double& value : out) value /= total;
  return out;
}

TEST_P(Operations, ExpertsInTheirBlocks) {
  constexpr Index kWidth = 256;
  RandomBlocks blocks;
  const Norm router_norm{tensors.values(kWidth), 1e-6F};
  ExpertsSpec spec{router_norm,
                   tensors.matrix(3, kWidth, 0.05F),
                   2,
                   tensors.values(3, 1, 0.2F),
                   {tensors.values(kWidth), 1e-6F}};
  for (const char* down : {"Q5_0", "Q8_0", "Q5_1"}) {
    spec.experts.push_back({blocks.make("Q4_K", 96, kWidth), blocks.make("Q6_K", 96, kWidth),
                            blocks.make(down, kWidth, 96)});
  }
  const Tensor input = tensors.matrix(11, kWidth);
  const auto mix = [&](bool int8, Index step, int threads) {
    const auto backend = make_backend(int8, threads);
    const auto experts = backend->make_experts(spec);
    return map_rows(*backend, chain_of(input.rows), input, kWidth, step,
                    [&](const Rows& in, Rows& out) { backend->mix_experts(*experts, in, out); });
  };
  const Floats exact = mix(false, input.rows, 2);
  const Floats fast = mix(true, input.rows, 2);
  for (Index row = 0; row < input.rows; ++row) {
    const Vector expected = naive_experts(spec, row_of(input, row));
    EXPECT_LT(relative_error(exact[row], expected), kF32Error);
    EXPECT_LT(relative_error(fast[row], expected), 2e-3);
  }
  EXPECT_EQ(mix(true, 3, 1), fast);
}

// One head's queries, keys or values at the last row of a path.
Vector convolved(const RecurrenceSpec& spec, const Tensor& inputs, std::span<const Slot> path,
                 Index first, Index count) {
  Vector out(count);
  for (Index back = 0; back < std::min(spec.filters.width, std::ssize(path)); ++back) {
    const Vector row = row_of(inputs, path.end()[-1 - back]);
    for (Index i = 0; i < count; ++i)
      out[i] += row[first + i] * row_of(spec.filters, first + i).end()[-1 - back];
  }
  for (double& value : out) value /= 1 + std::exp(-value);
  return out;
}

Vector at_length(double length, Vector x) {
  const double scale = length / std::sqrt(dot(x, x) + 1e-6);
  for (double& value : x) value *= scale;
  return x;
}

// There is one head of keys.
Vector naive_delta_rule(const RecurrenceSpec& spec, const Tensor& inputs,
                        std::span<const Slot> path) {
  const Vector query =
      at_length(1 / std::sqrt(spec.key_dim), convolved(spec, inputs, path, 0, spec.key_dim));
  Vector out;
  for (Index head = 0; head < spec.value_heads; ++head) {
    std::vector<Vector> state(spec.value_dim, Vector(spec.key_dim));
    for (std::size_t length = 1; length <= path.size(); ++length) {
      const Vector key =
          at_length(1, convolved(spec, inputs, path.first(length), spec.key_dim, spec.key_dim));
      const Vector value = convolved(spec, inputs, path.first(length),
                                     2 * spec.key_dim + head * spec.value_dim, spec.value_dim);
      const Vector row = row_of(inputs, path[length - 1]);
      const double strength = 1 / (1 + std::exp(-row[spec.channels() + head]));
      const double decay = std::pow(
          1 + std::exp(row[spec.channels() + spec.value_heads + head] + spec.decay_biases[head]),
          spec.decay_rates[head]);
      for (Index v = 0; v < spec.value_dim; ++v) {
        const double change = strength * (value[v] - decay * dot(state[v], key));
        for (Index k = 0; k < spec.key_dim; ++k)
          state[v][k] = decay * state[v][k] + change * key[k];
      }
    }
    Vector recalled;
    for (const Vector& cells : state) recalled.push_back(dot(cells, query));
    std::ranges::copy(normalised(recalled, spec.out_norm), std::back_inserter(out));
  }
  return out;
}

TEST_P(Operations, DeltaRuleOverATree) {
  RecurrenceSpec spec{1, 1, 2, 24, 40};
  spec.filters = tensors.matrix(spec.channels(), 4, 0.5F);
  spec.decay_rates = {-0.02F, -0.5F};
  spec.decay_biases = tensors.values(2);
  spec.out_norm = {tensors.values(spec.value_dim), 1e-6F};
  Tree tree = chain_of(70);
  for (const Slot parent : {68, 33, 1, kNoSlot}) tree.add_branch(parent, 3);
  const Tensor inputs = tensors.matrix(std::ssize(tree.rows), spec.channels() + 4);
  const auto recur = [&](bool int8, Index step, int threads) {
    const auto backend = make_backend(int8, threads);
    const auto layer = backend->make_recurrence(spec);
    backend->reserve_slots(1000);
    return map_rows(*backend, tree, inputs, 2 * spec.value_dim, step,
                    [&](const Rows& in, Rows& out) {
                      backend->write_cache(*layer, in);
                      backend->recur(*layer, out);
                    });
  };
  const Floats exact = recur(false, inputs.rows, 2);
  const Floats fast = recur(true, inputs.rows, 2);
  for (const Slot row : {0, 69, 72, 75, 78, 81}) {
    std::vector<Slot> path;
    for (Slot slot = row; slot != kNoSlot; slot = tree.parents[slot])
      path.insert(path.begin(), slot);
    const Vector expected = naive_delta_rule(spec, inputs, path);
    EXPECT_LT(relative_error(exact[row], expected), kF32Error) << row;
    EXPECT_LT(relative_error(fast[row], expected), 1e-2) << row;  // its inputs have 8 bits
  }
  for (const Index step : {1, 67}) EXPECT_EQ(recur(true, step, 1), fast);
}

}  // namespace
}  // namespace sayso::test
