#include "cli/output/bars.h"

#include <algorithm>
#include <format>
#include <numeric>

#include "frontend/terminal.h"

namespace sayso::cli {
namespace {

constexpr std::size_t kMostBars = 8;  // of a choice; --json has them all

std::string verdict(const Question& question, const std::vector<double>& p, ConfidenceRule rule) {
  switch (question.type) {
    case QuestionType::noul:
      return p[0] >= 0.5 ? "yes" : "no";
    case QuestionType::independent:
      return std::format("{} of {} apply",
                         std::ranges::count_if(p, [](double yes) { return yes >= 0.5; }), p.size());
    case QuestionType::choice:
      return std::format("{} (confidence {:.2f})", question.options[top_option(p)].name,
                         confidence(question.type, p, rule));
    default:
      return std::format("{:.2f} on a scale of 0 to {} (confidence {:.2f})", expected_level(p),
                         p.size() - 1, confidence(question.type, p, rule));
  }
}

std::string label(const Question& question, std::size_t option) {
  if (question.type == QuestionType::noul) return option == 0 ? "yes" : "no";
  if (question.type != QuestionType::score) return question.options[option].name;
  return std::format("{} {}", option, question.options[option].description);
}

std::string draw_answer(const Question& question, const Answer& answer, ConfidenceRule rule) {
  const std::vector<double>& p = answer.probabilities;
  std::vector<std::size_t> shown(p.size());
  std::iota(shown.begin(), shown.end(), 0);
  if (question.type == QuestionType::choice) {
    std::ranges::stable_sort(shown, std::greater(), [&](std::size_t i) { return p[i]; });
    shown.resize(std::min(shown.size(), kMostBars));
  }

  std::string out =
      std::format("{}: {}{}\n", printable(question.id), printable(verdict(question, p, rule)),
                  needs_review(answer) ? ", needs review" : "");
  for (const std::size_t i : shown) {
    out +=
        std::format("  {:5.1f}% {} {}\n", 100 * p[i], bar(p[i], 24), padded(label(question, i), 0));
  }
  if (shown.size() < p.size()) {
    out += std::format("  and {} less likely\n", p.size() - shown.size());
  }
  return out;
}

}  // namespace

std::string draw_reply(const Request& request, const Reply& reply, ConfidenceRule rule) {
  std::string out;
  for (std::size_t i = 0; i < request.questions.size(); ++i) {
    out += draw_answer(request.questions[i], reply.answers[i], rule) + "\n";
  }
  return out + std::format("{}, {} tokens, {:.0f} ms\n", printable(reply.model), reply.input_tokens,
                           reply.preparation_ms + reply.inference_ms);
}

}  // namespace sayso::cli
