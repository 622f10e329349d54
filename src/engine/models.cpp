#include "engine/models.h"

#include "base/fail.h"
#include "base/futures.h"
#include "learn/profile.h"
#include "sayso/engine.h"

namespace sayso {
namespace {

bool is_encoders(const Feature* feature) {
  return feature->source == Feature::Source::encoder;
}

}  // namespace

Models::Models(const std::filesystem::path& language_model, const EngineOptions& options) {
  std::string fingerprint;
  if (!options.encoder.empty()) {
    encoder_ = std::make_unique<Encoder>(
        Checkpoint::open(options.encoder), options,
        options.profile ? options.profile->encoder_window : Profile::kEncoderWindow);
    info_ = encoder_->info();
    fingerprint = info_.fingerprint;
    info_.name = offer_.encoder =
        options.encoder_name.empty() ? model_name(options.encoder) : options.encoder_name;
    offer_.encoder_width = encoder_->width();
  }
  if (!language_model.empty()) {
    language_model_ = std::make_unique<LanguageModel>(Checkpoint::open(language_model), options);
    info_ = language_model_->info();
    fingerprint += info_.fingerprint;
    info_.name = offer_.language_model =
        options.name.empty() ? model_name(language_model) : options.name;
    offer_.compiler = &language_model_->compiler();
    offer_.diffusion = language_model_->runner().shape().canvas > 0;
    offer_.layers = language_model_->runner().shape().layers;
    offer_.width = language_model_->runner().shape().width;
  }
  if (!encoder_ && !language_model_)
    fail(ErrorCode::invalid, "there is neither a model nor an encoder to load");
  info_.fingerprint = std::format("{} {} {} {}", fingerprint, options.max_canvas,
                                  std::to_underlying(info_.precision), info_.chat_format);
  offer_.threads = info_.threads;
}

LanguageModel& Models::language_model() const {
  if (language_model_) return *language_model_;
  fail(ErrorCode::unavailable,
       "no language model is loaded, so only questions that the profile reads with its encoder can "
       "be answered; name one with --model");
}

Encoder& Models::encoder() const {
  if (!encoder_) fail(ErrorCode::unavailable, "the profile needs its encoder, and none is loaded");
  return *encoder_;
}

EngineLoad Models::load() const {
  return language_model_ ? language_model_->runner().load() : EngineLoad();
}

std::vector<std::future<FeatureValues>> Models::start(std::span<const Feature* const> features,
                                                      std::span<const std::string> states,
                                                      const std::stop_token& stop, Mode mode) {
  const Index count = std::ssize(features);
  const Index encoders = std::ranges::find_if(features, is_encoders) - features.begin();
  std::vector<Encoder::Embedding> embeddings(states.size());
  if (encoders < count) embeddings = encoder().embed(states, stop);
  const bool encoder_only = std::ranges::all_of(features, is_encoders);

  std::vector<std::future<FeatureValues>> futures;
  for (std::size_t i = 0; i < states.size(); ++i) {
    futures.push_back(future_of([&] {
      if (embeddings[i].failure) std::rethrow_exception(embeddings[i].failure);
      auto finish = [count, encoders, embedding = std::move(embeddings[i]),
                     rest = encoder_only ? std::future<FeatureValues>()
                                         : language_model().start(features, states[i], stop,
                                                                  mode)]() mutable {
        FeatureValues read = rest.valid() ? rest.get() : FeatureValues();
        read.values.resize(count);
        if (encoders < count) read.values[encoders] = to_unit_scale(std::move(embedding.sum));
        read.usage.input_tokens += embedding.tokens;
        read.usage.computed_tokens += embedding.tokens;
        return read;
      };
      return std::async(std::launch::deferred, std::move(finish));
    }));
  }
  return futures;
}

FeatureValues Models::dry_run(std::span<const Feature* const> features,
                              std::string_view state) const {
  FeatureValues counted;
  if (!std::ranges::all_of(features, is_encoders))
    counted = language_model().dry_run(features, state);
  if (std::ranges::any_of(features, is_encoders))
    counted.usage.input_tokens += encoder().count_tokens(state);
  return counted;
}

double Models::cost(std::span<const Feature* const> features, std::string_view state) const {
  return std::ranges::all_of(features, is_encoders) ? 0 : language_model().cost(features, state);
}

}  // namespace sayso
