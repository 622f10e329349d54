#include "backend/cpu/cpu_backend.h"

#include <chrono>
#include <cstring>

#include "backend/cpu/attention.h"
#include "backend/cpu/experts.h"
#include "backend/cpu/head.h"
#include "backend/cpu/linear.h"
#include "backend/cpu/nearby.h"
#include "backend/cpu/recurrence.h"
#include "backend/cpu/rowwise.h"
#include "base/parallel.h"

namespace sayso::cpu {
namespace {

struct CpuTable final : Table {
  Tensor tensor;
};

const Tensor& tensor_of(const Table& table) {
  return static_cast<const CpuTable&>(table).tensor;
}
const Matrix& matrix(const Rows& rows) {
  return static_cast<const Matrix&>(rows);
}
Matrix& matrix(Rows& rows) {
  return static_cast<Matrix&>(rows);
}

class CpuBackend final : public Backend {
 public:
  // With a cache for packed weights the back end works in int8, and without one in float32.
  CpuBackend(const Options& options, WeightCache* cache)
      : workspace_{{}, options.isa, options.threads, options.max_rows},
        cache_(cache),
        attention_(workspace_, cache != nullptr ? options.isa.kernels->attention_int16
                                                : options.isa.kernels->attention_f32),
        recurrence_(workspace_, cache != nullptr ? options.isa.kernels->delta_bf16
                                                 : options.isa.kernels->delta_f32) {}

  std::unique_ptr<Rows> make_rows(Index width) override {
    workspace_.per_thread.reserve((width + workspace_.max_rows + 4) * kMostLanes);
    return std::make_unique<Matrix>(workspace_.max_rows, width);
  }

  std::unique_ptr<Linear> make_linear(const LinearSpec& spec) override {
    return cache_ != nullptr ? make_int8_linear(spec, workspace_, *cache_)
                             : make_f32_linear(spec, workspace_);
  }

  // Tables keep their stored type: only a few rows are ever decoded. With a copy in the cache, a
  // running engine does not care what happens to the checkpoint.
  std::unique_ptr<Table> make_table(const Tensor& tensor) override {
    Tensor kept = tensor;
    if (cache_ != nullptr) {
      const auto copy = [&](std::byte* out) { tensor.data.copy_to(out); };
      kept.data = Bytes(cache_->get(tensor.name, tensor.data.size(), copy), tensor.data.size());
    }
    reserve_for_head(workspace_, tensor);
    return view_table(kept);
  }

  std::unique_ptr<Table> view_table(const Tensor& tensor) override {
    auto table = std::make_unique<CpuTable>();
    table->tensor = tensor;
    return table;
  }

  std::unique_ptr<Attention> make_attention(const AttentionSpec& spec) override {
    return attention_.add_layer(spec);
  }
  std::unique_ptr<Recurrence> make_recurrence(const RecurrenceSpec& spec) override {
    return recurrence_.add_layer(spec);
  }
  std::unique_ptr<Experts> make_experts(const ExpertsSpec& spec) override {
    return std::make_unique<CpuExperts>(spec, workspace_, cache_);
  }

  [[nodiscard]] Index bytes_per_slot() const override {
    return attention_.bytes_per_slot() + recurrence_.bytes_per_slot();
  }
  [[nodiscard]] std::optional<Index> room_for_slots() const override { return std::nullopt; }
  void reserve_slots(Index count) override {
    attention_.reserve_slots(count);
    recurrence_.reserve_slots(count);
  }
  [[nodiscard]] std::vector<float> export_slot(Slot slot) const override {
    std::vector<float> contents = attention_.export_slot(slot);
    recurrence_.export_slot(slot, contents);
    return contents;
  }
  void import_slot(Slot slot, std::span<const float> contents) override {
    attention_.import_slot(slot, contents);
    recurrence_.import_slot(slot, contents);
  }

  Index upload_weights() override { return 0; }

  void begin(const Pass& pass) override {
    workspace_.begin(pass);
    recurrence_.begin();
    select_rows();
  }
  [[nodiscard]] Index row_count() const override { return workspace_.row_count(); }

