#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sayso/media.h"

namespace sayso {

enum class QuestionType {
  noul,         // yes or no
  choice,       // one of the options
  score,        // a level of a scale; the options are the levels, lowest first
  independent,  // yes or no for each option on its own
};
inline constexpr std::string_view kQuestionTypeNames[] = {"noul", "choice", "score", "independent"};

struct Option {
  std::string name;  // a score's levels have none; a noul's options are "true" and "false", if any
  std::string description = {};
  std::string json = {};  // the description as it was sent, if that was an object or an array
};

// What is read from the model.
enum class Scoring {
  automatic,
  letters,  // a one-token code for each option
  labels,   // the options' own text
  json,     // the question's value in a JSON object of all the answers
  canvas,   // one step of a diffusion model, which is read in no other way
};
inline constexpr std::string_view kScoringNames[] = {"auto", "letters", "labels", "json", "canvas"};

enum class Style { automatic, chat, completion };
inline constexpr std::string_view kStyleNames[] = {"auto", "chat", "completion"};

enum class Layout {
  automatic,
  state_first,     // the questions share the state
  question_first,  // the question and its options stay cached from state to state
  unlisted,        // the state first, and a choice's labels are read without being listed
};
inline constexpr std::string_view kLayoutNames[] = {"auto", "state_first", "question_first",
                                                    "unlisted"};

// How answers are read. What is unset here falls to the engine's settings, and then to the
// model's recipe, which looks only at the one question and its state.
struct Settings {
  static constexpr int kMostExamples = 64;
  static constexpr int kMostOrders = 32;

  std::optional<Scoring> scoring;
  std::optional<Style> style;
  std::optional<Layout> layout;
  std::optional<int> examples;  // worked examples ahead of the state
  std::optional<int> orders;    // of the options, averaged
  std::optional<double> prior;  // from 0 to 1: how much of the answer to an empty state is removed
  std::optional<double> temperature;  // above 1 flattens the probabilities
  std::optional<int>
      shortlist;              // how many of a choice's options the encoder picks; 0 leaves it out
  std::optional<bool> focus;  // a question reads only the items of the state that it names
};

struct Question {
  std::string id;
  QuestionType type = QuestionType::noul;
  std::string instructions;
  std::vector<Option> options = {};
  Settings settings = {};  // which come before the request's
};

// Settings with every default filled in.
struct Method {
  Scoring scoring = Scoring::letters;
  Style style = Style::chat;
  Layout layout = Layout::state_first;
  int examples = 0;
  int orders = 1;
  double prior = 0;
  double temperature = 1;       // the recipe's times the caller's
  int shortlist = 0;            // how many options were shown, if the encoder picked them
  double likeness = 0;          // the weight of its cosines in the scores
  double yes_bias = 0;          // added to the log-odds of a yes
  bool lacked_encoder = false;  // so the whole list was read
  bool focused = false;         // on the items that the question names
};

// How a diffusion model's canvas is read. Other models ignore these.
struct CanvasSettings {
  static constexpr int kMostSamples = 32;

  std::optional<int> samples;  // reads with different noise; none for one, and more if it is unsure
  int auto_max = 4;
  double auto_threshold = 0.1;  // entropy, in nats
  std::int32_t seed = 42;
  std::optional<int> chunk_rows;  // the widest canvas
  bool shared_prompt = false;     // each chunk's prompt lists all of the questions
};

enum class Mode {
  shared,       // one tree, which also shares its prefixes with other requests
  independent,  // each question from its first token, alone. The same answers, slower
};
inline constexpr std::string_view kModeNames[] = {"shared", "independent"};

// What questions are about. A profile's thresholds hold only for the shapes that it was fitted on.
struct State {
  std::string text;  // as the model reads it
  // If it came from an object or an array, as parse_request gives them: its shape, and that JSON,
  // from which a question can name items. The JSON counts only while it matches the text.
  std::string shape = {};
  std::string json = {};
};

struct Request {
  static constexpr std::ptrdiff_t kMostQuestions = 1000;
  static constexpr std::ptrdiff_t kMostOptions = 255;
  static constexpr std::ptrdiff_t kMostLevels = 26;

