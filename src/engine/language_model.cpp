#include "engine/language_model.h"

#include "base/fail.h"
#include "base/system.h"
#include "decision/method.h"
#include "decision/written_json.h"

namespace sayso {
namespace {

Tokenizer load_tokenizer(const Checkpoint& checkpoint) {
  if (kind_of(checkpoint) == ModelKind::encoder) {
    fail(ErrorCode::bad_model, "{} is a sentence encoder, not a language model",
         checkpoint.path.string());
  }
  return Tokenizer(checkpoint.format == Checkpoint::Format::gguf
                       ? tokenizer_from_gguf(checkpoint.metadata)
                       : tokenizer_from_folder(checkpoint.path));
}

// A diffusion model's prompts have little in common but their first token.
std::vector<std::vector<Token>> presets_for(const Checkpoint& checkpoint,
                                            const Compiler& compiler) {
  std::vector<std::vector<Token>> presets = compiler.presets();
  if (kind_of(checkpoint) == ModelKind::diffusion) presets = {{presets.front().front()}};
  return presets;
}

std::vector<std::vector<float>> logits_of(Scheduler::Result result) {
  std::vector<std::vector<float>> logits;
  for (Reading& reading : result.readings) logits.push_back(std::move(reading.logits));
  return logits;
}

void count_tokens(const Plan& plan, Reply& reply) {
  reply.input_tokens += plan.tokens();
  reply.longest_prompt = std::max(reply.longest_prompt, plan.depth());
  reply.read_count += std::ssize(plan.reads()) + plan.sums();
}

}  // namespace

LanguageModel::LanguageModel(const Checkpoint& checkpoint, const EngineOptions& options)
    : tokenizer_(load_tokenizer(checkpoint)),
      compiler_(tokenizer_,
                kind_of(checkpoint) == ModelKind::diffusion && options.chat_format == "auto"
                    ? "gemma4"
                    : options.chat_format,
                options.settings),
      presets_(presets_for(checkpoint, compiler_)),
      perception_(checkpoint, options),
      runner_(checkpoint, options, presets_, perception_.towers().longest_run),
      info_(runner_.info()),
      limits_{info_.max_context, info_.context_limited_by, options.max_request_tokens},
      max_canvas_(options.max_canvas) {
  if (is_diffusion()) compiler_.never_think();
  if (options.chat_format == "auto" && !compiler_.chat_format().is_chat())
    options.notify(
        "the model has no chat template, so it is given plain text; --chat-format names its "
        "format, or none");
  compiler_.set_model_context(info_.model_context);
  info_.first_token = presets_.front().front();
  info_.chat_format = compiler_.chat_format().name;
  info_.fingerprint += perception_.fingerprint();
  info_.sees = perception_.towers().vision != nullptr;
  if (info_.sees) info_.page_tokens = perception_.page_tokens();
  info_.hears = perception_.towers().audio != nullptr;
  for (const Tower* tower : {perception_.towers().vision.get(), perception_.towers().audio.get()}) {
    if (tower != nullptr && tower->width() != runner_.shape().width) {
      fail(ErrorCode::bad_model,
           "the tower makes rows of {} values and the model takes {}, so it is another model's",
           tower->width(), runner_.shape().width);
    }
  }
}

LanguageModel::Flight LanguageModel::launch(const Request& request, Index first, Index end,
                                            const std::shared_ptr<PromptMedia>& media,
                                            const std::stop_token& stop) {
  const bool alone = request.runs_alone();
  const PriorCache none;  // an audit shows the priors' reads too
  Flight flight{
      compiler_.compile(request, first, end, limits_, request.explain ? none : priors_, media)};
  perception_.encode(request.media, media.get(), stop);
  flight.on_state = runner_.submit(flight.compiled.on_state.plan, stop, alone);
  flight.on_empty_state = runner_.submit(flight.compiled.on_empty_state.plan, stop, alone);
  return flight;
}

void LanguageModel::land(const Request& request, Flight flight, Reply& reply) {
  const CompiledQuestions& compiled = flight.compiled;
  const Scheduler::Result on_state = flight.on_state.get();
  const Scheduler::Result on_empty_state = flight.on_empty_state.get();
  collect_answers(compiled, on_state.readings, on_empty_state.readings, request.label_mass, priors_,
                  reply.answers);
  count_tokens(*compiled.on_state.plan, reply);
  reply.longest_prompt = std::max(reply.longest_prompt, compiled.on_empty_state.plan->depth());
  reply.computed_tokens += on_state.computed + on_empty_state.computed;
  reply.prior_tokens += on_empty_state.computed;
  if (!request.explain) return;
  collect_traces(compiled, compiled.on_state, on_state.readings, request, tokenizer_, reply.reads);
  collect_traces(compiled, compiled.on_empty_state, on_empty_state.readings, request, tokenizer_,
                 reply.reads);
}

CanvasRead LanguageModel::lay_out(const Request& request, const TokenLimits& limits,
                                  const std::shared_ptr<PromptMedia>& media) const {
  return {request,
          merged(request.settings, compiler_.defaults()),
          {tokenizer_, compiler_.chat_format(), compiler_.codes(), info_.vocabulary,
           std::min(max_canvas_, runner_.shape().canvas), media},
          limits};
}

// Further reads are planned once the first ones are in, and find their prompts in the cache.
std::future<Reply> LanguageModel::start_on_canvas(Request request, const std::stop_token& stop) {
  if (request.mode == Mode::independent) {
    throw FieldError({"mode"}, "is independent, but a diffusion model reads its questions together",
                     "unsupported");
  }
  auto kept = std::make_unique<const Request>(std::move(request));
  const std::shared_ptr<PromptMedia> media = media_of(*kept);
  CanvasRead read = lay_out(*kept, limits_, media);
  perception_.encode(kept->media, media.get(), stop);
  std::shared_ptr<const Plan> plan = read.next_plan();
  std::future<Scheduler::Result> first = runner_.submit(plan, stop, kept->cold);
  auto finish = [this, stop, kept = std::move(kept), read = std::move(read), plan,
                 running = std::move(first)]() mutable {
    Reply reply;
    for (; plan->tokens() > 0; running = runner_.submit(plan = read.next_plan(), stop)) {
      const Scheduler::Result result = running.get();
      read.collect(result.readings);
      reply.computed_tokens += result.computed;
      if (kept->explain) read.list_reads(*plan, result.readings, reply);
    }
    read.count_tokens(reply);
    read.answer(reply);
    return reply;
  };
  return std::async(std::launch::deferred, std::move(finish));
}

std::future<Reply> LanguageModel::start(Request request, const std::stop_token& stop,
                                        bool* priors_pending) {
  if (is_diffusion()) return start_on_canvas(std::move(request), stop);
  const Index count = std::ssize(request.questions);
  const Index step = request.mode == Mode::independent ? 1 : count;
  const std::shared_ptr<PromptMedia> media = media_of(request);
  // Questions that run one after another are compiled together first, so that a refusal comes now.
  if (step < count) (void)compiler_.compile(request, 0, count, limits_, priors_, media);
  Flight flight = launch(request, 0, step, media, stop);
  if (priors_pending != nullptr) {
    *priors_pending = !request.explain && flight.compiled.on_empty_state.plan->tokens() > 0;
  }

  auto finish = [=, this, request = std::move(request), flight = std::move(flight)]() mutable {
    Reply reply;
    reply.answers.resize(count);
    land(request, std::move(flight), reply);
    for (Index next = step; next < count; ++next) {
      land(request, launch(request, next, next + 1, media, stop), reply);
    }
    return reply;
  };
  return std::async(std::launch::deferred, std::move(finish));
}

// Prompts somewhat past the context are counted too, since that is what a caller wants to learn.
TokenLimits LanguageModel::dry_run_limits() const {
  return {4 * limits_.prompt, "what a dry run counts: four contexts", limits_.request};
}

Reply LanguageModel::dry_run(const Request& request) const {
  if (is_diffusion()) {
    Reply reply;
    CanvasRead read = lay_out(request, dry_run_limits(), media_of(request));
    if (request.explain) read.list_reads(*read.next_plan(), {}, reply);
    read.count_tokens(reply);
    return reply;
  }
  const CompiledQuestions compiled = compiler_.compile(
      request, 0, std::ssize(request.questions), dry_run_limits(), PriorCache(), media_of(request));
  Reply reply;
  count_tokens(*compiled.on_state.plan, reply);
  reply.longest_prompt = std::max(reply.longest_prompt, compiled.on_empty_state.plan->depth());
  if (request.explain) {
    collect_traces(compiled, compiled.on_state, {}, request, tokenizer_, reply.reads);
  }
  return reply;
}

std::future<FeatureValues> LanguageModel::start(std::span<const Feature* const> features,
                                                std::string_view state, const std::stop_token& stop,
                                                Mode mode) {
  auto plan = std::make_shared<Plan>();
  PlanWriter writer = compiler_.writer(*plan, state, limits_);
  FeaturePlan places(features, writer);
  auto finish = [plan, places = std::move(places),
                 running = runner_.submit(plan, stop, mode == Mode::independent)]() mutable {
    Scheduler::Result result = running.get();
    FeatureValues read{places.collect(result.readings, std::move(result.sums))};
    count_tokens(*plan, read.usage);
    read.usage.computed_tokens = result.computed;
    return read;
  };
  return std::async(std::launch::deferred, std::move(finish));
}

FeatureValues LanguageModel::dry_run(std::span<const Feature* const> features,
                                     std::string_view state) const {
  Plan plan;
  const TokenLimits limits = dry_run_limits();
  PlanWriter writer = compiler_.writer(plan, state, limits);
  const FeaturePlan places(features, writer);
  FeatureValues counted;
  count_tokens(plan, counted.usage);
  return counted;
}

double LanguageModel::cost(std::span<const Feature* const> features, std::string_view state) const {
  Plan plan;
  PlanWriter writer = compiler_.writer(plan, state, limits_);
  const FeaturePlan places(features, writer);
  const Index layers = runner_.shape().layers;
  return static_cast<double>(writer.fresh_tokens() * std::min<Index>(plan.layers(), layers)) /
         static_cast<double>(layers);
}

std::vector<std::vector<float>> LanguageModel::read(std::span<const std::vector<Token>> prompts,
                                                    const std::vector<Token>& candidates, Mode mode,
                                                    const std::stop_token& stop) {
  auto plan = std::make_shared<Plan>();
  for (const std::vector<Token>& prompt : prompts) {
    if (prompt.empty()) fail(ErrorCode::invalid, "a read needs at least one token");
    plan->read(plan->extend(Plan::kRoot, prompt), candidates);
  }
  return logits_of(runner_.submit(plan, stop, mode == Mode::independent).get());
}

std::vector<std::vector<float>> LanguageModel::read_canvas(std::span<const Token> prompt,
                                                           std::span<const Token> canvas,
                                                           const std::vector<Token>& candidates) {
  if (canvas.empty() || std::ssize(canvas) > runner_.shape().canvas) {
    fail(ErrorCode::invalid, "the canvas has {} tokens, and this model takes 1 to {}",
         canvas.size(), runner_.shape().canvas);
  }
  auto plan = std::make_shared<Plan>();
  const Plan::NodeId start = plan->add_canvas(plan->extend(Plan::kRoot, prompt), canvas);
  for (Plan::NodeId row = 0; row < std::ssize(canvas); ++row) plan->read(start + row, candidates);
  return logits_of(runner_.submit(plan).get());
}

Generation LanguageModel::generate(std::vector<Token> prompt, const Media& media,
                                   const std::shared_ptr<PromptMedia>& laid_out,
                                   const GenerationOptions& options, const std::stop_token& stop,
                                   const std::function<bool(const std::string&)>& complete) {
  if (std::ssize(prompt) > limits_.prompt)
    throw TooManyTokens("the prompt", std::ssize(prompt), limits_.prompt, limits_.prompt_set_by);
  perception_.encode(media, laid_out.get(), stop);
  return Generator(runner_, tokenizer_, compiler_.chat_format())
      .run(std::move(prompt), laid_out, options, stop, complete);
}

Generation LanguageModel::chat(const std::vector<Message>& messages,
                               const GenerationOptions& options, const std::stop_token& stop) {
  const Prompt prompt = compiler_.chat_format().open(messages, Role::assistant);
  limits_.check_bytes(prompt.bytes(), tokenizer_);
  Media all;
  for (const Message& message : messages)
    all.insert(all.end(), message.media.begin(), message.media.end());
  const std::shared_ptr<PromptMedia> media = perception_.lay_out(all, tokenizer_, runner_.shape());
  std::vector<Token> tokens = limits_.encode(prompt, tokenizer_, media.get());
  if (tokens.empty()) fail(ErrorCode::invalid, "the conversation is empty");
  return generate(std::move(tokens), all, media, options, stop);
}

WrittenAnswers LanguageModel::write_answers(const Request& request, const std::stop_token& stop) {
  const auto begun = std::chrono::steady_clock::now();
  const std::shared_ptr<PromptMedia> media = media_of(request);
  std::vector<Token> prompt = compiler_.json_prompt(request, limits_, media);
  GenerationOptions options;
  options.max_tokens = 2 * std::ssize(tokenizer_.encode(longest_written_json(request))) + 32;
  const std::string start(wording::kJsonStart);
  WrittenAnswers written;
  options.on_text = [&](std::string_view text) {
    written.pieces.push_back(
        {milliseconds_since(begun), (written.pieces.empty() ? start : "") + std::string(text)});
  };
  written.generation =
      generate(std::move(prompt), request.media, media, options, stop,
               [&](const std::string& text) { return Json::accept(start + text); });
  written.generation.text.insert(0, start);
  written.ms = milliseconds_since(begun);
  try {
    written.picks = parse_written_json(request, written.generation.text);
  } catch (const Error& error) {
    written.error =
        written.generation.finished ? error.what() : "the model did not finish within its tokens";
  }
  return written;
}

}  // namespace sayso
