#include "scorers/fitted/fitted_scorer.h"

#include <algorithm>
#include <ranges>

#include "request/state.h"
#include "scorers/fitted/fingerprints.h"

namespace sayso {
namespace {

Coroutine<Reply> apply_heads(std::shared_ptr<const FittedHeads> heads, Task<FeatureValues> reading,
                             bool familiar) {
  FeatureValues read = co_await reading;
  read.usage.answers = heads->answers(read.values);
  for (Answer& answer : read.usage.answers) answer.calibrated = familiar;
  co_return std::move(read.usage);
}

}  // namespace

FittedHeads::FittedHeads(const Profile& profile, const Request& request) : profile_(profile) {
  for (const Question& question : request.questions) {
    const Profile::Match match = profile.find(question, request.instructions);
    if (match.fitted == nullptr) continue;
    matches_.emplace_back(match, profile.reader_of(match.fitted->heads));
    for (const Head& head : match.fitted->heads) {
      for (const Head::Term& term : head.terms) {
        if (places_.emplace(term.feature, features_.size()).second)
          features_.push_back(&profile.features[term.feature]);
      }
    }
  }
}

std::vector<Answer> FittedHeads::answers(std::span<const std::vector<float>> values) const {
  std::vector<Answer> answers;
  for (const auto& [match, reader] : matches_) {
    const std::vector<Head>& heads = match.fitted->heads;
    const bool independent = match.fitted->question.type == QuestionType::independent;
    Answer& answer =
        answers.emplace_back(Answer{std::vector<double>(match.listed_at.size()), {}, {}, reader});
    if (profile_.max_error) answer.review.resize(heads.size());
    for (std::size_t h = 0; h < heads.size(); ++h) {
      const std::vector<double> p = heads[h].probabilities(
          [&](Index feature) { return std::span(values[places_.at(feature)]); });
      if (independent) {
        answer.probabilities[match.listed_at[h]] = p[0];
      } else {
        for (std::size_t k = 0; k < p.size(); ++k) answer.probabilities[match.listed_at[k]] = p[k];
      }
      if (profile_.max_error) {
        answer.review[independent ? match.listed_at[h] : 0] =
            std::ranges::max(p) < heads[h].threshold.value_or(2);
      }
    }
  }
  return answers;
}

FittedScorer::FittedScorer(std::shared_ptr<const Profile> profile, FeatureReader reader,
                           std::function<void(std::string_view)> notify)
    : profile_(std::move(profile)),
      reader_(std::move(reader)),
      misses_(*profile_, std::move(notify)) {
  check_fingerprints(*profile_, reader_);
}

// The heads were fitted on text, and the encoder would read only the media's marks.
bool FittedScorer::takes(const Request& request, const Question& question) {
  if (request.media.empty() && profile_->find(question, request.instructions).fitted != nullptr)
    return true;
  misses_.say(question, request,
              request.media.empty() ? "is not in the profile, so it gets the plain reading"
                                    : "is about pictures or sound, so it gets the plain reading");
  return false;
}

std::vector<Task<Reply>> FittedScorer::score(const std::shared_ptr<const Request>& request,
                                             std::span<const State> states,
                                             const std::stop_token& stop) {
  const auto heads = std::make_shared<const FittedHeads>(*profile_, *request);
  std::vector<std::string> texts;
  for (const State& state : states) texts.push_back(with_attached(state.text, request->attached));
  std::vector<Task<FeatureValues>> readings =
      reader_.start(heads->features(), texts, stop, request->runs_alone());
  std::vector<Task<Reply>> replies;
  bool all_familiar = true;
  for (auto&& [state, reading] : std::views::zip(states, readings)) {
    const bool familiar =
        profile_->was_fitted_on(request->attached.empty() ? shape_of(state) : "with attachments");
    all_familiar &= familiar;
    replies.push_back(apply_heads(heads, std::move(reading), familiar).start());
  }
  if (all_familiar) return replies;
  for (const Question& question : request->questions)
    misses_.say(question, *request, "has a state of another shape than the profile was fitted on");
  return replies;
}

Reply FittedScorer::dry_run(const Request& request, const State& state) {
  return reader_.dry_run(FittedHeads(*profile_, request).features(),
                         with_attached(state.text, request.attached));
}

}  // namespace sayso
