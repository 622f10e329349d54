#include "scorers/logits/logits_scorer.h"

namespace sayso {
namespace {

void count_tokens(const CompiledQuestions& compiled, Reply& reply) {
  count_tokens(*compiled.on_state.plan, reply);
  reply.longest_prompt = std::max(reply.longest_prompt, compiled.on_empty_state.plan->depth());
}

}  // namespace

LogitsScorer::LogitsScorer(std::shared_ptr<PromptedModel> model, std::shared_ptr<Encoder> encoder)
    : model_(std::move(model)) {
  if (encoder)
    shortlister_ = std::make_unique<Shortlister>(std::move(encoder), model_->recipe.shortlists);
}

std::vector<Task<Reply>> LogitsScorer::score(const std::shared_ptr<const Request>& request,
                                             std::span<const State> states,
                                             const std::stop_token& stop) {
  std::vector<Task<Reply>> replies;
  for (const State& state : states) {
    bool reads_priors = false;
    replies.push_back(answer(request, state, stop, &reads_priors).start());
    // The states after it then find them cached.
    if (reads_priors && &state != &states.back()) replies.back().wait();
  }
  return replies;
}

Coroutine<Reply> LogitsScorer::answer(std::shared_ptr<const Request> request, State state,
                                      std::stop_token stop, bool* reads_priors) {
  LanguageModel& network = model_->network;
  const std::shared_ptr<PromptMedia> media = model_->lay_out(*request, state.text);
  const PriorCache none;  // an audit shows the priors' reads too
  const Compiler::Inputs inputs{state, network.limits(),   request->explain ? none : priors_,
                                media, shortlister_.get(), stop};
  const Index count = std::ssize(request->questions);
  const Index step = request->mode == Mode::independent ? 1 : count;
  // Questions that run one after another are compiled together first, so that a refusal comes now.
  if (step < count) (void)model_->compiler.compile(*request, 0, count, inputs);

  Reply reply;
  reply.answers.resize(count);
  for (Index first = 0; first < count; first += step) {
    const CompiledQuestions compiled =
        model_->compiler.compile(*request, first, first + step, inputs);
    if (first == 0) {
      network.encode(request->media, media.get(), stop);
      *reads_priors = !request->explain && compiled.on_empty_state.plan->tokens() > 0;
    }
    Task<PlanResult> state_task =
        network.runner().submit(compiled.on_state.plan, stop, request->runs_alone());
    Task<PlanResult> prior_task =
        network.runner().submit(compiled.on_empty_state.plan, stop, request->runs_alone());
    const PlanResult on_state = co_await state_task;
    const PlanResult on_empty_state = co_await prior_task;

    collect_answers(compiled, on_state.readings, on_empty_state.readings, request->label_mass,
                    priors_, reply.answers);
    count_tokens(compiled, reply);
    reply.computed_tokens += on_state.computed + on_empty_state.computed;
    reply.prior_tokens += on_empty_state.computed;
    if (!request->explain) continue;
    collect_traces(compiled, compiled.on_state, on_state.readings, *request, model_->tokenizer,
                   reply.reads);
    collect_traces(compiled, compiled.on_empty_state, on_empty_state.readings, *request,
                   model_->tokenizer, reply.reads);
  }
  co_return reply;
}

Reply LogitsScorer::dry_run(const Request& request, const State& state) {
  const CompiledQuestions compiled =
      model_->compiler.compile(request, 0, std::ssize(request.questions),
                               {state, model_->network.dry_run_limits(), PriorCache(),
                                model_->lay_out(request, state.text), shortlister_.get()});
  Reply reply;
  count_tokens(compiled, reply);
  if (request.explain)
    collect_traces(compiled, compiled.on_state, {}, request, model_->tokenizer, reply.reads);
  return reply;
}

}  // namespace sayso
