#include "backend/cuda/experts.h"

namespace sayso::cuda {

GpuExperts::GpuExperts(const ExpertsSpec& spec, Workspace& workspace)
    : workspace_(workspace),
      block_(workspace.residence.add_block()),
      router_norm_(spec.router_norm),
      norm_(spec.norm),
      router_(add_tensor(spec.router, block_)),
      experts_(spec.router.rows),
      chosen_(spec.chosen),
      hidden_(spec.experts.front().gate.rows),
      scales_(workspace.memory.constant(spec.scales)) {
  using Expert = ExpertsSpec::Expert;
  std::vector<Stored> weights;
  for (const auto part : {&Expert::gate, &Expert::up, &Expert::down}) {
    for (const Expert& expert : spec.experts) weights.push_back(add_tensor(expert.*part, block_));
  }
  weights_ = workspace.memory.constant(weights);

  const Index uses = workspace.max_rows * chosen_;
  (void)scratch_lists();
  workspace.operands(workspace.inputs, uses, hidden_);
  workspace.operands(workspace.inputs, workspace.max_rows, router_.width);
  workspace.matrix(workspace.sums, uses, std::max({experts_, 2 * hidden_, router_.width}));
  workspace.matrix(workspace.spare, workspace.max_rows, std::max(chosen_ * hidden_, router_.width));
}

GpuExperts::Lists GpuExperts::scratch_lists() const {
  const Index rows = workspace_.max_rows;
  float* shares =
      workspace_.memory.at_least(2 * rows * chosen_ + experts_ * (1 + rows), workspace_.routes);
  auto* counts = reinterpret_cast<std::int32_t*>(shares + 2 * rows * chosen_);
  return {{counts, counts + experts_, rows, chosen_}, shares, shares + rows * chosen_};
}

// For a few experts, reading host memory directly is cheaper than streaming the whole layer in.
const std::byte* GpuExperts::fetch() const {
  const bool few = 4 * workspace_.row_count() * chosen_ <= experts_;
  return few ? block_.home : workspace_.residence.fetch(block_);
}

void GpuExperts::multiply(const Lists& lists, Matrix in, Index uses_per_input,
                          const Stored* weights, Index outputs, Matrix out) const {
  const Index rows = workspace_.row_count() * chosen_ / uses_per_input;
  const View scaled = workspace_.operands(workspace_.inputs, rows, in.width);
  workspace_.launch(ScaleRows{in, scaled, lists.scales}, {rows});
  const auto launch_in = [&]<class Value>(Value /*type*/) {
    workspace_.launch(ExpertProduct<Value>{fetch(), weights, experts_, outputs, lists.uses,
                                           uses_per_input, scaled, lists.scales, out},
                      {ceil_div(outputs, kTile), experts_, out.width / outputs});
  };
  workspace_.exact() ? launch_in(float()) : launch_in(Half());
}

void GpuExperts::apply(Matrix in, Matrix out) const {
  const Index rows = workspace_.row_count();
  if (rows == 0) return;
  const Index uses = rows * chosen_;
  const Lists lists = scratch_lists();
  Stored router = router_;
  router.block = fetch();
  const Matrix logits = workspace_.matrix(workspace_.sums, rows, experts_);
  workspace_.multiply({workspace_.normalised(in, router_norm_), nullptr, rows, router, nullptr,
                       experts_, 0, logits});
  const View counts{lists.uses.counts, Format::f32, experts_};
  workspace_.launch(CopyRows{counts, counts, 0}, {1});  // zeros, as integers too
  workspace_.launch(Route{logits, rows, scales_, lists.uses, lists.shares},
                    {ceil_div(rows, kThreads)});

  const Matrix gates = workspace_.matrix(workspace_.sums, uses, 2 * hidden_);  // and the values
  multiply(lists, workspace_.normalised(in, norm_), chosen_, weights_, hidden_, gates);
  const Matrix hidden = workspace_.matrix(workspace_.spare, uses, hidden_);
  workspace_.finish(
      {gates.data, gates.width, nullptr, nullptr, nullptr, {}, Activation::geglu, false, hidden},
      uses);
  const Matrix outputs = workspace_.matrix(workspace_.sums, uses, out.width);
  multiply(lists, hidden, 1, weights_ + 2 * experts_, out.width, outputs);
  workspace_.for_each_row(SumParts{outputs, lists.shares, chosen_, out});
}

}  // namespace sayso::cuda
