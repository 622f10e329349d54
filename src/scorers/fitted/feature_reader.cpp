#include "scorers/fitted/feature_reader.h"

#include <ranges>

#include "base/fail.h"

namespace sayso {
namespace {

bool is_encoders(const Feature* feature) {
  return feature->source == Feature::Source::encoder;
}

void check_loaded(const FeatureReader& reader, std::span<const Feature* const> features) {
  for (const Feature* feature : features) {
    if (is_encoders(feature) ? reader.encoder != nullptr : reader.model != nullptr) continue;
    if (is_encoders(feature))
      fail(ErrorCode::unavailable, "the profile needs its encoder, and none is loaded");
    fail(ErrorCode::unavailable,
         "the profile reads this question with a language model, and none is loaded; name it with "
         "`model`");
  }
}

// `model` is null if no feature needs it. The references are not used after the co_await.
Coroutine<FeatureValues> read_features(PromptedModel* model,
                                       std::span<const Feature* const> features,
                                       const std::string& state, Encoder::Embedding embedding,
                                       const std::stop_token& stop, bool alone) {
  if (embedding.failure) std::rethrow_exception(embedding.failure);
  const std::size_t encoders = std::ranges::find_if(features, is_encoders) - features.begin();
  FeatureValues read{std::vector<std::vector<float>>(features.size())};
  if (model != nullptr) {
    const auto plan = std::make_shared<Plan>();
    PlanWriter writer = model->compiler.writer(*plan, state, model->network.limits());
    const FeaturePlan places(features, writer);
    PlanResult result = co_await model->network.runner().submit(plan, stop, alone);
    read.values = places.collect(result.readings, std::move(result.sums));
    count_tokens(*plan, read.usage);
    read.usage.computed_tokens = result.computed;
  }
  if (encoders < read.values.size())
    read.values[encoders] = to_unit_scale(std::move(embedding.sum));
  read.usage.input_tokens += embedding.tokens;
  read.usage.computed_tokens += embedding.tokens;
  co_return read;
}

}  // namespace

std::vector<Task<FeatureValues>> FeatureReader::start(std::span<const Feature* const> features,
                                                      std::span<const std::string> states,
                                                      const std::stop_token& stop,
                                                      bool alone) const {
  check_loaded(*this, features);
  std::vector<Encoder::Embedding> embeddings(states.size());
  if (std::ranges::any_of(features, is_encoders)) embeddings = encoder->embed(states, stop);
  PromptedModel* needed = std::ranges::all_of(features, is_encoders) ? nullptr : model.get();
  std::vector<Task<FeatureValues>> tasks;
  for (auto&& [state, embedding] : std::views::zip(states, embeddings))
    tasks.push_back(
        read_features(needed, features, state, std::move(embedding), stop, alone).start());
  return tasks;
}

Reply FeatureReader::dry_run(std::span<const Feature* const> features,
                             std::string_view state) const {
  check_loaded(*this, features);
  Reply counts;
  if (std::ranges::any_of(features, is_encoders))
    counts.input_tokens = encoder->count_tokens(state);
  if (std::ranges::all_of(features, is_encoders)) return counts;
  Plan plan;
  const TokenLimits limits = model->network.dry_run_limits();
  PlanWriter writer = model->compiler.writer(plan, state, limits);
  const FeaturePlan places(features, writer);
  count_tokens(plan, counts);
  return counts;
}

double FeatureReader::cost(std::span<const Feature* const> features, std::string_view state) const {
  if (std::ranges::all_of(features, is_encoders)) return 0;
  Plan plan;
  PlanWriter writer = model->compiler.writer(plan, state, model->network.limits());
  const FeaturePlan places(features, writer);
  const Index layers = shape().layers;
  return static_cast<double>(writer.fresh_tokens() * std::min<Index>(plan.layers(), layers)) /
         static_cast<double>(layers);
}

}  // namespace sayso
