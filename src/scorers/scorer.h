#pragma once

#include <memory>
#include <stop_token>

#include "base/task.h"
#include "runtime/plan.h"
#include "sayso/decision.h"

namespace sayso {

// Whatever answers questions. The engine offers each question to its scorers in turn, and the first
// that takes it answers it. Any number of threads may call one.
class Scorer {
 public:
  virtual ~Scorer() = default;

  [[nodiscard]] virtual bool takes(const Request& /*request*/, const Question& /*question*/) {
    return true;
  }

  // Starts on the request's questions for each of these states, in place of its own. The request
  // is valid, and has only questions that were taken. A state that is refused fails its own task.
  // The states last only until this returns.
  virtual std::vector<Task<Reply>> score(const std::shared_ptr<const Request>& request,
                                         std::span<const State> states,
                                         const std::stop_token& stop) = 0;

  // The token counts, and the prompts if the request wants them, without running them.
  [[nodiscard]] virtual Reply dry_run(const Request& request, const State& state) = 0;
};

inline void count_tokens(const Plan& plan, Reply& reply) {
  reply.input_tokens += plan.tokens();
  reply.longest_prompt = std::max(reply.longest_prompt, plan.depth());
  reply.read_count += std::ssize(plan.reads()) + plan.sums();
}

}  // namespace sayso
