#include "learn/routing.h"

#include <algorithm>

namespace sayso {

Routing::Routing(const Request& request, const Profile* profile)
    : profile_(profile),
      plain_{"",
             {},
             request.instructions,
             request.model,
             request.settings,
             request.mode,
             request.diagnostics,
             request.label_mass,
             request.explain,
             request.canvas,
             request.media,
             request.cold} {
  for (const Question& question : request.questions) {
    // A profile's heads were fitted on text, and its encoder would read only the media's marks.
    const bool may_match = profile != nullptr && request.media.empty();
    Match& match = matches_.emplace_back(may_match ? profile->find(question, request.instructions)
                                                   : Profile::Match());
    if (question.type == QuestionType::independent) match.decisions = question.options.size();
    if (match.fitted == nullptr) {
      plain_.questions.push_back(question);
      continue;
    }
    match.reader = profile->reader_of(match.fitted->heads);
    for (const Head& head : match.fitted->heads) {
      for (const Head::Term& term : head.terms) {
        if (places_.emplace(term.feature, features_.size()).second) {
          features_.push_back(&profile->features[term.feature]);
        }
      }
    }
  }
}

bool Routing::needs_encoder() const {
  return std::ranges::count(features_, Feature::Source::encoder, &Feature::source) > 0;
}

bool Routing::needs_language_model() const {
  return !plain_.questions.empty() || features_.size() > (needs_encoder() ? 1 : 0);
}

Answer Routing::answer(const Match& match, std::span<const std::vector<float>> values) const {
  const std::vector<Head>& heads = match.fitted->heads;
  const bool independent = match.fitted->question.type == QuestionType::independent;
  Answer answer{std::vector<double>(match.listed_at.size()), {}, {}, match.reader};
  if (profile_->max_error) answer.review.resize(heads.size());
  for (std::size_t h = 0; h < heads.size(); ++h) {
    const std::vector<double> p = heads[h].probabilities(
        [&](Index feature) { return std::span(values[places_.at(feature)]); });
    if (independent) {
      answer.probabilities[match.listed_at[h]] = p[0];
    } else {
      for (std::size_t k = 0; k < p.size(); ++k) answer.probabilities[match.listed_at[k]] = p[k];
    }
    if (profile_->max_error) {
      answer.review[independent ? match.listed_at[h] : 0] =
          std::ranges::max(p) < heads[h].threshold.value_or(2);
    }
  }
  return answer;
}

std::vector<Answer> Routing::answers(std::vector<Answer> plain,
                                     std::span<const std::vector<float>> values,
                                     bool familiar) const {
  std::vector<Answer> all;
  all.reserve(matches_.size());
  auto next_plain = plain.begin();
  for (const Match& match : matches_) {
    all.push_back(match.fitted != nullptr ? answer(match, values) : std::move(*next_plain++));
    all.back().calibrated = match.fitted != nullptr && familiar;
    if (profile_ != nullptr && profile_->max_error && !all.back().calibrated)
      all.back().review.assign(match.decisions, true);
  }
  return all;
}

}  // namespace sayso
