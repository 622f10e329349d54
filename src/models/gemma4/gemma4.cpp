#include "models/gemma4/gemma4.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/fail.h"
#include "models/gemma4/layer.h"

namespace sayso::gemma4 {
namespace {

float root_of(Index count) {
  return std::sqrt(static_cast<float>(count));
}

// One buffer for each width that some layer needs.
class RowsByWidth {
 public:
  void add(Backend& backend, Index width) {
    if (width > 0 && !rows_.contains(width)) rows_[width] = backend.make_rows(width);
  }
  Rows& operator[](Index width) const { return *rows_.at(width); }

 private:
  std::map<Index, std::unique_ptr<Rows>> rows_;
};

class Gemma4 final : public Model {
 public:
  Gemma4(ModelReader& reader, Backend& backend, bool diffusion)
      : backend_(backend), c_(Config::read(reader, diffusion)) {
    tables_ = TokenTables::load(reader, backend, c_.root, c_.width, true);
    final_norm_ = reader.norm({c_.root + "norm", "output_norm"}, c_.width, c_.epsilon);
    for (Index i = 0; i < c_.layers; ++i) {
      const Layer& layer = layers_.emplace_back(load_layer(reader, backend, c_, layers_));
      for (const Index width : {layer.key_value_width, c_.heads * layer.head_dim, layer.hidden})
        wide_.add(backend, width);
      mixed_.add(backend, c_.heads * layer.head_dim);
    }
    shape_ = {tables_.vocabulary,
              c_.context,
              c_.width,
              c_.layers,
              reader.products(),
              c_.canvas,
              c_.chosen_experts > 0 || c_.per_layer_width > 0,
              c_.pictures_are_runs};
    shape_.products_per_token += 3 * c_.layers * c_.chosen_experts * c_.width * c_.expert_hidden;
    if (c_.per_layer_width > 0) load_own_embeddings(reader);
    if (diffusion) load_self_conditioning(reader);
    reader.check_all_used();
    for (std::unique_ptr<Rows>* rows : {&residual_, &branch_, &spare_})
      *rows = backend.make_rows(c_.width);
  }

  [[nodiscard]] ModelShape shape() const override { return shape_; }

  void run(const Pass& pass) override {
    backend_.begin(pass);
    backend_.embed(*tables_.embeddings, {root_of(c_.width)}, *residual_);
    if (c_.diffusion) prepare_canvas(pass);
    embedded_rows_ = -1;
    for (Index index = 0; index < c_.layers; ++index) {
      const Layer& layer = layers_[index];
      if (layer.keys_values) {
        backend_.project(*layer.keys_values, *residual_, wide_[layer.key_value_width]);
        backend_.write_cache(*layer.attention, wide_[layer.key_value_width]);
      }
      // Later layers write no KV cache, so only rows whose logits are read need to go on.
      if (index + 1 == c_.storing_layers) backend_.keep_read_rows(*residual_);
      attend(layer);
      feed_forward(layer);
      if (c_.per_layer_width > 0) add_own_embeddings(layer, index);
      if (!backend_.end_layer(*residual_)) return;
    }
    backend_.read_logits(final_norm_, *tables_.head, c_.logit_cap, *residual_);
  }

 private:
  // Per-layer embeddings. The table's [token, layer * width] is viewed as [token * layer, width].
  void load_own_embeddings(ModelReader& reader) {
    const Index own = c_.per_layer_width;
    Tensor table = reader.weights({c_.root + "embed_tokens_per_layer", "per_layer_token_embd"},
                                  tables_.vocabulary, c_.layers * own);
    if (own % table.type->block_values != 0) {
      fail(ErrorCode::bad_model, "a layer's {} embedded values do not fill {} blocks", own,
           table.type->name);
    }
    table.rows *= c_.layers;
    table.width = own;
    own_table_ = backend_.view_table(table);
    // The reference divides the projection by sqrt(width) before its RMS norm, which is the same as
    // multiplying epsilon by width.
    own_merge_ = {reader.norm({c_.root + "per_layer_projection_norm", "per_layer_proj_norm"}, own,
                              c_.epsilon * static_cast<float>(c_.width)),
                  1 / root_of(2)};
    embedded_ = backend_.make_rows(c_.width);
    own_ = backend_.make_rows(own);
    own_spare_ = backend_.make_rows(own);
  }

