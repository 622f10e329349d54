#pragma once

#include <filesystem>

#include "checkpoint/checkpoint.h"
#include "sayso/decision.h"
#include "text/chat_format.h"

// How one model is read. The files are in recipes/, and docs/recipes.md says what each member
// means.
namespace sayso {

// Every word that Sayso puts in a prompt. A {} is filled in by `filled`.
struct Wording {
  std::string task, completion_task, scale_task, instructions;
  std::string text, question, options, answer, rating, keywords;
  std::string empty_state, yes, no, means;
  std::string ask_yes_or_no, ask_choice, ask_scale, ask_unlisted, ask_gist, ask_json;
  std::string ask_option, ask_option_after;
  std::string by_letter, by_number, by_keywords;
  std::string json_yes_or_no, json_scale, json_choice, json_independent;
  std::string canvas_task, canvas_lines, canvas_compact, canvas_partial;
};

std::string filled(std::string_view words, std::string_view first, std::string_view second = {});

struct Recipe {
  struct Example {
    std::string state;  // or none, for one more question on the last
    std::string question;
    std::string answer;
    std::string lettered_question;  // if any, these two take their place under letter scoring
    std::string lettered_answer;
  };

  // Defaults for the questions that meet all of its conditions.
  struct Rule {
    std::optional<QuestionType> type;
    std::optional<Scoring> scoring;
    std::optional<Layout> layout;
    std::optional<bool> described;  // some option is
    bool described_alike = false;   // all options have the same description
    Index min_options = 0;
    Index max_state_bytes = PTRDIFF_MAX;
    bool state_fits_list = false;  // it has no more bytes than the options

    Settings settings;
    std::optional<double> likeness;
    std::optional<double> yes_bias;
  };

  // Bounds on how much of the answer to an empty state is removed, in log-odds.
  struct Prior {
    double floor;       // below the best option's, to which the others' are raised,
    Index floor_up_to;  // in lists of at most this many
    double yes_to_nothing;
    double growth;
    double most_help;
    double most_hindrance;
  };

  struct Shortlists {
    std::string encoder;  // its name on the hub; empty if the recipe makes no shortlists
    Index short_state;    // bytes
    double pieces_per_word;
    double least_likeness;
    double escape_likeness;
    std::vector<std::string> escapes;
    std::vector<std::string> negations;
  };

  // After so many layers, only the token that is read goes on: see Plan::add_exit.
  struct ExitLayers {
    std::int32_t noul = kAllLayers;
    std::int32_t letters = kAllLayers;
    Index letters_up_to = 0;  // options shown. A longer list takes the late layers to search
  };

  std::vector<Markup> chat_formats;
  Style style;
  bool open_turn;                        // questions are asked within the model's own turn
  bool forks;                            // labels are read only where they part
  bool levels_by_text;                   // and not by number
  bool focus;                            // on the items that a question names
  std::vector<std::string> comparisons;  // words of a question that needs the other items too
  Wording wording;
  std::vector<Example> examples;
  std::vector<Rule> rules;
  Prior prior;
  Shortlists shortlists;
  ExitLayers exit_layers = {};
};

Recipe built_in_recipe(std::string_view name);

// The one in `file`, or without that the one that is built in for this model.
Recipe recipe_for(const Checkpoint& checkpoint, const Tokenizer& tokenizer,
                  const std::filesystem::path& file);

}  // namespace sayso
