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

// The runs of letters, and perhaps digits, in lower case and with a space around each.
std::string spaced_words(std::string_view text, bool with_digits) {
  std::string words = " ";
  while (!text.empty()) {
    const std::int32_t code = pop_code_point(text);
    const bool punctuation = code >= 0x2000 && code < 0x20D0;  // dashes, quotes, currencies
    if (code < 128 ? std::isalpha(code) != 0 || (with_digits && std::isdigit(code) != 0)
                   : !punctuation) {
      append_code_point(words, code < 128 ? std::tolower(code) : code);
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return words.ends_with(' ') ? words : words + ' ';
}

std::vector<std::string> sentences_of(std::string_view text) {
  std::vector<std::string> sentences(1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    sentences.back() += text[at];
    const bool ends = text[at] == '\n' ||
                      (text[at] == ' ' && at > 0 && std::string_view(".!?").contains(text[at - 1]));
    if (ends && !is_blank(text.substr(at)) && !is_blank(sentences.back())) sentences.emplace_back();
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

// Codes, and languages that the encoder was not trained on, fall into many pieces.
bool Shortlister::knows_the_words(std::string_view text) const {
  const std::string words = spaced_words(text, false);
  const auto count = static_cast<double>(std::ranges::count(words, ' ') - 1);
  return count > 0 &&
         static_cast<double>(encoder_->tokenize(words).size()) <= recipe_.pieces_per_word * count;
}

bool Shortlister::is_escape(const Option& option) const {
  return std::ranges::any_of(recipe_.escapes, [&](const std::string& words) {
    return spaced_words(option.name, true).starts_with(" " + words + " ") ||
           spaced_words(option.description, true).starts_with(" " + words + " ");
  });
}

std::vector<Shortlister::Vector> Shortlister::embed(std::span<const std::string> texts) const {
  std::vector<Vector> vectors;
  for (auto& [sum, tokens, failure] : encoder_->embed(texts)) {
    if (failure) std::rethrow_exception(failure);
    const float length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 1e-30F));
    for (float& value : sum) value /= length;
    vectors.push_back(std::make_shared<const std::vector<float>>(std::move(sum)));
  }
  return vectors;
}

std::vector<Shortlister::Vector> Shortlister::embed_options(std::span<const std::string> texts) {
  constexpr std::size_t kMostKnown = 1 << 14;
  const auto key = [](const std::string& text) { return Hasher().add(text).digest(); };
  const std::scoped_lock lock(mutex_);
  if (known_.size() > kMostKnown) known_.clear();
  std::vector<std::string> fresh;
  std::ranges::copy_if(texts, std::back_inserter(fresh),
                       [&](const std::string& text) { return !known_.contains(key(text)); });
  for (std::size_t i = 0; Vector& vector : embed(fresh))
    known_[key(fresh[i++])] = std::move(vector);
  std::vector<Vector> vectors;
  for (const std::string& text : texts) vectors.push_back(known_.at(key(text)));
  return vectors;
}

Shortlist Shortlister::pick(const Question& choice, std::string_view state, Index count) {
  constexpr Index kEachSentence = 3;  // of a long state, whose one point could be in any of them
  const Index size = std::ssize(choice.options);
  std::vector<std::string> texts = labels_of(choice);
  for (Index i = 0; i < size; ++i) {
    if (is_described(choice.options[i])) texts[i] += ": " + choice.options[i].description;
  }
  const bool is_short = std::ssize(state) <= recipe_.short_state;
  std::vector<std::string> parts = is_short ? std::vector<std::string>() : sentences_of(state);
  if ((!is_short && (size <= count || std::ssize(parts) > size)) || !knows_the_words(state) ||
      !knows_the_words(join(texts, " ")))
    return {};
  parts.emplace_back(state);

  const std::vector<Vector> options = embed_options(texts);
  std::vector<double> cosines;  // in the end, those of the whole state
  std::set<Index> kept;
  for (const Vector& part : embed(parts)) {
    cosines.clear();
    for (const Vector& option : options)
      cosines.push_back(std::inner_product(part->begin(), part->end(), option->begin(), 0.0));
    kept.insert_range(ranked(cosines) | std::views::take(kEachSentence));
  }
  const double best = std::ranges::max(cosines);
  if (best < recipe_.least_likeness) return {};

  // Likeness says nothing about an escape such as "other", or an option that the state names.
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
