#include "scorers/prompt/recipe.h"

#include <map>

#include "base/fail.h"
#include "base/files.h"
#include "request/settings.h"

namespace sayso {

// The files of recipes/, by name. CMake writes this function.
const std::map<std::string_view, std::string_view>& recipe_files();

namespace {

constexpr Index kAnyCount = 1 << 30;
constexpr double kAnyAmount = 1e6;

constexpr std::pair<std::string_view, std::string Wording::*> kWords[] = {
    {"task", &Wording::task},
    {"completion_task", &Wording::completion_task},
    {"scale_task", &Wording::scale_task},
    {"instructions", &Wording::instructions},
    {"text", &Wording::text},
    {"question", &Wording::question},
    {"options", &Wording::options},
    {"answer", &Wording::answer},
    {"rating", &Wording::rating},
    {"keywords", &Wording::keywords},
    {"empty_state", &Wording::empty_state},
    {"yes", &Wording::yes},
    {"no", &Wording::no},
    {"means", &Wording::means},
    {"ask_yes_or_no", &Wording::ask_yes_or_no},
    {"ask_choice", &Wording::ask_choice},
    {"ask_scale", &Wording::ask_scale},
    {"ask_unlisted", &Wording::ask_unlisted},
    {"ask_gist", &Wording::ask_gist},
    {"ask_json", &Wording::ask_json},
    {"ask_option", &Wording::ask_option},
    {"ask_option_after", &Wording::ask_option_after},
    {"by_letter", &Wording::by_letter},
    {"by_number", &Wording::by_number},
    {"by_keywords", &Wording::by_keywords},
    {"json_yes_or_no", &Wording::json_yes_or_no},
    {"json_scale", &Wording::json_scale},
    {"json_choice", &Wording::json_choice},
    {"json_independent", &Wording::json_independent},
    {"canvas_task", &Wording::canvas_task},
    {"canvas_lines", &Wording::canvas_lines},
    {"canvas_compact", &Wording::canvas_compact},
    {"canvas_partial", &Wording::canvas_partial}};

std::vector<std::string> read_texts(const Field& list) {
  std::vector<std::string> texts;
  if (!list) return texts;
  for (const Field& item : list.items(0, kAnyCount, "texts")) texts.push_back(item.text());
  return texts;
}

bool is_set(const Field& flag) {
  return flag && flag.flag();
}

Markup read_markup(const Field& field) {
  field.allow_only({"signs", "unless", "control", "begins", "trims", "system", "user", "assistant",
                    "user_after_system", "default_system", "empty_thought", "thought_sign",
                    "before_answer"});
  Markup markup;
  markup.name = field.key();
  markup.signs = read_texts(field["signs"]);
  markup.unless = read_texts(field["unless"]);
  markup.control = field["control"].content_or_empty();
  markup.begins = is_set(field["begins"]);
  markup.trims = is_set(field["trims"]);
  for (int role = 0; const char* key : {"system", "user", "assistant"}) {
    const std::vector<Field> around = field[key].items(2, 2, "texts");
    markup.openings[role] = around[0].text();
    markup.closings[role++] = around[1].text();
  }
  markup.user_after_system =
      field["user_after_system"] ? field["user_after_system"].text() : markup.openings[1];
  markup.default_system = field["default_system"].content_or_empty();
  markup.empty_thought = field["empty_thought"].content_or_empty();
  markup.thought_sign = field["thought_sign"].content_or_empty();
  markup.before_answer = field["before_answer"].content_or_empty();
  return markup;
}

Wording read_wording(const Field& field) {
  Wording wording;
  for (const auto& [key, member] : kWords) wording.*member = field[key].text();
  for (const Field& entry : field.members(0, kAnyCount, "texts")) {
    if (!std::ranges::contains(kWords, entry.key(), [](const auto& word) { return word.first; }))
      entry.refuse("is not a part of the wording");
  }
  return wording;
}

Recipe::Example read_example(const Field& field) {
  field.allow_only({"state", "question", "answer", "lettered_question", "lettered_answer"});
  return {field["state"].content_or_empty(), field["question"].text(), field["answer"].text(),
          field["lettered_question"].content_or_empty(),
          field["lettered_answer"].content_or_empty()};
}

Recipe::Rule read_rule(const Field& field) {
  field.allow_only({"if", "scoring", "layout", "examples", "orders", "prior", "temperature",
                    "shortlist", "likeness", "yes_bias"});
  Recipe::Rule rule;
  rule.settings = read_settings(field);
  if (rule.settings.scoring == Scoring::json || rule.settings.scoring == Scoring::canvas)
    field["scoring"].refuse("must be labels or letters");
  if (const Field f = field["likeness"]) rule.likeness = f.number(0, 1000);
  if (const Field f = field["yes_bias"]) rule.yes_bias = f.number(-100, 100);
  const Field when = field["if"];
  if (!when) return rule;
  when.allow_only({"type", "scoring", "layout", "described", "described_alike", "min_options",
                   "max_state_bytes", "state_fits_list"});
  if (const Field f = when["type"])
    rule.type = static_cast<QuestionType>(f.word(kQuestionTypeNames));
  rule.scoring = read_settings(when).scoring;
  rule.layout = read_settings(when).layout;
  if (const Field f = when["described"]) rule.described = f.flag();
  if (const Field f = when["min_options"]) rule.min_options = f.integer(0, kAnyCount);
  if (const Field f = when["max_state_bytes"]) rule.max_state_bytes = f.integer(0, kAnyCount);
  rule.described_alike = is_set(when["described_alike"]);
  rule.state_fits_list = is_set(when["state_fits_list"]);
  return rule;
}

Recipe::Prior read_prior(const Field& field) {
  field.allow_only(
      {"floor", "floor_up_to", "yes_to_nothing", "growth", "most_help", "most_hindrance"});
  const auto amount = [&](const char* key) { return field[key].number(0, kAnyAmount); };
  return {amount("floor"),
          field["floor_up_to"].integer(0, kAnyCount),
          field["yes_to_nothing"].number(-kAnyAmount, kAnyAmount),
          amount("growth"),
          amount("most_help"),
          amount("most_hindrance")};
}

Recipe::Shortlists read_shortlists(const Field& field) {
  if (!field) return {};
  field.allow_only({"encoder", "short_state", "pieces_per_word", "least_likeness",
                    "escape_likeness", "escapes", "negations"});
  return {field["encoder"].text(),
          field["short_state"].integer(0, kAnyCount),
          field["pieces_per_word"].number(1, kAnyAmount),
          field["least_likeness"].number(-1, 1),
          field["escape_likeness"].number(-1, 1),
          read_texts(field["escapes"]),
          read_texts(field["negations"])};
}

Recipe::ExitLayers read_exit_layers(const Field& field) {
  if (!field) return {};
  field.allow_only({"noul", "letters", "letters_up_to"});
  const auto layer = [&](const char* key) {
    return field[key] ? static_cast<std::int32_t>(field[key].integer(1, kAnyCount)) : kAllLayers;
  };
  return {layer("noul"), layer("letters"),
          field["letters_up_to"] ? field["letters_up_to"].integer(0, kAnyCount) : kAnyCount};
}

Json built_in_json(std::string_view name) {
  const auto file = recipe_files().find(std::format("{}.json", name));
  if (file == recipe_files().end()) fail(ErrorCode::invalid, "no recipe is named {:.100}", name);
  return parse_json(file->second);
}

// A recipe says only how it differs from its base, as a JSON merge patch.
Json with_base(const Json& patch) {
  const Field base = Field(patch)["base"];
  const Json under = built_in_json(base ? base.text() : "plain");
  Json whole = !base || base.text() == "plain" ? under : with_base(under);
  whole.merge_patch(patch);
  return whole;
}

Recipe read_recipe(const Json& patch) {
  const Json json = with_base(patch);
  const Field root = Field(json).tagged("recipe");
  root.allow_only({"about", "base", "models", "chat_formats", "style", "open_turn", "forks",
                   "levels_by_text", "focus", "comparisons", "wording", "examples", "rules",
                   "prior", "shortlists", "exit_layers"});
  Recipe recipe{{},
                static_cast<Style>(root["style"].word(kStyleNames)),
                root["open_turn"].flag(),
                root["forks"].flag(),
                root["levels_by_text"].flag(),
                root["focus"].flag(),
                read_texts(root["comparisons"]),
                read_wording(root["wording"]),
                {},
                {},
                read_prior(root["prior"]),
                read_shortlists(root["shortlists"]),
                read_exit_layers(root["exit_layers"])};
  for (const Field& format : root["chat_formats"].members(1, kAnyCount, "formats"))
    recipe.chat_formats.push_back(read_markup(format));
  for (const Field& example : root["examples"].items(0, Settings::kMostExamples, "examples"))
    recipe.examples.push_back(read_example(example));
  for (const Field& rule : root["rules"].items(0, kAnyCount, "rules"))
    recipe.rules.push_back(read_rule(rule));
  return recipe;
}

// How many marks of a model the checkpoint has, or 0 unless it has them all.
std::size_t marks_met(const Json& marks, const Checkpoint& checkpoint, const TokenizerSpec& spec) {
  Field(marks).allow_only({"architecture", "width", "vocabulary", "template_has"});
  const std::string family = checkpoint.architecture();
  const Json& settings = checkpoint.metadata;
  const Json width =
      settings.value("hidden_size", settings.value(family + ".embedding_length", Json()));
  const Json vocabulary = settings.value("vocab_size", Json(spec.vocabulary.size()));
  const bool met = marks.value("architecture", family) == family &&
                   marks.value("width", width) == width &&
                   marks.value("vocabulary", vocabulary) == vocabulary &&
                   spec.chat_template.contains(marks.value("template_has", ""));
  return met ? marks.size() : 0;
}

}  // namespace

std::string filled(std::string_view words, std::string_view first, std::string_view second) {
  try {
    return std::vformat(words, std::make_format_args(first, second));
  } catch (const std::format_error&) {
    fail(ErrorCode::bad_model, "the recipe's wording \"{}\" has a stray or a spare brace", words);
  }
}

Recipe built_in_recipe(std::string_view name) {
  return read_recipe(built_in_json(name));
}

Recipe recipe_for(const Checkpoint& checkpoint, const Tokenizer& tokenizer,
                  const std::filesystem::path& file) {
  if (!file.empty()) {
    return at_place(file.string(), [&] { return read_recipe(parse_json(read_file(file))); });
  }
  std::pair<std::size_t, std::string> best = {0, "plain"};
  for (const auto& [name, text] : recipe_files()) {
    for (const Json& marks : parse_json(text).value("models", Json::array())) {
      if (const std::size_t met = marks_met(marks, checkpoint, tokenizer.spec()); met > best.first)
        best = {met, std::filesystem::path(name).stem()};
    }
  }
  return built_in_recipe(best.second);
}

}  // namespace sayso
