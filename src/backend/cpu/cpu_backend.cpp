#include "backend/cpu/cpu_backend.h"

#include <chrono>
#include <cstring>
#include <numeric>

#include "backend/cpu/attention.h"
#include "backend/cpu/head.h"
#include "backend/cpu/linear.h"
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
      : workspace_{options.isa, options.threads, options.max_rows},
        cache_(cache),
        attention_(workspace_, cache != nullptr ? options.isa.kernels->attention_int16
                                                : options.isa.kernels->attention_f32) {}

  std::unique_ptr<Rows> make_rows(Index width) override {
    return std::make_unique<Matrix>(workspace_.max_rows, width);
  }

  std::unique_ptr<Linear> make_linear(const LinearSpec& spec) override {
    return cache_ != nullptr ? make_int8_linear(spec, workspace_, *cache_)
                             : make_f32_linear(spec, workspace_);
  }

  // Tables keep their stored type: only a few rows are ever decoded. With a copy in the cache, a
  // running engine does not care what happens to the checkpoint.
  std::unique_ptr<Table> make_table(const Tensor& tensor) override {
    auto table = std::make_unique<CpuTable>();
    table->tensor = tensor;
    if (cache_ != nullptr) {
      const Bytes data = tensor.data;
      const auto copy = [&](std::byte* out) { std::memcpy(out, data.data(), data.size()); };
      table->tensor.data = {cache_->get(tensor.name, std::ssize(data), copy), data.size()};
    }
    reserve_for_head(workspace_, tensor);
    return table;
  }

  std::unique_ptr<Attention> make_attention(const AttentionSpec& spec) override {
    return attention_.add_layer(spec);
  }

  [[nodiscard]] Index bytes_per_slot() const override { return attention_.bytes_per_slot(); }
  void reserve_slots(Index count) override { attention_.reserve_slots(count); }
  [[nodiscard]] std::vector<float> export_slot(Slot slot) const override {
    return attention_.export_slot(slot);
  }
  void import_slot(Slot slot, std::span<const float> contents) override {
    attention_.import_slot(slot, contents);
  }

  void begin(const Pass& pass) override {
    pass_ = &pass;
    rows_.resize(pass.rows.size());
    std::iota(rows_.begin(), rows_.end(), 0);
    attention_.select_rows(pass, rows_);
  }

  void embed(const Table& table, Rows& out) override {
    for_each_item(workspace_.threads, std::ssize(rows_), [&](Index row, int /*thread*/) {
      tensor_of(table).decode_row(pass_->rows[rows_[row]].token, matrix(out).row(row));
    });
  }

  void project(const Linear& linear, const Rows& in, Rows& out) override {
    apply(linear, in, out, false);
  }
  void project_onto(const Linear& linear, const Rows& in, Rows& sum) override {
    apply(linear, in, sum, true);
  }

  void remember(const Attention& layer, const Rows& keys_values) override {
    attention_.remember(layer, matrix(keys_values));
  }
  void attend(const Attention& layer, const Rows& queries, Rows& out) override {
    attention_.attend(layer, matrix(queries), matrix(out));
  }

  void keep_read_rows(Rows& rows) override {
    rows_.clear();
    for (const Pass::Read& read : pass_->reads) rows_.push_back(read.row);
    std::sort(rows_.begin(), rows_.end());
    rows_.erase(std::unique(rows_.begin(), rows_.end()), rows_.end());
    Matrix& all = matrix(rows);
    for (Index kept = 0; kept < std::ssize(rows_); ++kept) {
      std::memmove(all.row(kept), all.row(rows_[kept]), all.width * sizeof(float));
    }
    attention_.select_rows(*pass_, rows_);
  }

  void read_logits(const Norm& norm, const Table& head, const Rows& in) override {
    read_head(workspace_, norm, tensor_of(head), matrix(in), rows_, pass_->reads);
  }

 private:
  void apply(const Linear& linear, const Rows& in, Rows& out, bool add) {
    if (rows_.empty()) return;  // the last layer of a slice that nobody reads
    static_cast<const CpuLinear&>(linear).apply(matrix(in), std::ssize(rows_), matrix(out), add);
  }

  Workspace workspace_;
  WeightCache* cache_;
  AttentionStore attention_;
  const Pass* pass_ = nullptr;
  std::vector<Index> rows_;  // the pass's rows that are still in play, in order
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
