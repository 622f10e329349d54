#include "sayso/engine.h"

#include <chrono>
#include <ranges>

#include "base/fail.h"
#include "base/system.h"
#include "engine/loading.h"
#include "request/question.h"
#include "request/state.h"
#include "scorers/fitted/profile.h"
#include "scorers/logits/written_json.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// The questions of a request that one scorer answers.
struct Share {
  Scorer* scorer;
  std::shared_ptr<Request> request;      // with only those
  std::vector<std::size_t> places = {};  // where the caller listed them
};

// Adds all but the answers.
void add_to(Reply& reply, Reply part) {
  reply.input_tokens += part.input_tokens;
  reply.computed_tokens += part.computed_tokens;
  reply.prior_tokens += part.prior_tokens;
  reply.read_count += part.read_count;
  reply.longest_prompt = std::max(reply.longest_prompt, part.longest_prompt);
  std::ranges::move(part.reads, std::back_inserter(reply.reads));
  std::ranges::move(part.chunks, std::back_inserter(reply.chunks));
}

// Puts the scorers' replies for one state together. A threshold fails closed: whatever no profile
// vouches for is marked for review.
Coroutine<bool> gather(std::shared_ptr<const std::vector<Share>> shares,
                       std::vector<Task<Reply>> parts, std::string model, bool has_thresholds,
                       Clock::time_point begun, std::promise<Reply> promise) {
  try {
    Reply reply;
    reply.model = std::move(model);
    reply.preparation_ms = milliseconds_since(begun);
    for (const Share& share : *shares)
      reply.answers.resize(reply.answers.size() + share.places.size());
    for (std::size_t i = 0; i < parts.size(); ++i) {
      Reply part = co_await parts[i];
      const Share& share = (*shares)[i];
      for (auto&& [answer, question, place] :
           std::views::zip(part.answers, share.request->questions, share.places)) {
        const bool each = question.type == QuestionType::independent;
        if (has_thresholds && !answer.calibrated)
          answer.review.assign(each ? question.options.size() : 1, true);
        reply.answers[place] = std::move(answer);
      }
      add_to(reply, std::move(part));
    }
    reply.inference_ms = milliseconds_since(begun) - reply.preparation_ms;
    promise.set_value(std::move(reply));
  } catch (...) {
    promise.set_exception(std::current_exception());
  }
  co_return true;
}

}  // namespace

struct Engine::Parts {
  Parts(const fs::path& model, const EngineOptions& options)
      : models(load_models(model, options)),
        scorers(make_scorers(models, options)),
        info(describe(models, options)),
        has_thresholds(options.profile && options.profile->max_error) {}

  // First, since work that is still running uses the scorers.
  ~Parts() {
    if (models.model) models.model->network.runner().shut_down();
  }

  [[nodiscard]] PromptedModel& language_model() const {
    if (models.model) return *models.model;
    fail(ErrorCode::unavailable, "no language model is loaded; name one with `model`");
  }

  [[nodiscard]] std::vector<Share> share_out(const Request& request) const {
    validate(request);
    std::vector<Share> shares;
    for (const auto& [question, place] :
         std::views::zip(request.questions, std::views::iota(0UZ))) {
      const auto taker = std::ranges::find_if(
          scorers, [&](const auto& scorer) { return scorer->takes(request, question); });
      if (taker == scorers.end()) {
        fail(ErrorCode::unavailable,
             "no profile covers the question {:.100}, and no language model is loaded; name one "
             "with `model`",
             to_text(question.id));
      }
      auto share = std::ranges::find(shares, taker->get(), &Share::scorer);
      if (share == shares.end()) {
        share = shares.insert(share, {taker->get(), std::make_shared<Request>(request)});
        share->request->questions.clear();
        set_state(*share->request, {});
      }
      share->request->questions.push_back(question);
      share->places.push_back(place);
    }
    return shares;
  }

  FeatureReader models;
  std::vector<std::unique_ptr<Scorer>> scorers;
  EngineInfo info;
  bool has_thresholds;
};

Engine::Engine(const fs::path& model, const EngineOptions& options) {
  try {
    parts_ = std::make_unique<Parts>(model, options);
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::io, "{}", error.what());
  }
}

Engine::~Engine() = default;

Reply Engine::decide(const Request& request, const std::stop_token& stop) {
  return start(request, stop).get();
}

std::future<Reply> Engine::start(const Request& request, const std::stop_token& stop) {
  const State state = state_of(request);
  return std::move(start_many(request, {&state, 1}, stop).front());
}

std::vector<std::future<Reply>> Engine::start_many(const Request& request,
                                                   std::span<const std::string> states,
                                                   const std::stop_token& stop) {
  const auto as_state = [](const std::string& text) { return State{text}; };
  return start_many(
      request, states | std::views::transform(as_state) | std::ranges::to<std::vector>(), stop);
}

std::vector<std::future<Reply>> Engine::start_many(const Request& request,
                                                   std::span<const State> states,
                                                   const std::stop_token& stop) {
  const Clock::time_point begun = Clock::now();
  const auto shares = std::make_shared<const std::vector<Share>>(parts_->share_out(request));
  std::vector<std::vector<Task<Reply>>> parts(states.size());  // by state, then by share
  for (const Share& share : *shares) {
    for (auto state = parts.begin();
         Task<Reply>& task : share.scorer->score(share.request, states, stop))
      state++->push_back(std::move(task));
  }
  std::vector<std::future<Reply>> replies;
  for (std::vector<Task<Reply>>& tasks : parts) {
    std::promise<Reply> promise;
    replies.push_back(promise.get_future());
    gather(shares, std::move(tasks), info().name, parts_->has_thresholds, begun, std::move(promise))
        .start();
  }
  return replies;
}

Reply Engine::dry_run(const Request& request) const {
  Reply reply;
  reply.model = info().name;
  for (const Share& share : parts_->share_out(request))
    add_to(reply, share.scorer->dry_run(*share.request, state_of(request)));
  return reply;
}

std::vector<std::vector<float>> Engine::read(std::span<const std::vector<Token>> prompts,
                                             const std::vector<Token>& candidates, Mode mode,
                                             const std::stop_token& stop) {
  return parts_->language_model().network.read(prompts, candidates, mode, stop);
}

Generation Engine::chat(const std::vector<Message>& messages, const GenerationOptions& options,
                        const std::stop_token& stop) {
  return parts_->language_model().network.chat(messages, options, stop);
}

WrittenAnswers Engine::write_answers(const Request& request, const std::stop_token& stop) {
  validate(request);
  Request whole = request;
  whole.state = with_attached(request.state, request.attached);
  return sayso::write_answers(parts_->language_model(), whole, stop);
}

Comparison Engine::compare(Request request, const std::stop_token& stop) {
  request.cold = true;
  return {decide(request, stop), write_answers(request, stop)};
}

const EngineInfo& Engine::info() const {
  return parts_->info;
}

EngineLoad Engine::load() const {
  return parts_->models.model ? parts_->models.model->network.runner().load() : EngineLoad();
}

std::string model_name(const fs::path& model) {
  const fs::path whole = fs::absolute(model).lexically_normal();
  return whole.has_filename() ? whole.filename() : whole.parent_path().filename();
}

}  // namespace sayso
