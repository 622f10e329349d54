#include "scorers/logits/written_json.h"

#include <algorithm>

#include "base/system.h"
#include "request/field.h"
#include "sayso/error.h"

namespace sayso {
namespace {

std::vector<Index> read_picks(const Question& question, const Field& value) {
  const Index count = std::ssize(question.options);
  if (question.type == QuestionType::noul) return {value.flag() ? 0 : 1};
  if (question.type == QuestionType::score) return {value.integer(0, count - 1)};
  if (question.type == QuestionType::choice) {
    const auto option = std::ranges::find(question.options, value.text(), &Option::name);
    if (option == question.options.end()) value.refuse("is not one of the options");
    return {option - question.options.begin()};
  }
  (void)value.members(count, count, "keys");
  std::vector<Index> picks;
  for (const Option& option : question.options) picks.push_back(value[option.name].flag() ? 0 : 1);
  return picks;
}

// The longest reply that the questions allow, which bounds the tokens to generate.
std::string longest_written_json(const Request& request) {
  Json all = Json::object();
  for (const Question& question : request.questions) {
    Json value = false;  // no shorter than a level
    if (question.type == QuestionType::choice) {
      value = std::ranges::max(question.options, {}, [](const Option& option) {
                return option.name.size();
              }).name;
    } else if (question.type == QuestionType::independent) {
      value = Json::object();
      for (const Option& option : question.options) append_member(value, option.name, false);
    }
    append_member(all, question.id, std::move(value));
  }
  return to_text(all, 2);
}

// Throws unless the text has exactly the questions' keys, each with a value that it allows.
std::vector<std::vector<Index>> parse_written_json(const Request& request, std::string_view text) {
  const Json json = parse_json(text);
  const Field root = Field(json).tagged("answers");
  std::vector<std::vector<Index>> picks;
  for (const Question& question : request.questions) {
    picks.push_back(read_picks(question, root[question.id]));
  }
  (void)root.members(std::ssize(picks), std::ssize(picks), "keys");
  return picks;
}

}  // namespace

WrittenAnswers write_answers(PromptedModel& model, const Request& request,
                             const std::stop_token& stop) {
  const auto begun = std::chrono::steady_clock::now();
  const std::shared_ptr<PromptMedia> media = model.lay_out(request, request.state);
  std::vector<Token> prompt = model.compiler.json_prompt(request, model.network.limits(), media);
  GenerationOptions options;
  options.max_tokens = 2 * std::ssize(model.tokenizer.encode(longest_written_json(request))) + 32;
  const std::string start(kJsonStart);
  WrittenAnswers written;
  options.on_text = [&](std::string_view text) {
    written.pieces.push_back(
        {milliseconds_since(begun), (written.pieces.empty() ? start : "") + std::string(text)});
  };
  written.generation =
      model.network.generate(std::move(prompt), request.media, media, options, stop,
                             [&](const std::string& text) { return Json::accept(start + text); });
  written.generation.text.insert(0, start);
  written.ms = milliseconds_since(begun);
  try {
    written.picks = parse_written_json(request, written.generation.text);
  } catch (const Error& error) {
    written.error =
        written.generation.finished ? error.what() : "the model did not finish within its tokens";
  }
  return written;
}

}  // namespace sayso