  void load_self_conditioning(ModelReader& reader) {
    const Name prefix = {c_.root + "self_conditioning.", "self_cond_"};
    belief_hidden_ = reader.rows_of(prefix + Name{"gate_proj", "gate"});
    const auto gate = reader.part(prefix + Name{"gate_proj", "gate"}, belief_hidden_, c_.width);
    const auto up = reader.part(prefix + Name{"up_proj", "up"}, belief_hidden_, c_.width);
    const auto down = reader.part(prefix + Name{"down_proj", "down"}, c_.width, belief_hidden_);
    belief_block_ = {backend_.make_linear(
                         {reader.norm(prefix + Name{"pre_norm", "pre_norm"}, c_.width, c_.epsilon),
                          {gate, up},
                          Activation::geglu}),
                     backend_.make_linear({{}, {down}})};
    wide_.add(backend_, belief_hidden_);
    canvas_norm_ = {std::vector<float>(c_.width, 1), c_.epsilon};
  }

  // Self-conditioning adds an exact zero to a row without a `belief`, so it is skipped if none has.
  void prepare_canvas(const Pass& pass) {
    if (std::ranges::any_of(pass.rows, [](const Pass::Row& row) { return !row.belief.empty(); })) {
      backend_.embed_beliefs(*tables_.embeddings, root_of(c_.width), *spare_);
      belief_block_.add_onto(backend_, *spare_, wide_[belief_hidden_], *residual_);
    }
    backend_.normalise_canvas(canvas_norm_, *residual_);
  }

  void attend(const Layer& layer) {
    const Index width = c_.heads * layer.head_dim;
    backend_.project(*layer.queries, *residual_, wide_[width]);
    backend_.attend(*layer.attention, wide_[width], mixed_[width]);
    backend_.project(*layer.attention_out, mixed_[width], *branch_);
    backend_.merge(layer.after_attention, *branch_, *residual_);
  }

  void feed_forward(const Layer& layer) {
    backend_.project(*layer.feed_forward.gate_up, *residual_, wide_[layer.hidden]);
    backend_.project(*layer.feed_forward.down, wide_[layer.hidden], *branch_);
    if (layer.experts) {
      backend_.normalise(layer.dense_norm, *branch_);
      backend_.mix_experts(*layer.experts, *residual_, *spare_);
      backend_.merge(layer.after_experts, *spare_, *branch_);
    }
    backend_.merge(layer.after_feed_forward, *branch_, *residual_);
  }

  // Per-layer embeddings are computed layer by layer, so that rows that exit early cost nothing.
  void add_own_embeddings(const Layer& layer, Index index) {
    if (std::exchange(embedded_rows_, backend_.row_count()) != backend_.row_count()) {
      backend_.embed(*tables_.embeddings, {root_of(c_.width)}, *embedded_);
    }
    backend_.embed(*own_table_, {root_of(c_.per_layer_width), c_.layers, index, false}, *own_);
    backend_.project(*layer.own_input, *embedded_, *own_spare_);
    backend_.merge(own_merge_, *own_spare_, *own_);
    backend_.project(*layer.own_gate, *residual_, *own_spare_);
    backend_.multiply(*own_spare_, *own_);
    backend_.project(*layer.own_out, *own_, *branch_);
    backend_.merge(layer.after_own, *branch_, *residual_);
  }

  Backend& backend_;
  Config c_;
  ModelShape shape_;
  TokenTables tables_;
  Norm final_norm_;
  std::vector<Layer> layers_;
  std::unique_ptr<Table> own_table_;
  Merge own_merge_;
  FeedForward belief_block_;
  Index belief_hidden_ = 0;
  Norm canvas_norm_;

  std::unique_ptr<Rows> residual_;  // [row, width], like the next three
  std::unique_ptr<Rows> branch_;
  std::unique_ptr<Rows> spare_;
  std::unique_ptr<Rows> embedded_;
  Index embedded_rows_ = -1;   // the number of active rows when `embedded_` was filled
  std::unique_ptr<Rows> own_;  // [row, per_layer_width], like the next
  std::unique_ptr<Rows> own_spare_;
  RowsByWidth wide_;   // keys and values, queries, or a feed-forward block's hidden rows
  RowsByWidth mixed_;  // [row, heads, head_dim]
};

}  // namespace

std::unique_ptr<Model> load(const Checkpoint& checkpoint, Backend& backend) {
  ModelReader reader(checkpoint);
  return std::make_unique<Gemma4>(reader, backend, false);
}

std::unique_ptr<Model> load_diffusion(const Checkpoint& checkpoint, Backend& backend) {
  ModelReader reader(checkpoint);
  return std::make_unique<Gemma4>(reader, backend, true);
}

}  // namespace sayso::gemma4
