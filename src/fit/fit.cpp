#include "fit/fit.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "fit/evaluation/evaluation.h"
#include "fit/training/selection.h"
#include "fit/training/thresholds.h"
#include "request/labels.h"
#include "request/question.h"
#include "request/state.h"
#include "scorers/fitted/fingerprints.h"
#include "scorers/logits/method.h"

namespace sayso {
namespace {
using Source = Feature::Source;

constexpr Index kFewestLabels = 10;

// Hidden states are tried after each quarter of the layers, from this one on.
std::set<Index> depths_from(Index quarter, Index layers) {
  std::set<Index> depths;
  for (; quarter <= 4; ++quarter) depths.insert(ceil_div(layers * quarter, 4));
  return depths;
}

std::vector<double> exponentials(std::span<const float> logs) {
  return softmax({logs.begin(), logs.end()});
}

class Fitter {
 public:
  Fitter(const FeatureReader& reader, const Request& workflow, std::span<const LabelledRow> rows,
         const FitOptions& options)
      : reader_(reader),
        workflow_(workflow),
        options_(options),
        shuffled_(rows),
        table_(reader, shuffled_),
        by_size_(shuffled_.rows) {
    std::ranges::stable_sort(by_size_, {},
                             [](const LabelledRow* row) { return row->state.text.size(); });
    set_rows_aside();
    for (Index question = 0; question < std::ssize(workflow.questions); ++question) enter(question);
    if (entrants_.empty()) {
      fail(ErrorCode::invalid, "no question has the {} different labelled rows that a fit needs",
           kFewestLabels);
    }
    if (reader.encoder) add_encoder();
    if (reader.model) add_language_model();
  }

  Fit run() {
    Selection selection(table_, shuffled_, fitted_rows_, shared_columns_, entrants_,
                        reader_.info().threads, options_.progress);
    std::vector<Selection::Choice> choices = selection.run();
    std::set<Index> used;
    for (const Selection::Choice& choice : choices) {
      for (const Head::Term& term : choice.head.terms) used.insert(term.feature);
    }
    read_held_out(used);

    Json summary = {{"rows", shuffled_.rows.size()},
                    {"held_out", std::ssize(shuffled_.rows) - fitted_rows_},
                    {"max_error", options_.max_error ? Json(*options_.max_error) : Json()},
                    {"decisions", Json::object()}};
    for (std::size_t i = 0; i < choices.size(); ++i) {
      Json decision = describe_choice(entrants_[i], choices[i]);
      if (options_.max_error) decision["threshold"] = set_threshold(entrants_[i], choices[i]);
      append_member(summary["decisions"], name_of(entrants_[i]), std::move(decision));
    }
    summary["not_fitted"] = not_fitted_;
    summary["before"] = evaluate_plain();
    summary["after"] = evaluate_fitted(choices);
    return {assemble(choices, used), std::move(summary)};
  }

 private:
  [[nodiscard]] const LabelledRow& typical() const { return *by_size_[by_size_.size() / 2]; }
  [[nodiscard]] const Question& question_of(const Entrant& entrant) const {
    return workflow_.questions[entrant.decision.question];
  }
  [[nodiscard]] std::string name_of(const Entrant& entrant) const {
    return decision_name(question_of(entrant), entrant.decision.option);
  }

  // Rows are held out only if there are enough of them for a threshold to be possible.
  void set_rows_aside() {
    fitted_rows_ = std::ssize(shuffled_.rows);
    if (!options_.max_error) return;
    const Shuffled::Tail tail = shuffled_.tail(options_.held_out);
    if (tail.groups >= fewest_rows_to_certify(*options_.max_error)) fitted_rows_ = tail.place;
  }

