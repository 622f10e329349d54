#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support.h"

// What the tests of the back end's operations share. Each runs on every target.
namespace sayso::test {

using Vector = std::vector<double>;
using Floats = std::vector<std::vector<float>>;  // by row

inline Vector row_of(const Tensor& tensor, Index row) {
  std::vector<float> values(tensor.width);
  tensor.decode_row(row, values.data());
  return {values.begin(), values.end()};
}

inline double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

inline Vector normalised(Vector x, const Norm& norm) {
  const double scale = 1 / std::sqrt(dot(x, x) / static_cast<double>(x.size()) + norm.epsilon);
  for (std::size_t i = 0; i < norm.gains.size(); ++i) x[i] *= scale * norm.gains[i];
  return x;
}

inline double relative_error(const std::vector<float>& got, const Vector& expected) {
  Vector difference(expected.size());
  std::transform(expected.begin(), expected.end(), got.begin(), difference.begin(), std::minus());
  return std::sqrt(dot(difference, difference) / dot(expected, expected));
}

// A forest in depth-first order, in which row i is token i in slot i.
struct Tree {
  void add(Slot parent) {
    const auto slot = static_cast<Slot>(parents.size());
    rows.push_back({slot, parent == kNoSlot ? 0 : rows[parent].position + 1, slot, true});
    parents.push_back(parent);
  }
  void add_branch(Slot parent, Index length) {
    for (Index i = 0; i < length; ++i) add(i == 0 ? parent : static_cast<Slot>(parents.size() - 1));
  }

  std::vector<Pass::Row> rows;
  std::vector<Slot> parents;
};

inline Tree chain_of(Index length) {
  Tree tree;
  tree.add_branch(kNoSlot, length);
  return tree;
}

// An instruction set, or a GPU.
struct Target {
  std::string name;
  // In int8 with a cache, and in float32 without. It is empty if the machine lacks the target.
  std::function<std::unique_ptr<Backend>(int threads, WeightCache* cache)> make_backend;
  double attention_error;  // in int8

  static constexpr Index kMostRows = 320;
};

inline std::ostream& operator<<(std::ostream& out, const Target& target) {
  return out << target.name;
}

class Operations : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override {
    if (!GetParam().make_backend) GTEST_SKIP() << "this machine has no " << GetParam();
  }

  std::unique_ptr<Backend> make_backend(bool int8, int threads = 2) {
    return GetParam().make_backend(threads, int8 ? &cache_ : nullptr);
  }

  // Runs `operate(in, out)` on the tree, whose token i is row i of the input, in passes of `step`
  // rows. Returns `out` by way of an identity head.
  template <class Operate>
  Floats map_rows(Backend& backend, const Tree& tree, const Tensor& input, Index outputs,
                  Index step, const Operate& operate) {
    const auto table = backend.make_table(input);
    const auto identity = backend.make_table(tensors.identity(outputs));
    const auto in = backend.make_rows(input.width);
    const auto out = backend.make_rows(outputs);
    std::vector<Token> columns(outputs);
    std::iota(columns.begin(), columns.end(), 0);
    Floats result(input.rows, std::vector<float>(outputs));
    for (Index first = 0; first < input.rows; first += step) {
      Pass pass{{}, {}, tree.parents};
      for (Index row = first; row < std::min(first + step, input.rows); ++row) {
        pass.rows.push_back(tree.rows[row]);
        pass.reads.push_back({row - first, columns, result[row]});
      }
      backend.begin(pass);
      backend.embed(*table, {}, *in);
      operate(*in, *out);
      backend.keep_read_rows(*out);
      backend.read_logits({}, *identity, 0, *out);
    }
    return result;
  }

  // linear(input) for each row of the input. With `base`, added to that.
  Floats project(bool int8, const LinearSpec& spec, const Tensor& input, Index outputs, Index step,
                 int threads = 2, const Tensor* base = nullptr) {
    const auto backend = make_backend(int8, threads);
    const auto linear = backend->make_linear(spec);
    const auto base_table = backend->make_table(base != nullptr ? *base : input);
    return map_rows(*backend, chain_of(input.rows), input, outputs, step,
                    [&](const Rows& in, Rows& out) {
                      if (base == nullptr) return backend->project(*linear, in, out);
                      backend->embed(*base_table, {}, out);
                      backend->project_onto(*linear, in, out);
                    });
  }

  Floats attend(bool int8, const AttentionSpec& spec, const Tree& tree, const Tensor& queries,
                const Tensor& keys_values, Index step, int threads = 2) {
    const auto backend = make_backend(int8, threads);
    const auto layer = backend->make_attention(spec);
    const auto key_table = backend->make_table(keys_values);
    const auto key_rows = backend->make_rows(keys_values.width);
    backend->reserve_slots(std::ssize(tree.rows));
    return map_rows(*backend, tree, queries, queries.width, step, [&](const Rows& in, Rows& out) {
      backend->embed(*key_table, {}, *key_rows);
      backend->write_cache(*layer, *key_rows);
      backend->attend(*layer, in, out);
    });
  }

  RandomTensors tensors{1};

 private:
  WeightCache cache_;
};

// Rounding normal values to 255 levels costs about 0.8% on each side, so 1.2% in a product.
inline constexpr double kInt8Error = 0.02;
inline constexpr double kF32Error = 1e-5;

}  // namespace sayso::test
