#pragma once

#include "scorers/canvas/canvas.h"
#include "scorers/prompted_model.h"
#include "scorers/scorer.h"

namespace sayso {

// Reads a diffusion model; see CanvasRead.
class CanvasScorer final : public Scorer {
 public:
  CanvasScorer(std::shared_ptr<PromptedModel> model, Index widest)
      : model_(std::move(model)),
        widest_(std::min(widest, model_->network.runner().shape().canvas)) {}

  std::vector<Task<Reply>> score(const std::shared_ptr<const Request>& request,
                                 std::span<const State> states,
                                 const std::stop_token& stop) override;
  [[nodiscard]] Reply dry_run(const Request& request, const State& state) override;

 private:
  // `request` has its own state.
  Coroutine<Reply> answer(Request request, std::stop_token stop);
  [[nodiscard]] CanvasRead lay_out(const Request& request, const TokenLimits& limits,
                                   const std::shared_ptr<PromptMedia>& media) const;

  std::shared_ptr<PromptedModel> model_;
  Index widest_;
};

}  // namespace sayso
