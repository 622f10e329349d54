#include "engine/loading.h"

#include "base/fail.h"
#include "sayso/engine.h"
#include "scorers/canvas/canvas_scorer.h"
#include "scorers/fitted/fitted_scorer.h"
#include "scorers/logits/logits_scorer.h"

namespace sayso {
namespace {

std::shared_ptr<Encoder> shortlist_encoder(const FeatureReader& models,
                                           const EngineOptions& options) {
  const std::string& name = models.model->recipe.shortlists.encoder;
  if (name.empty()) return nullptr;
  if (!options.find_shortlist_encoder) return models.encoder;
  return std::make_shared<Encoder>(Checkpoint::open(options.find_shortlist_encoder(name)), options);
}

}  // namespace

FeatureReader load_models(const std::filesystem::path& model, const EngineOptions& options) {
  if (model.empty() && options.encoder.empty())
    fail(ErrorCode::invalid, "there is neither a model nor an encoder to load");
  FeatureReader models;
  if (!options.encoder.empty()) {
    models.encoder = std::make_shared<Encoder>(
        Checkpoint::open(options.encoder), options,
        options.profile ? options.profile->encoder_window : Encoder::kUsualWindow);
    models.encoder_name =
        options.encoder_name.empty() ? model_name(options.encoder) : options.encoder_name;
  }
  if (!model.empty()) {
    models.model = std::make_shared<PromptedModel>(Checkpoint::open(model), options);
    models.model_name = options.name.empty() ? model_name(model) : options.name;
  }
  return models;
}

std::vector<std::unique_ptr<Scorer>> make_scorers(const FeatureReader& models,
                                                  const EngineOptions& options) {
  std::vector<std::unique_ptr<Scorer>> scorers;
  if (options.profile)
    scorers.push_back(std::make_unique<FittedScorer>(options.profile, models, options.notify));
  if (models.model && models.model->kind == ModelKind::diffusion) {
    scorers.push_back(std::make_unique<CanvasScorer>(models.model, options.max_canvas));
  } else if (models.model) {
    scorers.push_back(
        std::make_unique<LogitsScorer>(models.model, shortlist_encoder(models, options)));
  }
  return scorers;
}

EngineInfo describe(const FeatureReader& models, const EngineOptions& options) {
  EngineInfo info = models.info();
  info.name = models.model ? models.model_name : models.encoder_name;
  info.fingerprint =
      std::format("{}{} {} {} {}", models.encoder ? models.encoder->info().fingerprint : "",
                  models.model ? info.fingerprint : "", options.max_canvas,
                  std::to_underlying(info.precision), info.chat_format);
  return info;
}

}  // namespace sayso
