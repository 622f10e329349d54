#include "decision/compiler.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "decision/codes.h"
#include "decision/method.h"
#include "text/unicode.h"

namespace sayso {
namespace {

constexpr Index kLongestLabel = 256;  // bytes; past that an option is a description, not a label

// The places of the options in their `index`th order. A scale can only be turned around.
std::vector<Index> order_of(const Question& question, int index, int orders) {
  const Index count = std::ssize(question.options);
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (question.type == QuestionType::score && index == 1) std::ranges::reverse(order);
  if (question.type == QuestionType::choice) {
    std::rotate(order.begin(), order.begin() + index * count / orders, order.end());
  }
  return order;
}

Index text_bytes(const Request& request, Index index) {
  const Question& question = request.questions[index];
  std::size_t bytes = request.instructions.size() + question.instructions.size();
  for (const Option& option : question.options) {
    bytes += option.name.size() + option.description.size();
  }
  return static_cast<Index>(bytes);
}

// sarvam-1 ships a chat template, but was trained only to continue text. Its vocabulary is its own.
bool is_sarvam_1(const Tokenizer& tokenizer, const ChatFormat& format) {
  const Index size = tokenizer.spec().vocabulary.size();
  return format.name == "llama2" && size > 68000 && size <= 68096;
}

PriorCache::Key prior_key(std::span<const Posed> orders) {
  PriorCache::Key key;
  for (const auto& [frame, answers] : orders) {
    key = PriorCache::extend(key, frame.head.key() + frame.tail.key());
    for (const std::vector<Token>& answer : answers) {
      key = PriorCache::extend(
          key, {reinterpret_cast<const char*>(answer.data()), answer.size() * sizeof(Token)});
    }
  }
  return key;
}

}  // namespace

Compiler::Compiler(const Tokenizer& tokenizer, std::string_view chat_format,
                   const Settings& defaults)
    : tokenizer_(tokenizer),
      chat_(ChatFormat::select(tokenizer, chat_format)),
      plain_(ChatFormat::select(tokenizer, "none")),
      model_style_(chat_.is_chat() && !is_sarvam_1(tokenizer, chat_) ? Style::chat
                                                                     : Style::completion),
      defaults_(defaults),
      codes_(find_letter_codes(tokenizer)),
      usual_head_(head_in(format_for(model_style_))) {}

const ChatFormat& Compiler::format_for(Style style) const {
  if (style == Style::chat && !chat_.is_chat()) {
    throw FieldError({"style"}, "is chat, but this model has no chat format", "value_error");
  }
  return style == Style::chat ? chat_ : plain_;
}

void Compiler::set_model_context(Index tokens) {
  room_for_examples_ = 4 * std::ssize(usual_head_.tokens) <= tokens;
}

UsualHead Compiler::head_in(const ChatFormat& format) const {
  const Prompt head =
      wording::frame(format, {.scoring = Scoring::labels, .examples = Settings::kMostExamples}, "",
                     {})
          .head;
  UsualHead usual{head.key(), tokenizer_.encode(head)};
  if (usual.tokens.empty()) {
    fail(ErrorCode::bad_model, "the tokenizer has no tokens for plain English");
  }
  return usual;
}

std::vector<std::vector<Token>> Compiler::presets() const {
  return {usual_head_.tokens,
          {head_in(model_style_ == Style::chat ? plain_ : chat_).tokens.front()}};
}

Method Compiler::method_for(const Question& question, const Request& request,
                            const Settings& settings) const {
  if (merged(settings, defaults_).scoring == Scoring::canvas) {
    throw FieldError({"scoring"}, "is canvas, which only a diffusion model has", "unsupported");
  }
  const auto has_labels = [&] {
    const auto fits = [](const Option& option) {
      return !option.name.empty() && std::ssize(option.name) <= kLongestLabel;
    };
    return std::ranges::all_of(question.options, fits) &&
           !encode_answers(tokenizer_, wording::labels_of(question), Prompt().text("\n")).empty();
  };
  // An empty state's answer would then hold the evidence, and the prior would take it out.
  const bool evidence_elsewhere = is_blank(request.state) || mentions(question, request.media) ||
                                  mentions(request.instructions, request.media);
  return choose_method(question, merged(settings, defaults_),
                       {model_style_, room_for_examples_, std::ssize(request.state),
                        evidence_elsewhere, question.type != QuestionType::choice || has_labels(),
                        mentions(request.state, request.media)});
}

wording::Frame Compiler::json_frame(const Request& request) const {
  Settings settings = request.settings;
  settings.scoring = Scoring::json;
  const Method method = method_for({}, request, settings);
  return wording::frame(format_for(method.style), method, request.instructions,
                        wording::ask_json(request));
}

std::vector<Token> Compiler::json_prompt(const Request& request, const TokenLimits& limits,
                                         const std::shared_ptr<const PromptMedia>& media) const {
  wording::Frame frame = json_frame(request);
  frame.tail.text(wording::kCueEnd).text(" ").text(wording::kJsonStart);
  Plan plan(media);
  return plan.path_to(writer(plan, request.state, limits).write(frame));
}

std::vector<Posed> Compiler::pose(const Request& request, const Decision& decision,
                                  const Method& method,
                                  const wording::Frame& shared_json_frame) const {
  const Question& question = decision.asked;
  const std::string& id = request.questions[decision.question].id;
  const ChatFormat& format = format_for(method.style);
  if (question.options.size() == 1) return {};
  if (method.scoring == Scoring::letters && question.options.size() > codes_.size()) {
    throw FieldError({"questions", id},
                     std::format("has {} options, but the tokenizer has only {} one-token codes",
                                 question.options.size(), codes_.size()),
                     "too_long");
  }
  std::vector<Posed> orders;
  for (int index = 0; index < method.orders; ++index) {
    const wording::Asking asking =
        method.scoring == Scoring::json
            ? wording::Asking{.answers = wording::json_answers(request, decision)}
            : wording::ask(question, method, order_of(question, index, method.orders), codes_);
    orders.push_back({method.scoring == Scoring::json
                          ? shared_json_frame
                          : wording::frame(format, method, request.instructions, asking),
                      encode_answers(tokenizer_, asking.answers, format.end_of_answer())});
    if (orders.back().answers.empty()) {
      throw FieldError(
          {"questions", id},
          "has options that are the same tokens to this model; rename them, or use letters",
          "value_error");
    }
  }
  return orders;
}

std::pair<Method, std::vector<Posed>> Compiler::pose_alone(const Request& request,
                                                           const Decision& decision) const {
  const Method method = method_for(decision.asked, request, request.settings);
  if (method.scoring == Scoring::json) {
    throw FieldError({"scoring"},
                     "is json, under which no question stands alone; a profile needs that",
                     "value_error");
  }
  return {method, pose(request, decision, method, {})};
}

Posed Compiler::pose_gist(const Request& request) const {
  Method method = method_for({}, request, request.settings);
  method.layout = Layout::state_first;
  wording::Frame frame =
      wording::frame(format_for(method.style), method, request.instructions, wording::ask_gist());
  // A question that is longer than the state would more than double the cost of every row.
  const bool brief = tokenizer_.encode(request.state).size() <
                     tokenizer_.encode(Prompt().text(frame.after_state).append(frame.tail)).size();
  return {brief ? wording::keywords_after(std::move(frame.head)) : std::move(frame)};
}

CompiledQuestions Compiler::compile(const Request& request, Index first, Index end,
                                    const TokenLimits& limits, const PriorCache& priors,
                                    const std::shared_ptr<const PromptMedia>& media) const {
  CompiledQuestions compiled{{}, {std::make_shared<Plan>(media)}, {std::make_shared<Plan>(media)}};
  PlanWriter on_state = writer(*compiled.on_state.plan, request.state, limits);
  PlanWriter on_empty_state = writer(*compiled.on_empty_state.plan, wording::kEmptyState, limits);
  const bool is_json = merged(request.settings, defaults_).scoring == Scoring::json;
  const wording::Frame shared_json_frame = is_json ? json_frame(request) : wording::Frame();

  for (Index question = first; question < end; ++question) {
    limits.check_bytes(text_bytes(request, question), tokenizer_);
    if (const Question& whole = request.questions[question];
        whole.type == QuestionType::independent) {
      limits.check_total_bytes(std::ssize(whole.instructions) * std::ssize(whole.options),
                               tokenizer_);
    }
    for (Decision& decision : decisions_of(request, question)) {
      const Method method = method_for(decision.asked, request, request.settings);
      const std::vector<Posed> orders = pose(request, decision, method, shared_json_frame);
      CompiledQuestions::Item& item =
          compiled.items.emplace_back(CompiledQuestions::Item{std::move(decision), method});
      std::vector<Readout>& readouts = compiled.on_state.readouts.emplace_back();
      std::vector<Readout>& prior_readouts = compiled.on_empty_state.readouts.emplace_back();
      for (const auto& [frame, answers] : orders) {
        readouts.push_back(on_state.read(frame, answers, request.label_mass));
      }
      if (method.prior == 0) continue;

      item.prior_key = prior_key(orders);
      item.prior = priors.find(item.prior_key);
      if (!item.prior.empty()) continue;
      for (const auto& [frame, answers] : orders) {
        prior_readouts.push_back(on_empty_state.read(frame, answers, false));
      }
    }
  }
  return compiled;
}

}  // namespace sayso
