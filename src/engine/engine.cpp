#include "sayso/engine.h"

#include <chrono>
#include <ranges>

#include "base/fail.h"
#include "base/futures.h"
#include "base/system.h"
#include "decision/state.h"
#include "decision/systemone.h"
#include "engine/models.h"
#include "learn/misses.h"
#include "learn/probes.h"
#include "learn/routing.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

void add_usage(Reply& reply, const Reply& more) {
  reply.input_tokens += more.input_tokens;
  reply.computed_tokens += more.computed_tokens;
  reply.read_count += more.read_count;
  reply.longest_prompt = std::max(reply.longest_prompt, more.longest_prompt);
}

}  // namespace

struct Engine::Parts {
  Parts(const fs::path& model, const EngineOptions& options)
      : models(model, options), profile(options.profile) {
    if (!profile) return;
    check_probes(*profile, models);
    misses.emplace(*profile, options.notify);
  }

  [[nodiscard]] LanguageModel& reader_of(const Request& plain) const {
    if (profile && models.offer().compiler == nullptr) {
      fail(ErrorCode::unavailable,
           "the profile does not cover the question {:.100}, and no language model is loaded; name "
           "one with --model",
           to_text(plain.questions.front().id));
    }
    return models.language_model();
  }

  // The questions that no profile answers. The first state to need their priors finishes before
  // the next one starts, so that they are read once.
  std::future<Reply> start_plain(const Routing& routing, const std::string& state, bool more_follow,
                                 const std::stop_token& stop) const {
    if (routing.plain().questions.empty()) return {};
    return future_of([&] {
      Request request = routing.plain();
      request.state = state;
      bool priors_pending = false;
      std::future<Reply> reply =
          reader_of(routing.plain()).start(std::move(request), stop, &priors_pending);
      if (priors_pending && more_follow) reply.wait();
      return reply;
    });
  }

  Models models;
  std::shared_ptr<const Profile> profile;
  std::optional<Misses> misses;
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
  const State state{request.state, request.shape};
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
  validate(request);
  const Profile* profile = parts_->profile.get();
  const auto routing = std::make_shared<const Routing>(request, profile);
  std::vector<std::string> texts;
  std::vector<bool> familiar;
  for (const State& state : states) {
    texts.push_back(with_attached(state.text, request.attached));
    familiar.push_back(
        profile != nullptr &&
        profile->was_fitted_on(request.attached.empty() ? shape_of(state) : "with attachments"));
  }
  if (profile != nullptr)
    parts_->misses->note(request, *routing, !std::ranges::contains(familiar, false));
  std::vector<std::future<FeatureValues>> fitted = parts_->models.start(
      routing->features(), texts, stop, request.runs_alone() ? Mode::independent : Mode::shared);

  std::vector<std::future<Reply>> replies;
  for (std::size_t i = 0; i < states.size(); ++i) {
    std::future<Reply> plain = parts_->start_plain(*routing, texts[i], i + 1 < states.size(), stop);
    auto finish = [this, routing, begun, familiar = bool{familiar[i]},
                   preparation_ms = milliseconds_since(begun), plain = std::move(plain),
                   fitted = std::move(fitted[i])]() mutable {
      const FeatureValues read = fitted.get();
      Reply reply = plain.valid() ? plain.get() : Reply();
      reply.model = info().name;
      reply.answers = routing->answers(std::move(reply.answers), read.values, familiar);
      add_usage(reply, read.usage);
      reply.preparation_ms = preparation_ms;
      reply.inference_ms = milliseconds_since(begun) - preparation_ms;
      return reply;
    };
    replies.push_back(std::async(std::launch::deferred, std::move(finish)));
  }
  return replies;
}

Reply Engine::dry_run(const Request& request) const {
  validate(request);
  const Routing routing(request, parts_->profile.get());
  Request plain = routing.plain();
  plain.state = with_attached(request.state, request.attached);
  Reply reply = plain.questions.empty() ? Reply() : parts_->reader_of(plain).dry_run(plain);
  reply.model = info().name;
  add_usage(reply, parts_->models.dry_run(routing.features(), plain.state).usage);
  return reply;
}

std::vector<std::vector<float>> Engine::read(std::span<const std::vector<Token>> prompts,
                                             const std::vector<Token>& candidates, Mode mode,
                                             const std::stop_token& stop) {
  return parts_->models.language_model().read(prompts, candidates, mode, stop);
}

std::vector<std::vector<float>> Engine::read_canvas(std::span<const Token> prompt,
                                                    std::span<const Token> canvas,
                                                    const std::vector<Token>& candidates) {
  return parts_->models.language_model().read_canvas(prompt, canvas, candidates);
}

Generation Engine::chat(const std::vector<Message>& messages, const GenerationOptions& options,
                        const std::stop_token& stop) {
  return parts_->models.language_model().chat(messages, options, stop);
}

WrittenAnswers Engine::write_answers(const Request& request, const std::stop_token& stop) {
  validate(request);
  Request whole = request;
  whole.state = with_attached(request.state, request.attached);
  return parts_->models.language_model().write_answers(whole, stop);
}

Comparison Engine::compare(Request request, const std::stop_token& stop) {
  request.cold = true;
  return {decide(request, stop), write_answers(request, stop)};
}

FeatureReader& Engine::features() {
  return parts_->models;
}

const EngineInfo& Engine::info() const {
  return parts_->models.info();
}

EngineLoad Engine::load() const {
  return parts_->models.load();
}

std::string model_name(const fs::path& model) {
  const fs::path whole = fs::absolute(model).lexically_normal();
  return whole.has_filename() ? whole.filename() : whole.parent_path().filename();
}

}  // namespace sayso
