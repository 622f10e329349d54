#include "backend/cuda/self_check.h"

#include <deque>
#include <format>
#include <functional>
#include <map>
#include <random>

namespace sayso::cuda {
namespace {

constexpr Index kRows = 75;  // more than a tile, and than a page of keys
constexpr Index kWidth = 256;
constexpr Index kVocabulary = 100;

using Results = std::map<std::string, std::vector<float>>;  // by operation

class Numbers {
 public:
  explicit Numbers(unsigned seed) : random_(seed) {}

  std::vector<float> values(Index count, float spread = 1, float mean = 0) {
    std::uniform_real_distribution<float> uniform(mean - spread, mean + spread);
    std::vector<float> made(count);
    for (float& value : made) value = uniform(random_);
    return made;
  }
  Norm norm(Index width) { return {values(width, 0.5F, 1), 1e-5F}; }

  Tensor matrix(Index rows, Index width, float spread = 0.1F) {
    const std::vector<float> made = values(rows * width, spread);
    const Bytes bytes = std::as_bytes(std::span(made));
    return keep("F32", rows, width, {bytes.begin(), bytes.end()});
  }

  // Random weights. Clearing one exponent bit of every odd byte keeps all fp32 and fp16 finite.
  Tensor blocks(std::string_view type, Index rows, Index width) {
    std::vector<std::byte> bytes(rows * width * sizeof(float));
    for (std::size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = static_cast<std::byte>(random_() & (i % 2 == 0 ? 0xFF : 0xBF));
    return keep(type, rows, width, std::move(bytes));
  }

 private:
  Tensor keep(std::string_view type, Index rows, Index width, std::vector<std::byte> bytes) {
    const std::uint64_t shape[] = {static_cast<std::uint64_t>(rows),
                                   static_cast<std::uint64_t>(width)};
    const Bytes kept = kept_.emplace_back(std::move(bytes));
    return view_tensor(std::to_string(kept_.size()), *find_weight_type(type), shape, kept);
  }

  std::mt19937 random_;
  std::deque<std::vector<std::byte>> kept_;
};

// Each operation gets inputs of its own from the host, so that an error shows where it arises.
class Exercise {
 public:
  Exercise(Backend& backend, unsigned seed) : backend_(backend), numbers_(seed) {
    add_tables();
    add_linears();
    add_row_operations();
    add_attention();
    add_recurrence();
    add_experts();
    add_sequence_operations();
    backend.reserve_slots(kRows);
  }

  Results run(Index rows_in_pass) {
    Results results;
    std::vector<Slot> parents;
    std::vector<Pass::Row> tree;
    for (Slot slot = 0; slot < kRows; ++slot) {
      const Slot parent = parents.emplace_back(slot == 70 ? 40 : slot - 1);
      tree.push_back({slot, slot == 0 ? 0 : tree[parent].position + 1, slot, true});
      tree.back().shifts = {0, -slot / 2, slot % 3};
      tree.back().on_canvas = slot % 8 > 5;
      if (tree.back().on_canvas)
        tree.back().belief = std::span(beliefs_).subspan(slot, kVocabulary);
    }
    for (Index first = 0; first < kRows; first += rows_in_pass) {
      const std::span rows = std::span(tree).subspan(first, std::min(rows_in_pass, kRows - first));
      Pass pass{{rows.begin(), rows.end()}, {}, parents};
      run(on_trees_, pass, first, results);
      read(pass, first, results);
    }
    for (Slot slot = 0; slot < kRows; ++slot) {
      parents[slot] = slot - 1;
      tree[slot] = {0, slot, slot, true, kAllLayers, slot, Slot{kRows} - 1 - slot};
    }
    const Pass run_of_all{tree, {}, parents};
    run(on_sequences_, run_of_all, 0, results);
    return results;
  }

 private:
  using Work = std::function<void(const Rows& in, Rows& out)>;
  struct Operation {
    std::string name;
    Index inputs;
    Work work;
  };

  template <class Handle>
  static std::shared_ptr<const Handle> shared(std::unique_ptr<Handle> handle) {
    return handle;
  }
  Rows& filled(std::unique_ptr<Rows>& rows, Index first, Index width, Index offset) {
    backend_.import_rows(std::span(inputs_).subspan(offset + first * width), *rows);
    return *rows;
  }
  void add(std::string name, Work work, Index inputs = kWidth) {
    if (!in_[inputs]) in_[inputs] = backend_.make_rows(inputs);
    on_trees_.push_back({std::move(name), inputs, std::move(work)});
  }

