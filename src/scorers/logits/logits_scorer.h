#pragma once

#include "scorers/prompted_model.h"
#include "scorers/scorer.h"

namespace sayso {

// Writes a prompt that ends where the answer would start, and compares the answers' logits there.
class LogitsScorer final : public Scorer {
 public:
  // Without an encoder, long lists are read whole.
  LogitsScorer(std::shared_ptr<PromptedModel> model, std::shared_ptr<Encoder> encoder);

  std::vector<Task<Reply>> score(const std::shared_ptr<const Request>& request,
                                 std::span<const State> states,
                                 const std::stop_token& stop) override;
  [[nodiscard]] Reply dry_run(const Request& request, const State& state) override;

 private:
  // Sets `reads_priors` before it first waits.
  Coroutine<Reply> answer(std::shared_ptr<const Request> request, State state, std::stop_token stop,
                          bool* reads_priors);

  std::shared_ptr<PromptedModel> model_;
  std::unique_ptr<Shortlister> shortlister_;
  PriorCache priors_;
};

}  // namespace sayso