  void enter(Index index) {
    const Question& question = workflow_.questions[index];
    if (const auto [twin, added] = contents_.emplace(content_key(question, ""), question.id);
        !added) {
      fail(ErrorCode::invalid,
           "the questions {} and {} are the same, and a profile knows a question by its content",
           twin->second, question.id);
    }
    std::vector<Entrant> entrants;
    for (const Decision& decision : decisions_of(workflow_, index, recipe_.wording)) {
      const Index part = std::max<Index>(0, decision.option);
      Entrant& entrant = entrants.emplace_back(Entrant{decision, {}});
      const std::vector<Index>& listed_at = entrant.decision.listed_at;
      std::set<Index> groups;
      for (Index place = 0; place < std::ssize(shuffled_.rows); ++place) {
        const std::vector<Index>& picks = shuffled_.rows[place]->expected[index];
        const bool labelled = !picks.empty() && picks[part] != kNoLabel;
        entrant.labels.push_back(
            labelled ? std::ranges::find(listed_at, picks[part]) - listed_at.begin() : kNoLabel);
        if (labelled && place < fitted_rows_) groups.insert(shuffled_.groups[place]);
      }
      if (listed_at.size() < 2 || std::ssize(groups) < kFewestLabels) {
        not_fitted_[question.id] =
            listed_at.size() < 2
                ? "it has only one option"
                : std::format("it has {} different labelled rows, and a fit needs {}",
                              groups.size(), kFewestLabels);
        return;
      }
    }
    std::ranges::move(entrants, std::back_inserter(entrants_));
  }

  // An option's own words say something about it before any label does, which counts most for
  // options that have few.
  void add_encoder() {
    const Index width = reader_.encoder->width();
    const Index encoder = table_.add({Source::encoder, width}, true);
    shared_columns_.insert(encoder);
    table_.read_up_to(fitted_rows_, {encoder},
                      [&](Index done) { options_.progress("encoder", done, fitted_rows_); });
    for (Entrant& entrant : entrants_) {
      const Question& asked = entrant.decision.asked;
      if (asked.type != QuestionType::choice) continue;
      FloatRows names{width};
      for (const std::string& text : option_texts(asked))
        names.values.append_range(table_.read_once({encoder}, text).front());
      entrant.names = table_.add_view(encoder, likeness_to(names, table_.values(encoder)));
    }
  }

  void add_language_model() {
    const Compiler& compiler = reader_.model->compiler;
    const ModelShape shape = reader_.shape();
    Request request = workflow_;
    request.state = typical().state.text;  // the default layout depends on a state's size
    std::vector<Method> methods;
    std::set<Index> readouts;
    for (Entrant& entrant : entrants_) {
      auto [method, prompts] = compiler.pose_alone(request, entrant.decision);
      for (const Index layers : depths_from(2, shape.layers)) {
        entrant.own_columns.insert(table_.add(
            {Source::prompt_end, shape.width, layers, {{prompts.front().frame}}}, false));
      }
      entrant.readout = table_.add({Source::readout, std::ssize(entrant.decision.listed_at),
                                    shape.layers, std::move(prompts)},
                                   false);
      entrant.own_columns.insert(entrant.readout);
      readouts.insert(entrant.readout);
      methods.push_back(method);
    }
    const Posed gist = compiler.pose_gist(request);
    for (const Index layers : depths_from(1, shape.layers)) {
      shared_columns_.insert(table_.add({Source::state_mean, shape.width, layers, {gist}}, true));
    }
    for (const Index layers : depths_from(2, shape.layers)) {
      shared_columns_.insert(table_.add({Source::prompt_end, shape.width, layers, {gist}}, true));
    }
    const Index state = *shared_columns_.rbegin();
    const double state_tokens = table_.cost({state}, typical());
    for (Entrant& entrant : entrants_) {
      entrant.prompt_tokens =
          table_.cost({state, *entrant.own_columns.begin()}, typical()) - state_tokens;
      entrant.readout_tokens = table_.cost({state, entrant.readout}, typical()) - state_tokens;
    }
    (void)table_.cost(readouts, *by_size_.back());  // a row that is too long fails now, not late

    const auto priors = table_.read_once(readouts, recipe_.wording.empty_state);
    for (std::size_t i = 0; i < entrants_.size(); ++i) {
      std::vector<double> shift(priors[i].size());
      debias(recipe_, entrants_[i].decision.asked.type, methods[i],
             std::vector<double>(priors[i].begin(), priors[i].end()), shift);
      const Index count = std::ssize(shift);
      LinearMap plain{{count, std::vector<float>(count * count)}, {shift.begin(), shift.end()}};
      for (Index k = 0; k < count; ++k) plain.weights.values[k * count + k] = 1;
      table_.set_fixed_head(entrants_[i].readout, std::move(plain));
      temperatures_.push_back(static_cast<float>(methods[i].temperature));
    }
  }