  void run(std::span<const Operation> operations, const Pass& pass, Index first, Results& results) {
    backend_.begin(pass);
    for (const auto& [name, inputs, work] : operations) {
      work(filled(in_[inputs], first, inputs, 0), filled(out_, first, kWidth, 1));
      std::vector<float>& result = results[name];
      result.resize(result.size() + pass.rows.size() * kWidth);
      backend_.export_rows(*out_, std::span(result).last(pass.rows.size() * kWidth));
    }
  }

  // Reads the last row's logits, after the others have been dropped.
  void read(Pass& pass, Index first, Results& results) {
    const Index last = std::ssize(pass.rows) - 1;
    if (first + last != kRows - 1) return;
    static constexpr Token kCandidates[] = {70, 3, 99};
    const auto room = [&](const char* name, Index size) {
      return std::span(results[name] = std::vector<float>(size));
    };
    pass.reads = {{last, kCandidates, room("reading candidates", 3),
                   room("summing the vocabulary", 1).data(),
                   room("reading the vocabulary", kVocabulary)}};
    pass.taps = {{last, 1, room("tapping a layer", kWidth)}};
    backend_.begin(pass);
    backend_.keep_read_rows(filled(out_, first, kWidth, 0));
    backend_.end_layer(*out_);
    backend_.read_logits(norm_, *head_, 2, *out_);
  }

  void add_tables() {
    for (const WeightType& type : weight_types()) {
      const auto table = shared(backend_.make_table(numbers_.blocks(type.name, kRows, kWidth)));
      add(std::format("decoding {}", type.name),
          [=, this](const Rows& /*in*/, Rows& out) { backend_.embed(*table, {2}, out); });
    }
    add("adding positions",
        [this](const Rows& /*in*/, Rows& out) { backend_.add_positions(*head_, out); });
    add("embedding beliefs",
        [this](const Rows& /*in*/, Rows& out) { backend_.embed_beliefs(*head_, 3, out); });
  }

  // The widths cover every Hadamard block size.
  void add_linears() {
    using enum Activation;
    for (const auto& [activation, inputs] :
         {std::pair<Activation, Index>{none, 512}, {swiglu, 256}, {gelu, 128}, {sigmoid, 50}}) {
      const Index width = inputs;
      const auto part = [&] {
        return LinearSpec::Part{numbers_.matrix(kWidth, width), numbers_.values(kWidth), {}};
      };
      LinearSpec spec{numbers_.norm(width), {part()}, activation};
      if (activation == swiglu) spec.parts.push_back(part());
      if (activation == gelu) spec.input_bounds = spec.output_bounds = {-1, 1};
      const auto linear = shared(backend_.make_linear(spec));
      add(
          std::format("a product of {} inputs", width),
          [=, this](const Rows& in, Rows& out) {
            width == 512 ? backend_.project_onto(*linear, in, out)
                         : backend_.project(*linear, in, out);
          },
          width);
    }
  }

  void add_row_operations() {
    const LayerNorm layer_norm{norm_.gains, numbers_.values(kWidth), 1e-5F};
    add("a layer norm",
        [=, this](const Rows& in, Rows& out) { backend_.normalise(layer_norm, in, out); });
    add("an RMS norm", [this](const Rows& /*in*/, Rows& out) { backend_.normalise(norm_, out); });
    add("a canvas's norm",
        [this](const Rows& /*in*/, Rows& out) { backend_.normalise_canvas(norm_, out); });
    add("merging", [this](const Rows& in, Rows& out) { backend_.merge({norm_, 2, 3}, in, out); });
    add("gating", [this](const Rows& in, Rows& out) { backend_.multiply(in, out); });
  }

  void add_attention() {
    for (const Index dim : {64, 256}) {
      AttentionSpec spec{kWidth / dim,       1, dim, numbers_.norm(dim), numbers_.norm(dim),
                         numbers_.values(24)};
      spec.window = dim == 64 ? 30 : 0;
      spec.value_norm = numbers_.norm(dim);
      for (Index pair = 0; pair < 24; ++pair) spec.axes.push_back(pair % 3);
      const auto layer = shared(backend_.make_attention(spec));
      add(
          std::format("attention in {} dimensions", dim),
          [=, this](const Rows& in, Rows& out) {
            backend_.write_cache(*layer, in);
            backend_.attend(*layer, in, out);
          },
          2 * dim + kWidth);
    }
  }