  std::string state;
  std::vector<Question> questions;
  std::string instructions = {};  // for all of the questions
  std::string model = {};         // the name that the caller asked for, if any
  Settings settings = {};
  Mode mode = Mode::shared;
  bool diagnostics = false;  // the reply's JSON says how each answer was read
  bool label_mass = false;   // fills Answer::label_mass, at the cost of the whole output head
  bool explain = false;      // fills Reply::reads
  CanvasSettings canvas = {};
  Media media = {};   // those whose marks are in its texts
  bool cold = false;  // reuses no tokens of other requests, so that its time says what it costs
  std::string shape = {};       // of the state; see State
  std::string attached = {};    // the text of attached files, which follows the state
  std::string state_json = {};  // see State

  // Whether its tokens are computed apart from those of all other requests.
  [[nodiscard]] bool runs_alone() const { return cold || mode == Mode::independent; }
};

struct Answer {
  // By option, in the question's order. A noul has P(true) and P(false); an independent question
  // has P(yes) for each option.
  std::vector<double> probabilities;
  Method method;
  std::optional<double> label_mass = {};  // the options' share of all that the model might say

  // If a profile answered: what its heads read. `method` and `label_mass` then do not apply.
  std::string fitted_reader = {};
  // Under a profile with thresholds, for every answer: false only if one of those vouches for it.
  // An independent question has an entry for each option.
  std::vector<bool> review = {};
  bool calibrated = false;  // a profile answered, and the state has a shape that it was fitted on
};

// One position at which the model was read.
struct ReadTrace {
  std::string question;
  bool prior = false;  // it follows the empty state, not the request's
  std::string prompt;
  std::vector<std::int32_t> tokens;  // negative for a tower's rows
  std::vector<std::int32_t> candidates;
  std::vector<float> logits = {};
  std::optional<float> log_total =
      {};  // log(sum(exp(logit))) over the vocabulary, where it is used
  // On a canvas: where that starts among the tokens, and the row of it that was read.
  std::optional<std::pair<std::ptrdiff_t, std::ptrdiff_t>> canvas = {};
};

// The questions that shared one canvas.
struct CanvasChunk {
  struct Slot {
    std::string question;  // its id, or "id.option" for an independent question
    std::ptrdiff_t position;
    std::vector<double> entropies;  // by read
    // With several reads: that of the top label's probability, and the share that agree on it.
    std::optional<double> standard_error = {};
    std::optional<double> agreement = {};
  };
  std::ptrdiff_t width;
  std::vector<Slot> slots;
};

struct Reply {
  std::string model;
  std::vector<Answer> answers;         // in the questions' order
  std::ptrdiff_t input_tokens = 0;     // what the questions share is counted once
  std::ptrdiff_t computed_tokens = 0;  // what the cache did not have, priors included
  std::ptrdiff_t prior_tokens = 0;     // those of them that were for priors
  std::ptrdiff_t longest_prompt = 0;
  std::ptrdiff_t read_count = 0;
  double preparation_ms = 0;
  double inference_ms = 0;
  std::vector<ReadTrace> reads;
  std::vector<CanvasChunk> chunks;  // of a diffusion model
};

// The first of the most probable options.
std::ptrdiff_t top_option(std::span<const double> probabilities);

// Of the input tokens.
std::ptrdiff_t cached_tokens(const Reply& reply);

bool needs_review(const Answer& answer);

// The mean level, counted from 0.
double expected_level(std::span<const double> probabilities);

double entropy(std::span<const double> probabilities);  // in nats

enum class ConfidenceRule {
  typesafe,  // the hosted API's formulas, one for a choice and one for a score
  top,       // the top probability
  entropy,   // 1 - entropy / log(options)
};
inline constexpr std::string_view kConfidenceNames[] = {"typesafe", "top", "entropy"};

double confidence(QuestionType type, std::span<const double> probabilities,
                  ConfidenceRule rule = ConfidenceRule::typesafe);

// The body of POST /v1/systemone, and its reply.
Request parse_request(std::string_view json);
std::string reply_to_json(const Request& request, const Reply& reply,
                          ConfidenceRule rule = ConfidenceRule::typesafe);

}  // namespace sayso
