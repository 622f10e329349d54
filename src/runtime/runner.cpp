#include "runtime/runner.h"

#include <cstring>

#include "backend/cpu/cpu_backend.h"
#include "base/fail.h"
#include "base/system.h"

namespace sayso {

Runner::Runner(const Checkpoint& checkpoint, const EngineOptions& options,
               std::vector<std::vector<Token>> presets, Index longest_run)
    : info_(describe_run(checkpoint, options)),
      most_rows_(std::max({info_.slice + Scheduler::kSliceSlack, longest_run,
                           kind_of(checkpoint) == ModelKind::diffusion ? kLongestCanvas : 0})) {
  if (options.precision == Precision::f32) presets.clear();
  load(checkpoint, options, presets);
  // Loading again trades the private copy for the file's pages, which other processes share.
  if (weights_->save()) load(checkpoint, options, presets);
  weights_->upload_weights();
  scheduler_ = std::make_unique<Scheduler>(
      Scheduler::Options{info_.vocabulary, info_.cache_tokens, info_.slice, std::move(presets),
                         shape().width},
      [this](const Pass& pass) { model_->run(pass); });
}

void Runner::load(const Checkpoint& checkpoint, const EngineOptions& options,
                  const std::vector<std::vector<Token>>& presets) {
  model_.reset();
  backend_.reset();
  weights_.reset();
  weights_ = std::make_unique<Weights>(checkpoint, options);
  backend_ = weights_->make_backend(info_.threads, most_rows_);
  model_ = load_model(checkpoint, *backend_);
  if (shape().reads_checkpoint) weights_->keep_mapped(checkpoint);
  info_.vocabulary = model_->shape().vocabulary;
  info_.model_context = model_->shape().context;
  info_.products_per_token = model_->shape().products_per_token;

  Plan preset_tree;
  for (const std::vector<Token>& preset : presets) preset_tree.extend(Plan::kRoot, preset);
  check_tokens(preset_tree);
  reserve_slots(options, preset_tree.tokens());
  store_presets(checkpoint, preset_tree);
}

// By default the KV cache has 2 GiB, or room for a prompt of 8,192 tokens if that is more. It stays
// within half of the memory that mapped weights leave, or within a GPU's.
void Runner::reserve_slots(const EngineOptions& options, Index preset_tokens) {
  const Index per_token = backend_->bytes_per_slot();
  const Index context = options.max_context > 0 ? std::min(options.max_context, info_.model_context)
                                                : info_.model_context;
  const Index room = backend_->room_for_slots().value_or(
      std::max(usable_memory() - weights_->mapped_bytes(), usable_memory() / 8) / 2);
  const Index longest = options.max_context > 0 ? context : std::min<Index>(context, 8192);
  const Index wanted = std::max(Index{2} << 30, (longest + preset_tokens) * per_token);
  const Index budget = options.memory > 0 ? options.memory : std::min(wanted, room);
  constexpr Index kMostSlots = 1 << 20;  // bounds the bookkeeping, which tiny models would inflate
  info_.cache_tokens = std::min(budget / per_token, std::max(kMostSlots, context + preset_tokens));
  if (info_.cache_tokens <= preset_tokens) {
    fail(ErrorCode::invalid,
         "a memory budget of {} bytes holds no prompt: a token takes {}, and the fixed text has {}",
         budget, per_token, preset_tokens);
  }
  info_.cache_bytes = info_.cache_tokens * per_token;
  info_.max_context = std::min(context, info_.cache_tokens - preset_tokens);
  info_.context_limited_by = info_.max_context < context     ? "the memory budget (`memory`)"
                             : context < info_.model_context ? "`max_context`"
                                                             : "the model's context";
  backend_->reserve_slots(info_.cache_tokens);
}

// Attention parks on a prompt's first token, whose activations are far larger than any other's, so
// its rounding error would reach every answer. It is computed once, in float32, and kept with the
// weights. So is the rest of the fixed text, which then costs a new process nothing.
void Runner::store_presets(const Checkpoint& checkpoint, const Plan& presets) {
  if (presets.tokens() == 0) return;
  std::vector<Pass::Row> rows;
  std::vector<Slot> parents;
  std::string name = "presets";
  for (Slot slot = 0; slot < presets.tokens(); ++slot) {
    const Plan::Node& node = presets.node(slot + 1);
    rows.push_back({node.token, node.position, slot, true});
    parents.push_back(node.parent - 1);
    name += std::format(" {}:{}", node.parent, node.token);
  }
  const Index floats = std::ssize(backend_->export_slot(0));
  const Index slot_bytes = floats * Index{sizeof(float)};
  const std::byte* stored =
      weights_->cache().get(name, presets.tokens() * slot_bytes, [&](std::byte* out) {
        const std::unique_ptr<Backend> exact =
            cpu::make_f32_backend({cpu::select_isa(info_.isa), info_.threads, presets.tokens()});
        const std::unique_ptr<Model> model = load_model(checkpoint, *exact);
        exact->reserve_slots(presets.tokens());
        model->run({rows, {}, parents});
        for (const Pass::Row& row : rows) {
          std::memcpy(out + row.slot * slot_bytes, exact->export_slot(row.slot).data(), slot_bytes);
        }
      });
  for (const Pass::Row& row : rows) {
    backend_->import_slot(
        row.slot, std::span(reinterpret_cast<const float*>(stored) + row.slot * floats, floats));
  }
}

void Runner::check_tokens(const Plan& plan) const {
  const auto check = [&](Token token) {
    if (token < 0 || token >= info_.vocabulary) {
      fail(ErrorCode::bad_model, "token {} is outside the model's vocabulary of {}", token,
           info_.vocabulary);
    }
  };
  for (Plan::NodeId id = 1; id <= plan.tokens(); ++id) {
    if (plan.medium_row(id) == nullptr) check(plan.node(id).token);
  }
  for (const Plan::Read& read : plan.reads()) std::ranges::for_each(read.candidates, check);
}

Task<PlanResult> Runner::submit(std::shared_ptr<const Plan> plan, std::stop_token stop,
                                bool alone) {
  if (plan->depth() > info_.max_context) {
    throw TooManyTokens("the prompt", plan->depth(), info_.max_context, info_.context_limited_by);
  }
  check_tokens(*plan);
  return scheduler_->submit(std::move(plan), std::move(stop), alone);
}

}  // namespace sayso
