#include "runtime/generator.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "runtime/denoiser.h"
#include "text/unicode.h"

namespace sayso {
namespace {

Token pick(const Reading& reading, const GenerationOptions& options, std::mt19937_64& random) {
  check_logit(reading.log_total);
  const std::vector<float>& logits = reading.every_logit;
  const auto best = std::ranges::max_element(logits);
  if (options.temperature == 0) return static_cast<Token>(best - logits.begin());

  std::vector<double> weights(logits.size());
  std::ranges::transform(logits, weights.begin(), [&](float logit) {
    return std::exp((logit - *best) / options.temperature);
  });
  if (options.top_p < 1) {  // nucleus sampling
    std::vector<double> sorted = weights;
    std::ranges::sort(sorted, std::greater());
    double missing = options.top_p * std::accumulate(sorted.begin(), sorted.end(), 0.0);
    const double least = *std::find_if(sorted.begin(), sorted.end() - 1,
                                       [&](double weight) { return (missing -= weight) <= 0; });
    std::ranges::replace_if(weights, [&](double weight) { return weight < least; }, 0);
  }
  return std::discrete_distribution<Token>(weights.begin(), weights.end())(random);
}

// How much of the text is final: its end may be part of a character, or the start of a stop string.
std::size_t settled_length(std::string_view text, const std::vector<std::string>& stops) {
  std::size_t length = text.size();
  for (const std::string& stop : stops) {
    for (std::size_t part = 1; part < stop.size() && part <= text.size(); ++part) {
      if (text.ends_with(std::string_view(stop).substr(0, part))) {
        length = std::min(length, text.size() - part);
      }
    }
  }
  for (std::size_t back = 1; back <= std::min<std::size_t>(3, length); ++back) {
    const std::string_view end = text.substr(length - back, back);
    if (static_cast<unsigned char>(end[0]) >= 0xC0) return is_utf8(end) ? length : length - back;
  }
  return length;
}

}  // namespace

Generation Generator::run(std::vector<Token> tokens,
                          const std::shared_ptr<const PromptMedia>& media,
                          const GenerationOptions& options, const std::stop_token& stop,
                          const std::function<bool(const std::string&)>& complete) const {
  Generation result;
  result.prompt_tokens = std::ssize(tokens);
  std::mt19937_64 random(options.seed);
  std::mt19937 noise(static_cast<std::uint32_t>(options.seed ^ options.seed >> 32));
  std::vector<Token> ahead;  // last first: a diffusion model writes a whole canvas at once
  const auto next_token = [&] {
    if (runner_.shape().canvas == 0) {
      auto plan = std::make_shared<Plan>(media);
      plan->read(plan->extend(Plan::kRoot, tokens), {}, Plan::Scope::every_logit);
      return pick(runner_.submit(plan, stop).get().readings[0], options, random);
    }
    if (ahead.empty()) {
      ahead = denoise(runner_, tokens, media, noise, stop);
      std::ranges::reverse(ahead);
    }
    const Token token = ahead.back();
    ahead.pop_back();
    return token;
  };
  std::size_t sent = 0;
  const auto send_up_to = [&](std::size_t length) {
    if (length <= sent) return;
    if (options.on_text) options.on_text(std::string_view(result.text).substr(sent, length - sent));
    sent = length;
  };

  const Index longest = runner_.info().max_context - (runner_.shape().canvas > 0 ? 1 : 0);
  // A prompt that is too long is an error; running into the limit later only ends the text.
  while (!result.finished && result.output_tokens < options.max_tokens &&
         (result.output_tokens == 0 || std::ssize(tokens) <= longest)) {
    const Token token = next_token();
    tokens.push_back(token);
    ++result.output_tokens;
    result.finished = token == end_of_turn_ || token == tokenizer_.spec().end;
    if (result.finished) break;

    result.text += tokenizer_.decode(token);
    std::size_t cut = std::string::npos;
    for (const std::string& text : options.stop) cut = std::min(cut, result.text.find(text, sent));
    if (cut != std::string::npos) result.text.resize(cut);
    result.finished = cut != std::string::npos || (complete && complete(result.text));
    send_up_to(settled_length(result.text, options.stop));
  }
  send_up_to(result.text.size());
  return result;
}

}  // namespace sayso
