#include "backend/cuda/cuda_backend.h"

#include "backend/cuda/attention.h"
#include "backend/cuda/experts.h"
#include "backend/cuda/linear.h"
#include "backend/cuda/recurrence.h"
#include "backend/cuda/table.h"

namespace sayso::cuda {
namespace {

struct GpuRows final : Rows {
  Buffer memory;
  Matrix matrix = {};
};

Matrix matrix(const Rows& rows) {
  return static_cast<const GpuRows&>(rows).matrix;
}
const GpuTable& on_gpu(const Table& table) {
  return static_cast<const GpuTable&>(table);
}

// Operations only queue work. The host waits only for hidden states, logits and exports.
class CudaBackend final : public Backend {
 public:
  CudaBackend(std::unique_ptr<Gpu> gpu, const Options& options, WeightCache* cache)
      : workspace_{{},
                   std::move(gpu),
                   options.max_rows,
                   options.threads,
                   cache,
                   {*workspace_.gpu, options.budget},
                   {*workspace_.gpu, workspace_.memory, options.streams_all}} {}

  std::unique_ptr<Rows> make_rows(Index width) override {
    auto rows = std::make_unique<GpuRows>();
    rows->matrix = workspace_.matrix(rows->memory, workspace_.max_rows, width);
    return rows;
  }
  std::unique_ptr<Linear> make_linear(const LinearSpec& spec) override {
    return std::make_unique<GpuLinear>(spec, workspace_);
  }
  // Tied embeddings come here twice, and are kept once.
  std::unique_ptr<Table> make_table(const Tensor& tensor) override {
    const GpuTable& table = tables_.try_emplace(tensor.name, tensor, workspace_).first->second;
    table.reserve_for_head();
    return std::make_unique<GpuTable>(table);
  }
  std::unique_ptr<Table> view_table(const Tensor& tensor) override {
    return std::make_unique<GpuTable>(tensor, workspace_);
  }
  std::unique_ptr<Attention> make_attention(const AttentionSpec& spec) override {
    return attention_.add_layer(spec);
  }
  std::unique_ptr<Recurrence> make_recurrence(const RecurrenceSpec& spec) override {
    return recurrence_.add_layer(spec);
  }
  std::unique_ptr<Experts> make_experts(const ExpertsSpec& spec) override {
    return std::make_unique<GpuExperts>(spec, workspace_);
  }

  [[nodiscard]] Index bytes_per_slot() const override {
    return attention_.slots.bytes_per_slot() + recurrence_.bytes_per_slot();
  }
  // Half of what the weights leave, but at least a quarter of the room: more weights then stream.
  [[nodiscard]] std::optional<Index> room_for_slots() const override {
    const Index room = workspace_.memory.room();
    return std::max((room - workspace_.residence.pending_bytes()) / 2, room / 4);
  }
  void reserve_slots(Index count) override {
    attention_.slots.reserve(count);
    recurrence_.reserve_slots(count);
  }
  [[nodiscard]] std::vector<float> export_slot(Slot slot) const override {
    std::vector<float> contents;
    attention_.slots.export_slot(slot, contents);
    recurrence_.slots.export_slot(slot, contents);
    return contents;
  }
  void import_slot(Slot slot, std::span<const float> contents) override {
    recurrence_.forget(slot);
    recurrence_.slots.import_slot(slot, attention_.slots.import_slot(slot, contents));
  }
  Index upload_weights() override { return workspace_.residence.upload_weights(); }

  void begin(const Pass& pass) override {
    upload_weights();
    workspace_.begin(pass);
    recurrence_.begin();
    select_rows();
  }
  [[nodiscard]] Index row_count() const override { return workspace_.row_count(); }