  void import_rows(std::span<const float> values, Rows& out) override {
    cpu::import_rows(workspace_, values, matrix(out));
  }
  void export_rows(const Rows& in, std::span<float> values) override {
    cpu::export_rows(workspace_, matrix(in), values);
  }
  void embed(const Table& table, const Lookup& lookup, Rows& out) override {
    cpu::embed(workspace_, tensor_of(table), lookup, matrix(out));
  }
  void embed_beliefs(const Table& table, float scale, Rows& out) override {
    cpu::embed_beliefs(workspace_, tensor_of(table), scale, matrix(out));
  }
  void add_positions(const Table& table, Rows& sum) override {
    cpu::add_positions(workspace_, tensor_of(table), matrix(sum));
  }
  void normalise(const LayerNorm& norm, const Rows& in, Rows& out) override {
    cpu::normalise(workspace_, norm, matrix(in), matrix(out));
  }
  void normalise(const Norm& norm, Rows& rows) override {
    cpu::normalise(workspace_, norm, false, matrix(rows));
  }
  void normalise_canvas(const Norm& norm, Rows& rows) override {
    cpu::normalise(workspace_, norm, true, matrix(rows));
  }
  void merge(const Merge& merge, const Rows& in, Rows& sum) override {
    cpu::merge(workspace_, merge, matrix(in), matrix(sum));
  }
  void multiply(const Rows& factors, Rows& product) override {
    cpu::multiply(workspace_, matrix(factors), matrix(product));
  }
  void mix_experts(const Experts& experts, const Rows& in, Rows& out) override {
    static_cast<const CpuExperts&>(experts).apply(matrix(in), matrix(out));
  }
  void project(const Linear& linear, const Rows& in, Rows& out) override {
    apply(linear, in, out, false);
  }
  void project_onto(const Linear& linear, const Rows& in, Rows& sum) override {
    apply(linear, in, sum, true);
  }

  void write_cache(const Attention& layer, const Rows& keys_values) override {
    attention_.write_cache(layer, matrix(keys_values));
  }
  void write_cache(const Attention& layer, const Rows& keys, const Rows& values) override {
    attention_.write_cache(layer, matrix(keys), matrix(values));
  }
  void attend(const Attention& layer, const Rows& queries, Rows& out) override {
    attention_.attend(layer, matrix(queries), matrix(out));
  }
  void write_cache(const Recurrence& layer, const Rows& inputs) override {
    recurrence_.write_cache(layer, matrix(inputs));
  }
  void recur(const Recurrence& layer, Rows& out) override { recurrence_.recur(layer, matrix(out)); }
  void attend_bidirectional(Index heads, const Rows& keys_values_queries, Rows& out) override {
    cpu::attend_bidirectional(workspace_, heads, matrix(keys_values_queries), matrix(out));
  }
  void attend_nearby(const NearbySpec& spec, const Rows& keys, const Rows& values,
                     const Rows& queries, Rows& out) override {
    cpu::attend_nearby(workspace_, spec, matrix(keys), matrix(values), matrix(queries),
                       matrix(out));
  }
  void convolve(const ConvolutionSpec& spec, const Rows& in, Rows& out) override {
    cpu::convolve(workspace_, spec, matrix(in), matrix(out));
  }

  bool end_layer(Rows& rows) override {
    for (const Pass::Tap& tap : workspace_.pass().taps) {
      if (!workspace_.is_due(tap)) continue;
      add_scaled(matrix(rows).row(workspace_.place_of(tap.row)), 1, matrix(rows).width,
                 tap.sum.data());
    }
    if (workspace_.end_layer()) close_gaps(matrix(rows));
    return row_count() > 0;
  }

  void keep_read_rows(Rows& rows) override {
    if (workspace_.keep_read_rows()) close_gaps(matrix(rows));
  }

  void read_logits(const Norm& norm, const Table& head, float cap, const Rows& in) override {
    read_head(workspace_, norm, tensor_of(head), cap, matrix(in));
  }

 private:
  void select_rows() {
    attention_.select_rows();
    recurrence_.select_rows();
  }

  void close_gaps(Matrix& rows) {
    for (Index place = 0; place < row_count(); ++place) {
      std::memmove(rows.row(place), rows.row(workspace_.old_places()[place]),
                   rows.width * sizeof(float));
    }
    select_rows();
  }

  void apply(const Linear& linear, const Rows& in, Rows& out, bool add) {
    if (row_count() == 0) return;  // the last layer of a batch whose logits nobody reads
    static_cast<const CpuLinear&>(linear).apply(matrix(in), row_count(), matrix(out), add);
  }

  Workspace workspace_;
  WeightCache* cache_;
  AttentionStore attention_;
  RecurrenceStore recurrence_;
};

}  // namespace

std::unique_ptr<Backend> make_int8_backend(const Options& options, WeightCache& cache) {
  return std::make_unique<CpuBackend>(options, &cache);
}

std::unique_ptr<Backend> make_f32_backend(const Options& options) {
  return std::make_unique<CpuBackend>(options, nullptr);
}

double measure_peak(const Isa& isa, int threads) {
  constexpr Index kRounds = 2'000'000;
  double best = 0;
  for (int attempt = 0; attempt < 8; ++attempt) {
    std::atomic<Index> operations = 0;
    const auto start = std::chrono::steady_clock::now();
    for_each_item(threads, Index{4} * threads, [&](Index /*item*/, int /*thread*/) {
      operations += isa.kernels->spin(kRounds);
    });
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(operations) / time.count());
  }
  return best;
}

}  // namespace sayso::cpu
