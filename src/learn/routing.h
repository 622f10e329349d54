#pragma once

#include "learn/profile.h"

namespace sayso {

// Parts a request's questions into those that a profile answers and the rest, for any state.
class Routing {
 public:
  // The profile may be null, and must outlive this.
  Routing(const Request& request, const Profile* profile);

  // What the profile's heads need to read.
  [[nodiscard]] std::span<const Feature* const> features() const { return features_; }
  // The request with the other questions, which may be none, and with no state.
  [[nodiscard]] const Request& plain() const { return plain_; }
  [[nodiscard]] bool is_fitted(std::size_t question) const {
    return matches_[question].fitted != nullptr;
  }
  [[nodiscard]] bool needs_language_model() const;
  [[nodiscard]] bool needs_encoder() const;

  // All of the answers in the request's order, from plain()'s answers and features()'s values. No
  // threshold vouches for a plain answer, or for any on a state of a shape that is not `familiar`.
  [[nodiscard]] std::vector<Answer> answers(std::vector<Answer> plain,
                                            std::span<const std::vector<float>> values,
                                            bool familiar) const;

 private:
  struct Match : Profile::Match {
    std::string reader = {};
    std::size_t decisions = 1;
  };

  [[nodiscard]] Answer answer(const Match& match, std::span<const std::vector<float>> values) const;

  const Profile* profile_;
  std::vector<Match> matches_;  // by question
  Request plain_;
  std::vector<const Feature*> features_;
  std::map<Index, std::size_t> places_;  // in features_, by index in the profile
};

}  // namespace sayso
