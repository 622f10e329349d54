#pragma once

#include <mutex>
#include <unordered_map>

#include "runtime/encoder.h"
#include "scorers/decision.h"

namespace sayso {

// The options of a choice that the language model is shown.
struct Shortlist {
  std::vector<Index> shown;     // best first; empty if it is to read them all
  std::vector<double> cosines;  // with the state, by option; zeros where they would mislead

  // From scores for `shown` to scores for every option. The others start from the worst of those.
  [[nodiscard]] std::vector<double> widen(std::span<const double> scores, double weight) const;
};

// Ranks options by a sentence encoder. A language model loses its way in a long list, and the two
// make different mistakes, so together they beat either. Safe to share between threads.
class Shortlister {
 public:
  Shortlister(std::shared_ptr<Encoder> encoder, const Recipe::Shortlists& recipe)
      : encoder_(std::move(encoder)), recipe_(recipe) {}

  // The best `count` options, and any others that the encoder cannot be trusted to rule out.
  [[nodiscard]] Shortlist pick(const Question& choice, std::string_view state, Index count,
                               const std::stop_token& stop);

 private:
  using Vector = std::shared_ptr<const std::vector<float>>;  // of unit length

  [[nodiscard]] bool knows_the_words(std::string_view text) const;
  [[nodiscard]] bool is_escape(const Option& option) const;
  [[nodiscard]] std::vector<Vector> embed(std::span<const std::string> texts,
                                          const std::stop_token& stop);

  std::shared_ptr<Encoder> encoder_;
  const Recipe::Shortlists& recipe_;
  std::mutex mutex_;
  std::unordered_map<std::string, Vector> known_;  // by the digests of their texts
};

}  // namespace sayso
