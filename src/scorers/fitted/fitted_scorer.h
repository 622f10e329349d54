#pragma once

#include "scorers/fitted/feature_reader.h"
#include "scorers/fitted/misses.h"

namespace sayso {

// The heads of a profile that answer a request's questions, and the features that they read.
class FittedHeads {
 public:
  // Questions that the profile lacks are passed over. It must outlive this.
  FittedHeads(const Profile& profile, const Request& request);

  [[nodiscard]] std::span<const Feature* const> features() const { return features_; }
  [[nodiscard]] std::size_t size() const { return matches_.size(); }

  // From the values of features().
  [[nodiscard]] std::vector<Answer> answers(std::span<const std::vector<float>> values) const;

 private:
  const Profile& profile_;
  std::vector<std::pair<Profile::Match, std::string>> matches_;  // with its features' names
  std::vector<const Feature*> features_;
  std::map<Index, std::size_t> places_;  // in features_, by index in the profile
};

// Answers the questions that a profile was fitted for.
class FittedScorer final : public Scorer {
 public:
  // Throws unless the models are the profile's.
  FittedScorer(std::shared_ptr<const Profile> profile, FeatureReader reader,
               std::function<void(std::string_view)> notify);

  [[nodiscard]] bool takes(const Request& request, const Question& question) override;
  std::vector<Task<Reply>> score(const std::shared_ptr<const Request>& request,
                                 std::span<const State> states,
                                 const std::stop_token& stop) override;
  [[nodiscard]] Reply dry_run(const Request& request, const State& state) override;

 private:
  std::shared_ptr<const Profile> profile_;
  FeatureReader reader_;
  Misses misses_;
};

}  // namespace sayso