  void read_held_out(const std::set<Index>& columns) {
    const Index end = std::ssize(shuffled_.rows);
    table_.read_up_to(end, columns, [&](Index done) {
      options_.progress("held-out rows", done - fitted_rows_, end - fitted_rows_);
    });
  }

  [[nodiscard]] std::string reader_of(const Contest::Candidate& candidate) const {
    std::string name;
    for (const Index column : candidate.columns) {
      const auto& [feature, shared, fixed_head, values] = table_[column];
      name += name.empty() ? "" : " + ";
      name += shared || feature.source == Source::readout ? describe(feature)
              : fixed_head                                ? "option names"
                                                          : "own " + describe(feature);
    }
    return name;
  }

  [[nodiscard]] Json describe_choice(const Entrant& entrant,
                                     const Selection::Choice& choice) const {
    const Examples& examples = choice.contest->examples();
    Json out = {{"reader", reader_of(*choice.chosen)},
                {"labels", examples.rows.size()},
                {"never_labelled", Json::array()},
                {"candidates", Json::array()}};
    for (Index outcome = 0; outcome < examples.outcomes; ++outcome) {
      if (std::ranges::count(examples.labels, outcome) == 0) {
        out["never_labelled"].push_back(outcome_name(entrant.decision.asked, outcome));
      }
    }
    for (const Contest::Candidate* candidate : choice.compared) {
      out["candidates"].push_back(
          {{"reader", reader_of(*candidate)}, {"log_loss", candidate->mean_loss}});
    }
    return out;
  }

  Json set_threshold(const Entrant& entrant, Selection::Choice& choice) const {
    const auto outcome_of = [](const std::vector<double>& p, Index label) {
      return Outcome{std::ranges::max(p), top_option(p) != label, label};
    };
    std::vector<Outcome> rehearsal;
    for (const Index label : choice.contest->examples().labels) {
      rehearsal.push_back(outcome_of(
          exponentials(choice.chosen->blend.log_probabilities.row(std::ssize(rehearsal))), label));
    }
    // The bound needs independent rows, so only one of each group of near-duplicates counts.
    std::vector<Outcome> held_out;
    for (Index row = fitted_rows_, group = -1; row < std::ssize(shuffled_.rows); ++row) {
      if (entrant.labels[row] < 0 || shuffled_.groups[row] == group) continue;
      group = shuffled_.groups[row];
      const auto value_of = [&](Index column) { return table_[column].values.row(row); };
      held_out.push_back(outcome_of(choice.head.probabilities(value_of), entrant.labels[row]));
    }
    // A head that has seen only one class would be sure of it for every row of the others.
    const std::vector<Index>& labels = choice.contest->examples().labels;
    const bool one_class = std::ranges::count(labels, labels.front()) == std::ssize(labels);
    const auto [threshold, rows, covered, errors] =
        one_class ? Certificate{{}, std::ssize(held_out)}
                  : certify(std::move(rehearsal), held_out, *options_.max_error);
    choice.head.threshold = threshold;
    return {{"probability", threshold ? Json(*threshold) : Json()},
            {"rows", rows},
            {"rows_needed", fewest_rows_to_certify(*options_.max_error)},
            {"covered", covered},
            {"errors", errors}};
  }

  void observe(Evaluation& evaluation, const Entrant& entrant, Index row,
               std::span<const float> scores) const {
    const std::vector<Index>& listed_at = entrant.decision.listed_at;
    const std::vector<double> p = exponentials(scores);
    std::vector<double> listed(p.size());
    for (std::size_t k = 0; k < p.size(); ++k) listed[listed_at[k]] = p[k];
    evaluation.add(*shuffled_.rows[row], question_of(entrant), entrant.decision.option, listed,
                   listed_at[entrant.labels[row]]);
  }

