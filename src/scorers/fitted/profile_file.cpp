// A profile as JSON. Files of every released version must keep opening.
#include <algorithm>
#include <charconv>

#include "base/fail.h"
#include "base/files.h"
#include "request/question.h"
#include "sayso/options.h"
#include "scorers/fitted/profile.h"

namespace sayso {
namespace {

constexpr std::string_view kFormat = "sayso-profile";
constexpr Index kMany = 1 << 24;

// JSON has doubles only. This one is written with the fewest digits that give the float back.
Json floats_json(std::span<const float> values) {
  Json::array_t out;
  for (const float value : values) {
    const std::string digits = std::format("{}", value);
    double shortest = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), shortest);
    out.emplace_back(static_cast<float>(shortest) == value ? shortest : value);
  }
  return out;
}

std::vector<float> read_floats(const Field& field, Index count) {
  const Json& values = field.json();
  const auto fits = [](const Json& value) {
    return value.is_number() && value > -1e30 && value < 1e30;
  };
  if (!values.is_array() || std::ssize(values) != count ||
      !std::all_of(values.begin(), values.end(), fits)) {
    field.refuse(std::format("must be an array of {} numbers", count));
  }
  return values.get<std::vector<float>>();
}

// Texts, and the ids of control tokens between them.
Json prompt_json(const Prompt& prompt) {
  Json out = Json::array();
  for (const auto& [text, control] : prompt.segments()) {
    if (!text.empty()) out.push_back(text);
    if (control != kNoToken) out.push_back(control);
  }
  return out;
}

Prompt read_prompt(const Field& field) {
  Prompt prompt;
  for (const Field& part : field.items(0, kMany, "parts")) {
    if (part.json().is_string()) {
      prompt.text(part.text());
    } else {
      prompt.control(static_cast<Token>(part.integer(0, kMany)));
    }
  }
  return prompt;
}

Json feature_json(const Feature& feature) {
  Json prompts = Json::array();
  for (const auto& [frame, answers, forks, exit_layer] : feature.prompts) {
    prompts.push_back({{"head", prompt_json(frame.head)},
                       {"after_state", frame.after_state},
                       {"tail", prompt_json(frame.tail)},
                       {"answers", answers},
                       {"forks", forks}});
  }
  return {{"source", kSourceNames[std::to_underlying(feature.source)]},
          {"width", feature.width},
          {"layers", feature.layers},
          {"prompts", prompts}};
}

Posed read_posed(const Field& field, Index options) {
  Posed posed{
      {read_prompt(field["head"]), field["after_state"].text(), read_prompt(field["tail"])}};
  for (const Field& answer : field["answers"].items(options, options, "answers")) {
    std::vector<Token>& tokens = posed.answers.emplace_back();
    for (const Field& token : answer.items(1, kMany, "tokens")) {
      tokens.push_back(static_cast<Token>(token.integer(0, kMany)));
    }
  }
  posed.forks = field["forks"] && field["forks"].flag();
  if (any_overlap(posed.answers)) field["answers"].refuse("cannot be told apart");
  return posed;
}

Feature read_feature(const Field& field) {
  const auto source = static_cast<Feature::Source>(field["source"].word(kSourceNames));
  const bool readout = source == Feature::Source::readout;
  const Index least = source == Feature::Source::encoder ? 0 : 1;
  Feature feature{source, field["width"].integer(1, kMany), field["layers"].integer(least, kMany)};
  for (const Field& prompt :
       field["prompts"].items(least, readout ? Settings::kMostOrders : least, "prompts")) {
    feature.prompts.push_back(read_posed(prompt, readout ? feature.width : 0));
  }
  return feature;
}

Json head_json(const Head& head) {
  Json terms = Json::array();
  for (const Head::Term& term : head.terms) {
    terms.push_back({{"feature", term.feature}, {"weights", floats_json(term.weights)}});
  }
  return {{"threshold", head.threshold ? Json(*head.threshold) : Json()},
          {"bias", floats_json(head.bias)},
          {"terms", std::move(terms)}};
}

Head read_head(const Field& field, Index outcomes, std::span<const Feature> features) {
  Head head{{}, read_floats(field["bias"], outcomes - 1)};
  if (field["threshold"]) head.threshold = field["threshold"].number(0, 1);
  for (const Field& term : field["terms"].items(1, kMany, "terms")) {
    const Index feature = term["feature"].integer(0, std::ssize(features) - 1);
    head.terms.push_back(
        {feature, read_floats(term["weights"], (outcomes - 1) * features[feature].width)});
  }
  return head;
}

