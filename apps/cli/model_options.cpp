#include "cli/model_options.h"

#include "cli/terminal.h"

namespace sayso::cli {

void ModelSource::declare(Options& options) {
  options.group("Model");
  options.text("model", "NAME", name,
               "A folder, a GGUF file, or org/name[:file.gguf] on the hub (" + name + ")");
  options.text("revision", "REV", hub_.revision, "A branch, tag or commit on the hub (main)");
  options.flag("offline,local-files-only", hub_.offline, "Never download");
}

std::filesystem::path ModelSource::fetch(bool refresh) const {
  std::optional<Progress> progress;
  HubOptions hub = hub_;
  hub.refresh = refresh;
  hub.progress = [&](std::string_view file, Index done, Index total) {
    if (!progress || progress->label() != file) progress.emplace(std::string(file), "MB", 1e6);
    progress->update(done, static_cast<double>(done) / static_cast<double>(total));
  };
  return fetch_model(name, hub);
}

void ModelOptions::declare(Options& options) {
  constexpr Index kMostTokens = 1 << 24;
  source.declare(options);
  options.text("chat-format", "NAME", engine.chat_format,
               "chatml, llama3, llama2, zephyr or none (the model's own)");

  options.group("Engine");
  options.choice<Precision>("precision", engine.precision, kPrecisionNames,
                            "f32 is the slow reference (int8)");
  options.integer("threads", engine.threads, 1, 1024,
                  "Threads (the cores that this process may use)");
  options.text("isa", "NAME", engine.isa, "An instruction set from --version (the fastest)");
  options.integer("max-context", engine.max_context, 1, kMostTokens,
                  "Refuse longer prompts (the model's context)");
  options.integer("max-request-tokens", engine.max_request_tokens, 1, kMostTokens,
                  "Refuse requests with more tokens in all (262144)");
  options.size("memory", engine.memory,
               "Budget for prompts in progress and in the cache (2GiB, or one full context)");
  options.integer("slice", engine.slice, 8, 4096, "Tokens in one pass (256, more on many cores)");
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

std::unique_ptr<Engine> ModelOptions::load() const {
  EngineOptions options = engine;
  options.notify = notify;
  if (!std::filesystem::exists(source.name)) options.name = source.name;
  return std::make_unique<Engine>(source.fetch(), options);
}

}  // namespace sayso::cli