  // An early row's output is proportional to q . k, and normalising one near zero would magnify its
  // rounding without bound. Large filters make SiLU's results mostly positive, and so q . k too.
  void add_recurrence() {
    RecurrenceSpec spec{1, 2, 4, 64, kWidth / 4};
    spec.filters = numbers_.matrix(spec.channels(), 4, 4);
    spec.decay_rates = numbers_.values(4, 0.1F, -0.1F);
    spec.decay_biases = numbers_.values(4);
    spec.out_norm = numbers_.norm(spec.value_dim);
    const auto layer = shared(backend_.make_recurrence(spec));
    add(
        "the delta rule",
        [=, this](const Rows& in, Rows& out) {
          backend_.write_cache(*layer, in);
          backend_.recur(*layer, out);
        },
        spec.channels() + 8);
  }

  void add_experts() {
    ExpertsSpec spec{norm_, numbers_.matrix(3, kWidth), 2, numbers_.norm(3).gains,
                     numbers_.norm(kWidth)};
    for (int expert = 0; expert < 3; ++expert) {
      spec.experts.push_back(
          {numbers_.matrix(32, kWidth), numbers_.matrix(32, kWidth), numbers_.matrix(kWidth, 32)});
    }
    const auto experts = shared(backend_.make_experts(spec));
    add("experts",
        [=, this](const Rows& in, Rows& out) { backend_.mix_experts(*experts, in, out); });
  }

  void add_sequence_operations() {
    const NearbySpec nearby{2, numbers_.values(kWidth / 2), 0.5F, numbers_.values(3 * kWidth), 5};
    const ConvolutionSpec convolution{numbers_.values(3 * kWidth), norm_};
    in_[3 * kWidth] = backend_.make_rows(3 * kWidth);
    on_sequences_ = {
        {"attention within runs", 3 * kWidth,
         [this](const Rows& in, Rows& out) { backend_.attend_bidirectional(2, in, out); }},
        {"nearby attention", kWidth,
         [=, this](const Rows& in, Rows& out) { backend_.attend_nearby(nearby, in, in, in, out); }},
        {"a convolution", kWidth,
         [=, this](const Rows& in, Rows& out) { backend_.convolve(convolution, in, out); }}};
  }

  Backend& backend_;
  Numbers numbers_;
  std::vector<float> inputs_ = numbers_.values(kRows * 3 * kWidth);
  std::vector<float> beliefs_ = numbers_.values(kRows + kVocabulary, 0.01F, 0.01F);
  Norm norm_ = numbers_.norm(kWidth);
  std::unique_ptr<Table> head_ = backend_.make_table(numbers_.matrix(kVocabulary, kWidth));
  std::map<Index, std::unique_ptr<Rows>> in_;  // by width
  std::unique_ptr<Rows> out_ = backend_.make_rows(kWidth);
  std::vector<Operation> on_trees_;
  std::vector<Operation> on_sequences_;  // which treat the pass as one sequence
};

// The error of the worst row, since a fault may spoil only one. NaN if any value is NaN.
double relative_error(std::span<const float> got, std::span<const float> expected) {
  double worst = 0;
  for (std::size_t first = 0; first < got.size(); first += kWidth) {
    double errors = 0;
    double squares = 1e-30;
    for (std::size_t i = first; i < std::min<std::size_t>(first + kWidth, got.size()); ++i) {
      errors += std::pow(got[i] - expected[i], 2);
      squares += std::pow(expected[i], 2);
    }
    if (std::isnan(errors)) return NAN;
    worst = std::max(worst, std::sqrt(errors / squares));
  }
  return worst;
}

}  // namespace

std::string self_check(Backend& tried, bool int8, Backend& reference, unsigned seed) {
  const double limit = int8 ? 0.03 : 1e-4;
  const Results expected = Exercise(reference, seed).run(kRows);
  Exercise exercise(tried, seed);
  const Results whole = exercise.run(kRows);
  const Results in_parts = exercise.run(50);
  for (const auto& [name, got] : whole) {
    const double error = relative_error(got, expected.at(name));
    if (!(error <= limit))
      return std::format("{} is off by {:.2g} of the CPU's result", name, error);
    if (got != in_parts.at(name)) return name + " gives other bits in another batch";
  }
  return {};
}

}  // namespace sayso::cuda
