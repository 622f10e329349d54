#include "scorers/canvas/canvas_scorer.h"

#include "request/settings.h"
#include "request/state.h"
#include "sayso/error.h"

namespace sayso {
namespace {

Request about(Request request, const State& state) {
  request.state = with_attached(state.text, request.attached);
  return request;
}

}  // namespace

CanvasRead CanvasScorer::lay_out(const Request& request, const TokenLimits& limits,
                                 const std::shared_ptr<PromptMedia>& media) const {
  for (const Question& question : request.questions) {
    if (!settings_json(question.settings).empty()) {
      throw FieldError(
          {"questions", question.id},
          "has settings of its own, but a diffusion model reads its questions together",
          "unsupported");
    }
  }
  return {request,
          model_->compiler.settings_of(request, {}),
          {model_->tokenizer, model_->format, model_->recipe.wording, model_->compiler.codes(),
           model_->network.info().vocabulary, widest_, media},
          limits};
}

std::vector<Task<Reply>> CanvasScorer::score(const std::shared_ptr<const Request>& request,
                                             std::span<const State> states,
                                             const std::stop_token& stop) {
  std::vector<Task<Reply>> replies;
  for (const State& state : states) replies.push_back(answer(about(*request, state), stop).start());
  return replies;
}

// Further reads are planned once the first ones are in, and find their prompts in the cache.
Coroutine<Reply> CanvasScorer::answer(Request request, std::stop_token stop) {
  if (request.mode == Mode::independent) {
    throw FieldError({"mode"}, "is independent, but a diffusion model reads its questions together",
                     "unsupported");
  }
  LanguageModel& network = model_->network;
  const std::shared_ptr<PromptMedia> media = model_->lay_out(request, request.state);
  CanvasRead read = lay_out(request, network.limits(), media);
  network.encode(request.media, media.get(), stop);
  Reply reply;
  for (auto plan = read.next_plan(); plan->tokens() > 0; plan = read.next_plan()) {
    const PlanResult result =
        co_await network.runner().submit(plan, stop, std::exchange(request.cold, false));
    read.collect(result.readings);
    reply.computed_tokens += result.computed;
    if (request.explain) read.list_reads(*plan, result.readings, reply);
  }
  read.count_tokens(reply);
  read.answer(reply);
  co_return reply;
}

Reply CanvasScorer::dry_run(const Request& request, const State& state) {
  const Request whole = about(request, state);
  CanvasRead read =
      lay_out(whole, model_->network.dry_run_limits(), model_->lay_out(whole, whole.state));
  Reply reply;
  if (request.explain) read.list_reads(*read.next_plan(), {}, reply);
  read.count_tokens(reply);
  return reply;
}

}  // namespace sayso