  // On the rows that the readout was read for before it was dropped. Yes/no decisions are also
  // reported together, so they all get the same rows.
  [[nodiscard]] Json evaluate_plain() const {
    if (!reader_.model) return {};
    const auto is_noul = [](const Entrant& entrant) {
      return entrant.decision.asked.type == QuestionType::noul;
    };
    Index noul_rows = fitted_rows_;
    for (const Entrant& entrant : entrants_) {
      if (is_noul(entrant)) noul_rows = std::min(noul_rows, table_[entrant.readout].values.rows());
    }
    Evaluation evaluation;
    for (std::size_t i = 0; i < entrants_.size(); ++i) {
      const Entrant& entrant = entrants_[i];
      const FloatRows& readout = table_[entrant.readout].values;
      for (Index row = 0;
           row < (is_noul(entrant) ? noul_rows : std::min(fitted_rows_, readout.rows())); ++row) {
        if (entrant.labels[row] < 0) continue;
        std::vector<float> scores = table_[entrant.readout].fixed_head->apply(readout.row(row));
        for (float& score : scores) score /= temperatures_[i];
        observe(evaluation, entrant, row, scores);
      }
    }
    return evaluation.report();
  }

  [[nodiscard]] Json evaluate_fitted(std::span<const Selection::Choice> choices) const {
    Evaluation evaluation;
    for (std::size_t i = 0; i < entrants_.size(); ++i) {
      const std::vector<Index>& rows = choices[i].contest->examples().rows;
      for (Index example = 0; example < std::ssize(rows); ++example) {
        observe(evaluation, entrants_[i], rows[example],
                choices[i].chosen->blend.log_probabilities.row(example));
      }
    }
    return evaluation.report();
  }

  Profile assemble(std::span<Selection::Choice> choices, const std::set<Index>& used) {
    Profile profile;
    profile.max_error = options_.max_error;
    for (const LabelledRow* row : shuffled_.rows) profile.state_shapes.insert(shape_of(row->state));
    for (const Index column : used) {
      const Feature& feature = profile.features.emplace_back(table_[column].feature);
      if (feature.source == Source::encoder) {
        profile.encoder = reader_.encoder_name;
      } else {
        profile.language_model = reader_.model_name;
        profile.chat_format = reader_.model->format.name;
      }
    }
    std::map<Index, std::vector<Head>> heads;  // by question
    for (std::size_t i = 0; i < choices.size(); ++i) {
      for (Head::Term& term : choices[i].head.terms)
        term.feature = std::distance(used.begin(), used.find(term.feature));
      heads[entrants_[i].decision.question].push_back(std::move(choices[i].head));
    }
    for (auto& [question, own] : heads)
      profile.add({workflow_.questions[question], workflow_.instructions, std::move(own)});
    add_fingerprints(profile, reader_);
    return profile;
  }

  const FeatureReader& reader_;
  const Recipe recipe_ = reader_.model ? reader_.model->recipe : built_in_recipe("plain");
  const Request& workflow_;
  const FitOptions& options_;
  Shuffled shuffled_;
  FeatureTable table_;
  std::vector<const LabelledRow*> by_size_;
  Index fitted_rows_ = 0;                        // the rest are held out
  std::map<std::string, std::string> contents_;  // the questions' ids, by content
  std::vector<Entrant> entrants_;
  std::vector<float> temperatures_;  // of the plain reading, by entrant
  std::set<Index> shared_columns_;
  Json not_fitted_ = Json::object();  // reasons, by question
};

}  // namespace

Fit fit_profile(const FeatureReader& reader, const Request& workflow,
                std::span<const LabelledRow> rows, const FitOptions& options) {
  validate(workflow);
  if (reader.model && reader.model->kind == ModelKind::diffusion) {
    fail(ErrorCode::invalid,
         "a profile needs each question to stand alone, and a diffusion model reads them together; "
         "fit with `model` none");
  }
  for (const LabelledRow& row : rows) {
    if (row.has_own_questions()) {
      fail(ErrorCode::invalid,
           "{}: the row has a question of its own, and a profile is fitted to a workflow's",
           row.place);
    }
  }
  return Fitter(reader, workflow, rows, options).run();
}

}  // namespace sayso
