#include "scorers/logits/shortlist.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "base/hash.h"
#include "base/join.h"
#include "text/unicode.h"

namespace sayso {
namespace {

std::vector<std::string> sentences_of(std::string_view text) {
  std::vector<std::string> sentences;
  for (std::size_t start = 0, at = 1; at <= text.size(); ++at) {
    const bool ends = at == text.size() || text[at] == '\n' ||
                      (text[at] == ' ' && std::string_view(".!?").contains(text[at - 1]));
    if (!ends) continue;
    if (const std::string_view one = trimmed(text.substr(start, at - start)); !one.empty())
      sentences.emplace_back(one);
    start = at;
  }
  return sentences;
}

// Best first. Ties keep the options' order, which is by name.
std::vector<Index> ranked(std::span<const double> cosines) {
  std::vector<Index> order(cosines.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return cosines[i]; });
  return order;
}

}  // namespace

std::vector<double> Shortlist::widen(std::span<const double> scores, double weight) const {
  std::vector<double> all(cosines.size(), std::ranges::min(scores));
  for (std::size_t place = 0; place < shown.size(); ++place) all[shown[place]] = scores[place];
  for (std::size_t option = 0; option < all.size(); ++option)
    all[option] += weight * cosines[option];
  return all;
}

// Many subword tokens for each word mean codes or another language, where its vectors are
// unreliable.
bool Shortlister::knows_the_words(std::string_view text) const {
  const std::string words = spaced_words(text, false);
  const auto count = static_cast<double>(std::ranges::count(words, ' ') - 1);
  return count > 0 &&
         static_cast<double>(encoder_->tokenize(words).size()) <= recipe_.pieces_per_word * count;
}

bool Shortlister::is_escape(const Option& option) const {
  const std::string name = spaced_words(option.name, true);
  const std::string description = spaced_words(option.description, true);
  return std::ranges::any_of(recipe_.escapes, [&](const std::string& words) {
    return name.starts_with(" " + words + " ") || description.starts_with(" " + words + " ");
  });
}

// States are cached too, since each of their questions asks for them again.
std::vector<Shortlister::Vector> Shortlister::embed(std::span<const std::string> texts,
                                                    const std::stop_token& stop) {
  constexpr std::size_t kMostKnown = 1 << 14;
  const auto key = [](const std::string& text) { return Hasher().add(text).digest(); };
  std::vector<Vector> vectors;
  std::vector<std::string> fresh;
  std::unique_lock lock(mutex_);
  for (const std::string& text : texts) {
    const auto known = known_.find(key(text));
    if (!vectors.emplace_back(known != known_.end() ? known->second : nullptr))
      fresh.push_back(text);
  }
  lock.unlock();
  if (fresh.empty()) return vectors;
  std::vector<Encoder::Embedding> embeddings = encoder_->embed(fresh, stop);
  lock.lock();
  if (known_.size() > kMostKnown) known_.clear();
  for (auto next = embeddings.begin(); auto&& [text, vector] : std::views::zip(texts, vectors)) {
    if (vector) continue;
    auto& [sum, tokens, failure] = *next++;
    if (failure) std::rethrow_exception(failure);
    const float length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 1e-30F));
    for (float& value : sum) value /= length;
    vector = known_[key(text)] = std::make_shared<const std::vector<float>>(std::move(sum));
  }
  return vectors;
}

Shortlist Shortlister::pick(const Question& choice, std::string_view state, Index count,
                            const std::stop_token& stop) {
  constexpr std::size_t kLongestState = 1 << 13;  // bytes; beside it a whole list costs little
  // "Which is not mentioned?" wants what is least like the state.
  if (state.size() > kLongestState || has_any_of(choice.instructions, recipe_.negations)) return {};
  constexpr Index kEachSentence = 3;  // of a long state, whose one point could be in any of them
  const Index size = std::ssize(choice.options);
  const std::vector<std::string> texts = option_texts(choice);
  const bool is_short = std::ssize(state) <= recipe_.short_state;
  std::vector<std::string> parts = is_short ? std::vector<std::string>() : sentences_of(state);
  if ((!is_short && (size <= count || std::ssize(parts) > size)) || !knows_the_words(state) ||
      !knows_the_words(join(texts, " ")))
    return {};
  parts.emplace_back(state);

  const std::vector<Vector> options = embed(texts, stop);
  std::vector<double> cosines;  // in the end, those of the whole state
  std::set<Index> kept;
  for (const Vector& part : embed(parts, stop)) {
    cosines.clear();
    for (const Vector& option : options)
      cosines.push_back(std::inner_product(part->begin(), part->end(), option->begin(), 0.0));
    kept.insert_range(ranked(cosines) | std::views::take(kEachSentence));
  }
  const double best = std::ranges::max(cosines);
  if (best < recipe_.least_likeness) return {};

  // Catch-all options such as "other", and those that the state names, are kept: cosines misjudge
  // them.
  const std::string state_words = spaced_words(state, true);
  std::map<std::string, double> families;  // of options that differ only in their numbers
  for (Index i = 0; i < size; ++i) {
    if (is_escape(choice.options[i])) {
      cosines[i] = std::max(cosines[i], std::min(best, recipe_.escape_likeness));
      kept.insert(i);
    }
    const std::string name = spaced_words(choice.options[i].name, true);
    if (name != " " && state_words.contains(name)) kept.insert(i);
    double& family = families.try_emplace(spaced_words(texts[i], false), -1).first->second;
    family = std::max(family, cosines[i]);
  }
  for (Index i = 0; i < size; ++i) cosines[i] = families.at(spaced_words(texts[i], false));

  const std::vector<Index> order = ranked(cosines);
  const double least = cosines[order[std::clamp<Index>(count, 2, size) - 1]];
  Shortlist shortlist{{}, is_short ? cosines : std::vector<double>(size)};
  std::ranges::copy_if(order, std::back_inserter(shortlist.shown),
                       [&](Index i) { return cosines[i] >= least || kept.contains(i); });
  return shortlist;
}

}  // namespace sayso