  void import_rows(std::span<const float> values, Rows& out) override {
    workspace_.upload(values.first(row_count() * matrix(out).width), matrix(out).data);
  }
  void export_rows(const Rows& in, std::span<float> values) override {
    workspace_.download(matrix(in).data, values.first(row_count() * matrix(in).width));
  }
  void embed(const Table& table, const Lookup& lookup, Rows& out) override {
    on_gpu(table).embed(lookup, matrix(out));
  }
  void embed_beliefs(const Table& table, float scale, Rows& out) override {
    on_gpu(table).embed_beliefs(scale, matrix(out));
  }
  void add_positions(const Table& table, Rows& sum) override {
    on_gpu(table).add_positions(matrix(sum));
  }
  void normalise(const LayerNorm& norm, const Rows& in, Rows& out) override {
    workspace_.for_each_row(Normalise{matrix(in),
                                      matrix(out),
                                      matrix(in).width,
                                      {constant(norm.gains), norm.epsilon},
                                      constant(norm.bias)});
  }
  void normalise(const Norm& norm, Rows& rows) override {
    workspace_.for_each_row(in_place(norm, matrix(rows)));
  }
  void normalise_canvas(const Norm& norm, Rows& rows) override {
    Normalise kernel = in_place(norm, matrix(rows));
    kernel.canvas = workspace_.row_infos;
    workspace_.for_each_row(kernel);
  }
  void merge(const Merge& merge, const Rows& in, Rows& sum) override {
    workspace_.for_each_row(MergeRows{matrix(in), matrix(sum), workspace_.on_gpu(merge.norm),
                                      merge.scale, merge.canvas_scale, workspace_.row_infos});
  }
  void multiply(const Rows& factors, Rows& product) override {
    workspace_.for_each_row(MultiplyRows{matrix(factors), matrix(product)});
  }
  void mix_experts(const Experts& experts, const Rows& in, Rows& out) override {
    static_cast<const GpuExperts&>(experts).apply(matrix(in), matrix(out));
  }
  void project(const Linear& linear, const Rows& in, Rows& out) override {
    static_cast<const GpuLinear&>(linear).apply(matrix(in), matrix(out), false);
  }
  void project_onto(const Linear& linear, const Rows& in, Rows& sum) override {
    static_cast<const GpuLinear&>(linear).apply(matrix(in), matrix(sum), true);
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
    attention_.attend_bidirectional(heads, matrix(keys_values_queries), matrix(out));
  }
  void attend_nearby(const NearbySpec& spec, const Rows& keys, const Rows& values,
                     const Rows& queries, Rows& out) override {
    const Index width = matrix(out).width;
    workspace_.for_each_row(AttendNearby{matrix(keys), matrix(values), matrix(queries), matrix(out),
                                         width / spec.heads, constant(spec.query_scales),
                                         spec.key_scale, constant(spec.distance_keys),
                                         std::ssize(spec.distance_keys) / width, spec.cap});
  }
  void convolve(const ConvolutionSpec& spec, const Rows& in, Rows& out) override {
    workspace_.for_each_row(Convolve{matrix(in), matrix(out), constant(spec.filters),
                                     std::ssize(spec.filters) / matrix(in).width,
                                     workspace_.on_gpu(spec.norm)});
  }

  bool end_layer(Rows& rows) override {
    serve_taps(rows);
    if (workspace_.end_layer()) close_gaps(matrix(rows));
    return row_count() > 0;
  }
  void keep_read_rows(Rows& rows) override {
    if (workspace_.keep_read_rows()) close_gaps(matrix(rows));
  }
  void read_logits(const Norm& norm, const Table& head, float cap, const Rows& in) override {
    on_gpu(head).read_logits(norm, cap, matrix(in));
  }

 private:
  const float* constant(const std::vector<float>& values) {
    return workspace_.memory.constant(values);
  }
  Normalise in_place(const Norm& norm, Matrix rows) {
    return {rows, rows, rows.width, workspace_.on_gpu(norm)};
  }

  void select_rows() {
    std::vector<RowInfo> infos;
    for (Index place = 0; place < row_count(); ++place) {
      const Pass::Row& row = workspace_.row(place);
      const auto [time, y, x] = row.shifts;
      infos.push_back({row.position,
                       row.slot,
                       row.behind,
                       workspace_.ahead(place),
                       {time, y, x},
                       row.fresh,
                       row.on_canvas});
    }
    workspace_.row_infos = workspace_.memory.upload(infos, row_infos_);
    attention_.select_rows();
    recurrence_.select_rows();
  }

  // Sums tapped hidden states on the host, since a sum continues from one pass to the next.
  void serve_taps(const Rows& rows) {
    const Index width = matrix(rows).width;
    tapped_.clear();
    for (const Pass::Tap& tap : workspace_.pass().taps) {
      if (!workspace_.is_due(tap)) continue;
      if (tapped_.empty()) {
        tapped_.resize(row_count() * width);
        export_rows(rows, tapped_);
      }
      const std::span state =
          std::span(tapped_).subspan(workspace_.place_of(tap.row) * width, width);
      std::ranges::transform(state, tap.sum, tap.sum.begin(), std::plus());
    }
  }

  // Compacts the active rows through scratch, since one row's new index is another's old one.
  void close_gaps(Matrix rows) {
    const View kept = view_of(workspace_.matrix(workspace_.sums, row_count(), rows.width));
    workspace_.for_each_row(
        CopyRows{view_of(rows), kept, rows.width,
                 workspace_.memory.upload(workspace_.old_places(), workspace_.lists[0])});
    workspace_.for_each_row(CopyRows{kept, view_of(rows), rows.width});
    select_rows();
  }

  Workspace workspace_;
  AttentionStore attention_{workspace_};
  RecurrenceStore recurrence_{workspace_};
  std::map<std::string, GpuTable> tables_;  // by name
  Buffer row_infos_;
  std::vector<float> tapped_;  // [active row, width]
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Options& options, WeightCache* cache) {
  return std::make_unique<CudaBackend>(open_gpu(), options, cache);
}

}  // namespace sayso::cuda
