#include "scorers/logits/compiler.h"

#include <algorithm>
#include <numeric>

#include "base/fail.h"
#include "request/settings.h"
#include "request/state.h"
#include "scorers/logits/method.h"
#include "scorers/prompt/codes.h"
#include "text/unicode.h"

namespace sayso {
namespace {

constexpr Index kLetters = 26;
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

// Whether the options' own text can be read as the answer.
bool has_labels(const Question& question, const Recipe& recipe, const Tokenizer& tokenizer) {
  const bool scale = question.type == QuestionType::score;
  if (question.type == QuestionType::noul || (scale && !recipe.levels_by_text)) return true;
  const std::vector<std::string> labels = labels_of(question);
  const auto fits = [&](const std::string& label) {
    return !label.empty() && (scale || std::ssize(label) <= kLongestLabel);
  };
  return std::ranges::all_of(labels, fits) &&
         !encode_answers(tokenizer, labels, Prompt().text("\n")).empty();
}

Index options_shown(const CompiledQuestions::Item& item) {
  return item.method.shortlist > 0 ? item.method.shortlist
                                   : std::ssize(item.decision.asked.options);
}

// Sets `method.shortlist` to the number of options that are shown.
void add_shortlist(CompiledQuestions::Item& item, std::string_view state, Shortlister* shortlister,
                   const std::stop_token& stop) {
  Method& method = item.method;
  if (method.shortlist == 0 || item.decision.asked.options.size() == 1) return;
  method.lacked_encoder = shortlister == nullptr;
  if (shortlister != nullptr)
    item.shortlist = shortlister->pick(item.decision.asked, state, method.shortlist, stop);
  method.shortlist = static_cast<int>(item.shortlist.shown.size());
  if (method.shortlist > 0) method.orders = std::min(method.orders, method.shortlist);
}

// Late layers copy a label from the list, so a question that is answered by one needs them all.
std::int32_t exit_layer(const Recipe& recipe, const CompiledQuestions::Item& item) {
  if (item.method.scoring == Scoring::json) return kAllLayers;
  if (item.decision.asked.type == QuestionType::noul) return recipe.exit_layers.noul;
  const bool exits = item.method.scoring == Scoring::letters &&
                     options_shown(item) <= recipe.exit_layers.letters_up_to;
  return exits ? recipe.exit_layers.letters : kAllLayers;
}

PriorCache::Key prior_key(std::span<const Posed> orders) {
  PriorCache::Key key;
  for (const auto& [frame, answers, forks, exit_layer] : orders) {
    key = PriorCache::extend(
        key, std::format("{} {}{}", exit_layer, frame.head.key(), frame.tail.key()));
    for (const std::vector<Token>& answer : answers) {
      key = PriorCache::extend(
          key, {reinterpret_cast<const char*>(answer.data()), answer.size() * sizeof(Token)});
    }
  }
  return key;
}

}  // namespace

Compiler::Compiler(const Tokenizer& tokenizer, const Recipe& recipe, const ChatFormat& chat,
                   const Settings& defaults)
    : tokenizer_(tokenizer),
      recipe_(recipe),
      chat_(chat),
      plain_(ChatFormat::select(tokenizer, recipe.chat_formats, "none")),
      model_style_(chat.is_chat() && recipe.style != Style::completion ? Style::chat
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
  const Method usual_method =
      choose_method(recipe_, {}, {}, {model_style_, true, 0, false, true, false});
  const Prompt head = frame(recipe_, format, usual_method, "", {}).head;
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

Settings Compiler::settings_of(const Request& request, const Question& question) const {
  return merged(question.settings, merged(request.settings, defaults_));
}

Method Compiler::method_for(const Question& question, const Request& request,
                            std::string_view state, const Settings& settings) const {
  if (settings.scoring == Scoring::canvas) {
    throw FieldError({"scoring"}, "is canvas, which only a diffusion model has", "unsupported");
  }
  // If the evidence is in the question, the empty state has it too, and the prior would remove it.
  const bool evidence_elsewhere = is_blank(state) || mentions(question, request.media) ||
                                  mentions(request.instructions, request.media);
  return choose_method(recipe_, question, settings,
                       {model_style_, room_for_examples_, std::ssize(state), evidence_elsewhere,
                        has_labels(question, recipe_, tokenizer_), mentions(state, request.media)});
}

Frame Compiler::json_frame(const Request& request, std::string_view state) const {
  Settings settings = settings_of(request, {});
  settings.scoring = Scoring::json;
  const Method method = method_for({}, request, state, settings);
  return frame(recipe_, format_for(method.style), method, request.instructions,
               ask_json(recipe_.wording, request));
}

std::vector<Token> Compiler::json_prompt(const Request& request, const TokenLimits& limits,
                                         const std::shared_ptr<const PromptMedia>& media) const {
  Frame whole = json_frame(request, request.state);
  whole.tail.text(kCueEnd).text(" ").text(kJsonStart);
  Plan plan(media);
  return plan.path_to(writer(plan, request.state, limits).write(whole));
}

std::vector<Posed> Compiler::pose(const Request& request, const CompiledQuestions::Item& item,
                                  const Frame& json_frame) const {
  const Method& method = item.method;
  Question question = item.decision.asked;
  if (!item.shortlist.shown.empty()) question.options.clear();
  for (const Index i : item.shortlist.shown)
    question.options.push_back(item.decision.asked.options[i]);
  const std::string& id = request.questions[item.decision.question].id;
  const ChatFormat& format = format_for(method.style);
  if (question.options.size() == 1) return {};
  if (method.scoring == Scoring::letters && question.options.size() > codes_.size()) {
    throw FieldError({"questions", id},
                     std::format("has {} options, but the tokenizer has only {} one-token codes",
                                 question.options.size(), codes_.size()),
                     "too_long");
  }
  const bool json = method.scoring == Scoring::json;
  // In an open turn, another question mostly follows an answer.
  const Prompt ending = recipe_.open_turn ? Prompt().text("\n\n") : format.end_of_answer();
  std::vector<Posed> orders;
  for (int index = 0; index < method.orders; ++index) {
    const Asking asking =
        json ? Asking{.answers = json_answers(request, item.decision)}
             : ask(recipe_, question, method, order_of(question, index, method.orders), codes_);
    orders.push_back(
        {json ? json_frame : frame(recipe_, format, method, request.instructions, asking),
         encode_answers(tokenizer_, asking.answers, ending),
         recipe_.forks && method.layout != Layout::unlisted});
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
  const Method method = method_for(decision.asked, request, request.state,
                                   settings_of(request, request.questions[decision.question]));
  if (method.scoring == Scoring::json) {
    throw FieldError({"scoring"},
                     "is json, under which no question stands alone; a profile needs that",
                     "value_error");
  }
  return {method, pose(request, {decision, method}, {})};
}

Posed Compiler::pose_gist(const Request& request) const {
  Method method = method_for({}, request, request.state, settings_of(request, {}));
  method.layout = Layout::state_first;
  Frame gist = frame(recipe_, format_for(method.style), method, request.instructions,
                     {.question = recipe_.wording.ask_gist});
  // A question that is longer than the state would more than double the cost of every row, so a
  // short state gets a mere heading.
  const bool brief = tokenizer_.encode(request.state).size() <
                     tokenizer_.encode(Prompt().text(gist.after_state).append(gist.tail)).size();
  return {brief ? Frame{gist.head, "\n\n" + recipe_.wording.keywords, {}} : std::move(gist)};
}

CompiledQuestions Compiler::compile(const Request& request, Index first, Index end,
                                    const Inputs& inputs) const {
  const auto& [whole_state, limits, priors, media, shortlister, stop] = inputs;
  CompiledQuestions compiled{
      &recipe_, {}, {std::make_shared<Plan>(media)}, {std::make_shared<Plan>(media)}};
  std::string state = with_attached(whole_state.text, request.attached);
  // After "Text: " and nothing, a model answers from the examples.
  PlanWriter on_state = writer(*compiled.on_state.plan,
                               is_blank(state) ? recipe_.wording.empty_state : state, limits);
  PlanWriter on_empty_state =
      writer(*compiled.on_empty_state.plan, recipe_.wording.empty_state, limits);
  Focus focus(recipe_, whole_state);
  std::optional<std::string> focused;
  Frame shared_json_frame;

  for (Index question = first; question < end; ++question) {
    const Question& whole = request.questions[question];
    limits.check_bytes(
        std::ssize(request.instructions) + std::ssize(whole.instructions) + bytes_of(whole.options),
        tokenizer_);
    if (whole.type == QuestionType::independent) {
      limits.check_total_bytes(std::ssize(whole.instructions) * std::ssize(whole.options),
                               tokenizer_);
    }
    const Settings settings = settings_of(request, whole);
    const bool json = settings.scoring == Scoring::json;
    if (json && shared_json_frame.tail.bytes() == 0) shared_json_frame = json_frame(request, state);
    for (Decision& decision : decisions_of(request, question, recipe_.wording)) {
      std::optional<std::string> wanted;
      if (settings.focus.value_or(recipe_.focus) && !json)
        wanted = focus.on(decision.asked, request.instructions);
      if (wanted != focused) {
        focused = std::move(wanted);
        state = with_attached(focused ? *focused : whole_state.text, request.attached);
        on_state.set_state(state);
      }
      limits.check_bytes(std::ssize(state), tokenizer_);
      const Method method = method_for(decision.asked, request, state, settings);
      CompiledQuestions::Item& item =
          compiled.items.emplace_back(CompiledQuestions::Item{std::move(decision), method});
      item.method.focused = focused.has_value();
      add_shortlist(item, state, shortlister, stop);
      // Models lose their way among codes of two letters, and with forks labels cost no more.
      if (recipe_.forks && options_shown(item) > kLetters &&
          settings.scoring.value_or(Scoring::automatic) == Scoring::automatic &&
          has_labels(item.decision.asked, recipe_, tokenizer_))
        item.method.scoring = Scoring::labels;
      std::vector<Posed> orders = pose(request, item, shared_json_frame);
      for (Posed& posed : orders) posed.exit_layer = exit_layer(recipe_, item);
      std::vector<Readout>& readouts = compiled.on_state.readouts.emplace_back();
      std::vector<Readout>& prior_readouts = compiled.on_empty_state.readouts.emplace_back();
      for (const Posed& posed : orders)
        readouts.push_back(on_state.read(posed, request.label_mass));
      if (method.prior == 0) continue;

      item.prior_key = prior_key(orders);
      item.prior = priors.find(item.prior_key);
      if (!item.prior.empty()) continue;
      for (const Posed& posed : orders) prior_readouts.push_back(on_empty_state.read(posed, false));
    }
  }
  return compiled;
}

}  // namespace sayso
