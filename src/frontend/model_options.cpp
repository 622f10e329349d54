#include "frontend/model_options.h"

#include "base/fail.h"
#include "engine/loading.h"
#include "frontend/terminal.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;

// A name by which the model can be found again from any folder.
std::string lasting_name(const std::string& name) {
  return name != "none" && fs::exists(name) ? fs::absolute(name).lexically_normal().string() : name;
}

}  // namespace

void ModelSource::declare(Options& options) {
  options.group("Model");
  options.text(
      "model", "NAME", names.model,
      "A folder, a GGUF file, or org/name[:file.gguf] on the hub, or none (the profile's, or " +
          std::string(kDefaultModel) + ")");
  options.text("revision", "REV", names.revision,
               "A branch, tag or commit on the hub (the profile's, or main)");
  options.flag("offline,local-files-only", offline_, "Never download");
}

ModelStore ModelSource::store() const {
  HubOptions hub;
  hub.offline = offline_;
  hub.notify = notify;
  hub.stop = stop;
  hub.progress = [stop = stop, bar = std::make_shared<std::optional<Progress>>()](
                     std::string_view file, Index done, Index total) {
    if (stop.stop_requested()) throw cancellation();
    if (!*bar || (*bar)->label() != file) bar->emplace(std::string(file), "MB", 1e6);
    (*bar)->update(done, static_cast<double>(done) / static_cast<double>(total));
    if (done == total) bar->reset();
  };
  return ModelStore(std::move(hub));
}

ModelOptions::ModelOptions() {
  engine.towers = false;
  engine.notify = notify;
}

void ModelOptions::declare(Options& options, bool takes_profile) {
  constexpr Index kMostTokens = 1 << 24;
  source.declare(options);
  options.text(
      "chat-format", "NAME", engine.chat_format,
      "chatml, smollm3, gemma4, llama3, llama2, smolvlm, zephyr or none (the model's own)");
  options.text("recipe", "FILE", engine.recipe, "How the model is read (the one built in for it)");
  options.text("encoder", "NAME", source.names.encoder,
               takes_profile
                   ? "A sentence encoder, or none (the profile's, and the recipe's for long lists)"
                   : "A sentence encoder, or none (" + std::string(kDefaultEncoder) + ")");
  if (takes_profile)
    options.text("profile", "FILE", profile_path,
                 "Answers the questions that sayso fit fitted it for");

  options.group("Engine");
  options.choice<Precision>("precision", engine.precision, kPrecisionNames,
                            "f32 is the slow reference (int8)");
  options.choice<Device>("device", engine.device, kDeviceNames,
                         "Where the models run (auto: on a GPU, if there is one)");
  options.size("device-memory", engine.device_memory,
               "Budget on a GPU; weights past it are streamed in (all that is free)");
  options.integer("threads", engine.threads, 1, 1024,
                  "Threads (the cores that this process may use)");
  options.text("isa", "NAME", engine.isa, "An instruction set from --version (the fastest)");
  options.integer("max-context", engine.max_context, 1, kMostTokens,
                  "Refuse longer prompts (the model's context)");
  options.integer("max-request-tokens", engine.max_request_tokens, 1, kMostTokens,
                  "Refuse requests with more tokens in all (262144)");
  options.size("memory", engine.memory, "Budget for prompts in progress and in the cache (2GiB)");
  options.integer("slice", engine.slice, 8, 4096,
                  "Tokens in one pass (256, more on many cores or a GPU)");
  options.integer("max-canvas", engine.max_canvas, 8, 256,
                  "Tokens on a diffusion model's canvas; more questions are split (64)");
  options.text("cache-dir", "DIR", engine.cache_dir,
               "Where packed weights are kept (~/.cache/sayso)");

  Settings& settings = engine.settings;
  options.group("Reading (a request's own fields come first)");
  options.choice<Scoring>("scoring", settings.scoring, kScoringNames,
                          "What is read from the model");
  options.choice<Style>("style", settings.style, kStyleNames, "The form of the prompt");
  options.choice<Layout>("layout", settings.layout, kLayoutNames, "What comes first in the prompt");
  options.integer("examples", settings.examples, 0, Settings::kMostExamples,
                  "Worked examples ahead of the state");
  options.integer("orders", settings.orders, 1, Settings::kMostOrders,
                  "Orders of the options to average");
  options.number("prior", settings.prior, 0, 1,
                 "How much of the answer to an empty state to remove, from 0 to 1");
  options.number("temperature", settings.temperature, 0.01, 100,
                 "Above 1 flattens the probabilities (1)");
  options.integer("shortlist", settings.shortlist, 0, Request::kMostOptions,
                  "Options of a long list that the encoder picks to be read; 0 reads all");
  options.choice<ConfidenceRule>("confidence", confidence, kConfidenceNames,
                                 "The formula for confidence (typesafe)");
}

void ModelOptions::declare_towers(Options& options) {
  engine.towers = true;
  options.group("Sight and hearing");
  options.text("mmproj", "NAME", source.names.mmproj,
               "A file of towers, or org/name:file on the hub, or none (the model's own)");
  options.integer("picture-tokens", engine.picture_tokens, 16, 4096,
                  "The most tokens for one picture (the model's usual number)");
}

const std::shared_ptr<const Profile>& ModelOptions::profile() {
  if (!profile_ && !profile_path.empty()) profile_ = load_profile(profile_path);
  return profile_;
}

std::unique_ptr<Engine> ModelOptions::load(const Request* only) {
  profile();
  EngineOptions options = engine;
  options.profile = std::exchange(profile_, nullptr);  // a server that reloads reads it again
  return source.store().load(source.names, std::move(options), only);
}

Fit ModelOptions::fit(const Request& workflow, std::span<const LabelledRow> rows,
                      const FitOptions& fitting) const {
  const ModelStore store = source.store();
  const ModelNames& names = source.names;
  EngineOptions options = engine;
  options.name = lasting_name(names.model.value_or(std::string(kDefaultModel)));
  options.encoder_name = lasting_name(names.encoder.value_or(std::string(kDefaultEncoder)));
  if (options.encoder_name != "none") options.encoder = store.fetch(options.encoder_name);
  const fs::path model = store.locate(names, options);
  Fit fitted = fit_profile(load_models(model, options), workflow, rows, fitting);
  Profile& profile = fitted.profile;
  profile.language_model_revision = store.commit_of(profile.language_model, names.revision);
  profile.encoder_revision = store.commit_of(profile.encoder, "");
  return fitted;
}

std::vector<fs::path> ModelOptions::files() const {
  std::vector<fs::path> all = {profile_path, engine.recipe, source.names.mmproj};
  for (const std::string& model :
       {source.names.model.value_or(""), source.names.encoder.value_or("")}) {
    all.emplace_back(model);
    std::error_code no_folder;
    for (const fs::directory_entry& file : fs::directory_iterator(model, no_folder)) {
      const std::string name = file.path().filename();
      if (name.contains("config") || name.contains("tokenizer") || name.contains("template") ||
          name.contains(".safetensors"))
        all.push_back(file.path());
    }
  }
  return all;
}

void declare_fitting(Options& options, FitOptions& fitting) {
  options.number("max-error", fitting.max_error, 0.0001, 0.5,
                 "Find thresholds that keep the error rate within this");
  options.number("held-out", fitting.held_out, 0.05, 0.9,
                 "The share of rows that is then kept for them (0.3)");
}

}  // namespace sayso
