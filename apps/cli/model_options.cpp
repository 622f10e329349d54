#include "cli/model_options.h"

#include "base/fail.h"
#include "cli/terminal.h"
#include "learn/fit.h"
#include "learn/routing.h"

namespace sayso::cli {
namespace {
namespace fs = std::filesystem;

constexpr const char* kNone = "none";

// The commit of a model that came from the hub's cache.
std::string commit_of(const fs::path& model) {
  const auto snapshots = std::find(model.begin(), model.end(), "snapshots");
  return snapshots != model.end() && std::next(snapshots) != model.end() ? *std::next(snapshots)
                                                                         : "";
}

// A name by which the model can be found again from any folder.
std::string lasting_name(const std::string& name) {
  return name != kNone && fs::exists(name) ? fs::absolute(name).lexically_normal().string() : name;
}

}  // namespace

void ModelSource::declare(Options& options) {
  options.group("Model");
  options.text(
      "model", "NAME", name,
      "A folder, a GGUF file, or org/name[:file.gguf] on the hub, or none (the profile's, or " +
          std::string(kDefaultModel) + ")");
  options.text("revision", "REV", revision,
               "A branch, tag or commit on the hub (the profile's, or main)");
  options.flag("offline,local-files-only", offline_, "Never download");
}

fs::path ModelSource::fetch(const std::string& model, const std::string& at, bool refresh) const {
  std::optional<Progress> progress;
  const auto show = [&](std::string_view file, Index done, Index total) {
    if (stop.stop_requested()) throw cancellation();
    if (!progress || progress->label() != file) progress.emplace(std::string(file), "MB", 1e6);
    progress->update(done, static_cast<double>(done) / static_cast<double>(total));
  };
  return fetch_model(model, {at.empty() ? HubOptions().revision : at, offline_, refresh, show,
                             notify, stop, needs_chat_template});
}

bool ModelSource::is_on_disk(const std::string& model) const {
  try {
    fetch_model(model, {revision.empty() ? HubOptions().revision : revision, true, false, {}});
    return true;
  } catch (const Error&) {
    return false;
  }
}

void ModelOptions::declare(Options& options, bool takes_profile) {
  constexpr Index kMostTokens = 1 << 24;
  source.declare(options);
  options.text("chat-format", "NAME", engine.chat_format,
               "chatml, gemma4, llama3, llama2, smolvlm, zephyr or none (the model's own)");

  options.text("encoder", "NAME", encoder_,
               takes_profile
                   ? "A sentence encoder in place of the profile's"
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
  options.size("memory", engine.memory,
               "Budget for prompts in progress and in the cache (2GiB, or one full context)");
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
  options.choice<ConfidenceRule>("confidence", confidence, kConfidenceNames,
                                 "The formula for confidence (typesafe)");
}

void ModelOptions::declare_towers(Options& options) {
  engine.towers = true;
  options.group("Sight and hearing");
  options.text("mmproj", "NAME", mmproj_,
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
  std::string model = source.name.value_or(std::string(kDefaultModel));
  std::string encoder = kNone;
  if (const Profile* fitted = options.profile.get()) {
    if (!fitted->encoder.empty()) encoder = encoder_.value_or(fitted->encoder);
    if (!fitted->encoder.empty() && encoder == kNone)
      fail(ErrorCode::invalid, "the profile needs its encoder, {}", fitted->encoder);
    if (!fitted->language_model.empty()) model = source.name.value_or(fitted->language_model);
    if (options.chat_format == "auto") options.chat_format = fitted->chat_format;
    if (only != nullptr && !only->questions.empty()) {
      const Routing routing(*only, fitted);
      if (!routing.needs_language_model()) model = kNone;
      if (!routing.needs_encoder()) encoder = kNone;
    }
    // Gigabytes are not downloaded for the questions that a profile of the encoder does not cover.
    if (fitted->language_model.empty() && !source.name && model != kNone &&
        !source.is_on_disk(model)) {
      notify(std::format(
          "only the profile's questions can be answered; for others, give --model {}", model));
      model = kNone;
    }
  }
  if (!fs::exists(model)) options.name = model;
  if (!fs::exists(encoder)) options.encoder_name = encoder;
  return load(std::move(options), model, encoder);
}

std::unique_ptr<Engine> ModelOptions::load_for_fitting() {
  EngineOptions options = engine;
  options.name = lasting_name(source.name.value_or(std::string(kDefaultModel)));
  options.encoder_name = lasting_name(encoder_.value_or(std::string(kDefaultEncoder)));
  return load(options, options.name, options.encoder_name);
}

void ModelOptions::pin_revisions(Profile& fitted) const {
  for (const auto& [name, at, revision] :
       {std::tuple(fitted.language_model, source.revision, &fitted.language_model_revision),
        {fitted.encoder, "", &fitted.encoder_revision}}) {
    if (!name.empty() && !fs::exists(name)) *revision = commit_of(source.fetch(name, at));
  }
}

std::unique_ptr<Engine> ModelOptions::load(EngineOptions options, const std::string& model,
                                           const std::string& encoder) {
  source.needs_chat_template = options.chat_format == "auto";
  const Profile none;
  const Profile& fitted = options.profile ? *options.profile : none;
  const bool pinned = source.revision.empty() && model == fitted.language_model;
  options.notify = notify;
  options.towers &= mmproj_ != kNone && model != kNone;
  if (options.towers && !mmproj_.empty()) options.mmproj = source.fetch(mmproj_, "");
  if (encoder != kNone)
    options.encoder =
        source.fetch(encoder, encoder == fitted.encoder ? fitted.encoder_revision : "");
  return std::make_unique<Engine>(
      model != kNone
          ? source.fetch(model, pinned ? fitted.language_model_revision : source.revision)
          : fs::path(),
      options);
}

void declare_fitting(Options& options, FitOptions& fitting) {
  options.number("max-error", fitting.max_error, 0.0001, 0.5,
                 "Find thresholds that keep the error rate within this");
  options.number("held-out", fitting.held_out, 0.05, 0.9,
                 "The share of rows that is then kept for them (0.3)");
}

void check_fits(const Engine& engine, const Request& request) {
  const EngineInfo& info = engine.info();
  if (const Index longest = engine.dry_run(request).longest_prompt; longest > info.max_context) {
    throw TooManyTokens("the prompt", longest, info.max_context, info.context_limited_by);
  }
}

}  // namespace sayso::cli