Profile::Fitted read_fitted(const Field& field, std::span<const Feature> features) {
  Profile::Fitted fitted{read_question(field["question"]), field["instructions"].text(), {}};
  fitted.question.id = field["id"].text();
  const Index options = std::ssize(canonical_order(fitted.question));
  const bool independent = fitted.question.type == QuestionType::independent;
  const Index heads = independent ? options : 1;
  for (const Field& head : field["heads"].items(heads, heads, "heads")) {
    fitted.heads.push_back(read_head(head, independent ? 2 : options, features));
  }
  return fitted;
}

}  // namespace

Json profile_json(const Profile& profile) {
  Json out = {{"format", kFormat},
              {"version", Profile::kVersion},
              {"language_model", profile.language_model},
              {"language_model_revision", profile.language_model_revision},
              {"encoder_revision", profile.encoder_revision},
              {"chat_format", profile.chat_format},
              {"encoder", profile.encoder},
              {"encoder_window", profile.encoder_window},
              {"max_error", profile.max_error ? Json(*profile.max_error) : Json()},
              {"state_shapes", profile.state_shapes}};
  for (const Feature& feature : profile.features) out["features"].push_back(feature_json(feature));
  for (const auto& [state, feature, values] : profile.fingerprints) {
    out["probes"].push_back(
        {{"state", state}, {"feature", feature}, {"values", floats_json(values)}});
  }
  for (const Profile::Fitted& fitted : profile.questions()) {
    Json heads = Json::array();
    for (const Head& head : fitted.heads) heads.push_back(head_json(head));
    out["questions"].push_back({{"id", fitted.question.id},
                                {"instructions", fitted.instructions},
                                {"question", question_json(fitted.question)},
                                {"heads", std::move(heads)}});
  }
  return out;
}

Profile read_profile(const Json& json) {
  if (!json.is_object() || json.value("format", Json()) != kFormat) {
    fail(ErrorCode::invalid, "it is not a profile that sayso fit wrote");
  }
  const Field root(json);
  const Index version = root["version"].integer(1, kMany);
  if (version > Profile::kVersion) {
    fail(ErrorCode::invalid,
         "it has format version {}, and this Sayso reads up to {}; upgrade Sayso", version,
         Profile::kVersion);
  }
  Profile profile;
  profile.language_model = root["language_model"].text();
  profile.language_model_revision = root["language_model_revision"].content_or_empty();
  profile.encoder_revision = root["encoder_revision"].content_or_empty();
  profile.chat_format = root["chat_format"].text();
  profile.encoder = root["encoder"].text();
  profile.encoder_window = root["encoder_window"].integer(3, 8192);
  if (root["max_error"]) profile.max_error = root["max_error"].number(0, 1);
  if (version > 1) {
    for (const Field& shape : root["state_shapes"].items(1, kMany, "shapes"))
      profile.state_shapes.insert(shape.text());
  }
  for (const Field& field : root["features"].items(1, kMany, "features")) {
    const Feature& feature = profile.features.emplace_back(read_feature(field));
    const bool encoders = feature.source == Feature::Source::encoder;
    if ((encoders ? profile.encoder : profile.language_model).empty()) {
      field.refuse("needs a model that the profile does not name");
    }
    if (encoders && profile.features.size() > 1)
      field.refuse("is the encoder's, which must come first");
  }
  for (const Field& entry : root["probes"].items(1, 64, "probes")) {
    const Index feature = entry["feature"].integer(0, std::ssize(profile.features) - 1);
    profile.fingerprints.push_back({entry["state"].text(), feature,
                                    read_floats(entry["values"], profile.features[feature].width)});
  }
  for (const Field& fitted : root["questions"].items(1, Request::kMostQuestions, "questions")) {
    profile.add(read_fitted(fitted, profile.features));
  }
  return profile;
}

std::shared_ptr<const Profile> load_profile(const std::filesystem::path& path) {
  const std::string text = read_file(path);
  try {
    return std::make_shared<Profile>(read_profile(parse_json(text, {.values = Index{1} << 28})));
  } catch (const Error& error) {
    fail(ErrorCode::invalid, "the profile {}: {}", path.string(), error.what());
  }
}

}  // namespace sayso
