#include "sayso/store.h"

#include "base/fail.h"
#include "scorers/fitted/fitted_scorer.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;

constexpr const char* kNone = "none";

// Leaves out the models that these questions do not need.
void drop_unused(const Profile& profile, const Request& only, std::string& model,
                 std::string& encoder) {
  const FittedHeads heads(profile, only);
  const std::size_t encoders =
      std::ranges::count(heads.features(), Feature::Source::encoder, &Feature::source);
  if (heads.size() == only.questions.size() && encoders == heads.features().size()) model = kNone;
  if (encoders == 0) encoder = kNone;
}

}  // namespace

HubOptions ModelStore::at(const std::string& revision) const {
  HubOptions hub = hub_;
  if (!revision.empty()) hub.revision = revision;
  return hub;
}

bool ModelStore::is_on_disk(const std::string& name, const std::string& revision) const {
  HubOptions hub = at(revision);
  hub.offline = true;
  try {
    return !fetch_model(name, hub).empty();
  } catch (const Error&) {
    return false;
  }
}

fs::path ModelStore::locate(const ModelNames& names, EngineOptions& options,
                            const Request* only) const {
  const Profile no_profile;
  const Profile& profile = options.profile ? *options.profile : no_profile;
  const bool of_encoder_alone = options.profile && profile.language_model.empty();
  std::string model = names.model.value_or(
      profile.language_model.empty() ? std::string(kDefaultModel) : profile.language_model);
  std::string encoder = profile.encoder.empty() ? kNone : names.encoder.value_or(profile.encoder);
  if (!profile.encoder.empty() && encoder == kNone)
    fail(ErrorCode::invalid, "the profile needs its encoder, {}", profile.encoder);
  if (options.chat_format == "auto") options.chat_format = profile.chat_format;
  if (options.profile && only != nullptr && !only->questions.empty())
    drop_unused(profile, *only, model, encoder);
  // Gigabytes are not downloaded for the questions that a profile of the encoder does not cover.
  if (of_encoder_alone && !names.model && model != kNone && !is_on_disk(model, names.revision)) {
    options.notify(
        spell_options("only the profile's questions can be answered; for others, give `model` ") +
        model);
    model = kNone;
  }

  if (encoder != kNone) {
    if (!fs::exists(encoder)) options.encoder_name = encoder;
    options.encoder =
        fetch_model(encoder, at(encoder == profile.encoder ? profile.encoder_revision : ""));
  }
  if (model == kNone) return {};
  if (names.encoder != kNone) {
    options.find_shortlist_encoder = [hub = hub_, chosen = names.encoder](const std::string& name) {
      return fetch_model(chosen.value_or(name), hub);
    };
  }
  options.towers &= names.mmproj != kNone;
  if (options.towers && !names.mmproj.empty()) options.mmproj = fetch_model(names.mmproj, hub_);
  if (options.name.empty() && !fs::exists(model)) options.name = model;
  const bool pinned = names.revision.empty() && model == profile.language_model;
  HubOptions hub = at(pinned ? profile.language_model_revision : names.revision);
  hub.needs_chat_template = options.chat_format == "auto";
  return fetch_model(model, hub);
}

std::unique_ptr<Engine> ModelStore::load(const ModelNames& names, EngineOptions options,
                                         const Request* only) const {
  const fs::path model = locate(names, options, only);
  return std::make_unique<Engine>(model, options);
}

fs::path ModelStore::pull(const ModelNames& names) const {
  HubOptions hub = at(names.revision);
  hub.refresh = true;
  const fs::path model = fetch_model(names.model.value_or(std::string(kDefaultModel)), hub);
  std::string encoder;
  try {
    const Checkpoint checkpoint = Checkpoint::open(model);
    encoder = recipe_for(checkpoint, load_tokenizer(checkpoint), {}).shortlists.encoder;
  } catch (const Error&) {  // an encoder or a tower has no recipe
  }
  if (!encoder.empty()) fetch_model(encoder, hub_);
  return model;
}

std::string ModelStore::commit_of(const std::string& name, const std::string& revision) const {
  if (name.empty() || fs::exists(name)) return "";
  HubOptions hub = at(revision);
  hub.needs_chat_template = false;
  const fs::path path = fetch_model(name, hub);
  const auto snapshots = std::find(path.begin(), path.end(), "snapshots");
  return snapshots != path.end() && std::next(snapshots) != path.end() ? *std::next(snapshots) : "";
}

}  // namespace sayso
