#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backend/pass.h"
#include "backend/specs.h"

namespace sayso {

// The operations that models are written against. A row is one token's activations, and its bits
// depend on neither the batch nor the thread count. One thread at a time may call a back end.
class Backend {
 public:
  virtual ~Backend() = default;

  // Loading.
  virtual std::unique_ptr<Rows> make_rows(Index width) = 0;
  virtual std::unique_ptr<Linear> make_linear(const LinearSpec& spec) = 0;
  virtual std::unique_ptr<Table> make_table(const Tensor& tensor) = 0;
  // For a table too large to copy. The checkpoint must outlive it, as it must outlive experts.
  virtual std::unique_ptr<Table> view_table(const Tensor& tensor) = 0;
  virtual std::unique_ptr<Attention> make_attention(const AttentionSpec& spec) = 0;
  virtual std::unique_ptr<Recurrence> make_recurrence(const RecurrenceSpec& spec) = 0;
  virtual std::unique_ptr<Experts> make_experts(const ExpertsSpec& spec) = 0;

  // The KV cache, with one slot per token. Call these once every layer has been made.
  [[nodiscard]] virtual Index bytes_per_slot() const = 0;
  // The KV cache's budget in bytes, if the back end has device memory.
  [[nodiscard]] virtual std::optional<Index> room_for_slots() const = 0;
  virtual void reserve_slots(Index count) = 0;
  // A KV slot's contents as float32, in an order that all back ends and precisions share.
  [[nodiscard]] virtual std::vector<float> export_slot(Slot slot) const = 0;
  virtual void import_slot(Slot slot, std::span<const float> contents) = 0;

  // Moves the weights to where they will run, which the first pass would otherwise do. The
  // checkpoint must last until then. Returns the bytes that did not fit there.
  virtual Index upload_weights() = 0;

  // Starts a forward pass. `pass` must stay alive until that ends.
  virtual void begin(const Pass& pass) = 0;
  [[nodiscard]] virtual Index row_count() const = 0;  // rows still active in the pass
  // These copy [row, width] values from and to the host.
  virtual void import_rows(std::span<const float> values, Rows& out) = 0;
  virtual void export_rows(const Rows& in, std::span<float> values) = 0;
  virtual void embed(const Table& table, const Lookup& lookup, Rows& out) = 0;
  // Diffusion self-conditioning: the mean embedding under each row's `belief`, or zeros if none.
  virtual void embed_beliefs(const Table& table, float scale, Rows& out) = 0;
  virtual void add_positions(const Table& table, Rows& sum) = 0;  // learned position embeddings
  virtual void normalise(const LayerNorm& norm, const Rows& in, Rows& out) = 0;  // in place too
  virtual void normalise(const Norm& norm, Rows& rows) = 0;
  virtual void normalise_canvas(const Norm& norm, Rows& rows) = 0;  // only diffusion canvas rows
  virtual void merge(const Merge& merge, const Rows& in, Rows& sum) = 0;
  virtual void multiply(const Rows& factors, Rows& product) = 0;
  virtual void mix_experts(const Experts& experts, const Rows& in, Rows& out) = 0;
  virtual void project(const Linear& linear, const Rows& in, Rows& out) = 0;
  virtual void project_onto(const Linear& linear, const Rows& in, Rows& sum) = 0;
  // Writes the uncached rows to the KV cache. A row starts with [all heads' K, all heads' V].
  virtual void write_cache(const Attention& layer, const Rows& keys_values) = 0;
  virtual void write_cache(const Attention& layer, const Rows& keys, const Rows& values) = 0;
  // The queries are the rows' last columns, so that one fused matmul can make K, V and Q.
  virtual void attend(const Attention& layer, const Rows& queries, Rows& out) = 0;
  // Likewise for the delta rule: the rows' inputs are stored, and then all rows' outputs follow.
  virtual void write_cache(const Recurrence& layer, const Rows& inputs) = 0;
  virtual void recur(const Recurrence& layer, Rows& out) = 0;
  // Bidirectional attention within each run (see Pass::Row::behind), without the KV cache. Each row
  // holds [K, V, Q] of `heads` heads.
  virtual void attend_bidirectional(Index heads, const Rows& keys_values_queries, Rows& out) = 0;
  // These two take the rows of the pass as one sequence.
  virtual void attend_nearby(const NearbySpec& spec, const Rows& keys, const Rows& values,
                             const Rows& queries, Rows& out) = 0;
  virtual void convolve(const ConvolutionSpec& spec, const Rows& in, Rows& out) = 0;
  // Call this after each layer. It adds up that layer's tapped hidden states, and drops the rows
  // that exit there from `rows` and from the rest of the pass. Returns whether any are left.
  virtual bool end_layer(Rows& rows) = 0;
  // Drops the rows whose logits nobody reads, from `rows` and from the rest of the pass.
  virtual void keep_read_rows(Rows& rows) = 0;
  // Fills the pass's reads in float32, from the rows that keep_read_rows left. A `cap` above zero
  // turns each logit z into cap * tanh(z / cap).
  virtual void read_logits(const Norm& norm, const Table& head, float cap, const Rows& in) = 0;
};

}  // namespace sayso
