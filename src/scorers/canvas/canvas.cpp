#include "scorers/canvas/canvas.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/fail.h"
#include "request/labels.h"
#include "runtime/denoiser.h"

namespace sayso {
namespace {

constexpr Index kCanvasStep = 16;

// Settings that shape a prompt of which a diffusion model has no use.
void refuse_other_methods(const Settings& settings) {
  const auto refuse_if = [](bool used, const char* field) {
    if (used)
      throw FieldError({field}, "does not apply to a diffusion model, which is read on a canvas",
                       "unsupported");
  };
  const Scoring scoring = settings.scoring.value_or(Scoring::automatic);
  refuse_if(scoring == Scoring::labels || scoring == Scoring::json, "scoring");
  refuse_if(settings.style == Style::completion, "style");
  refuse_if(settings.layout.value_or(Layout::automatic) != Layout::automatic, "layout");
  refuse_if(settings.examples > 0, "examples");
  refuse_if(settings.orders > 1, "orders");
  refuse_if(settings.prior > 0, "prior");
  refuse_if(settings.shortlist > 0, "shortlist");
}

std::vector<double> mean_of(const std::vector<std::vector<double>>& reads) {
  std::vector<double> mean(reads.front().size());
  for (const std::vector<double>& p : reads)
    std::ranges::transform(mean, p, mean.begin(), std::plus());
  for (double& share : mean) share /= static_cast<double>(reads.size());
  return mean;
}

}  // namespace

CanvasRead::CanvasRead(const Request& request, const Settings& settings, const Model& model,
                       const TokenLimits& limits)
    : request_(request),
      model_(model),
      temperature_(settings.temperature.value_or(1)),
      head_(model.tokenizer.encode(model.format.empty_thought, Tokenizer::After::added_token)) {
  refuse_other_methods(settings);
  std::vector<const Question*> asked;
  Index bytes = 0;
  for (Index question = 0; question < std::ssize(request.questions); ++question) {
    const Question& whole = request.questions[question];
    if (whole.type == QuestionType::independent) {
      limits.check_total_bytes(bytes += std::ssize(whole.instructions) * std::ssize(whole.options),
                               model.tokenizer);
    } else if (whole.options.size() > model.codes.size()) {
      throw FieldError({"questions", whole.id},
                       "has more options than the tokenizer has one-token codes", "too_long");
    }
    for (Decision& decision : decisions_of(request, question, model.wording)) {
      if (decision.asked.options.size() > 1) slots_.push_back({std::move(decision)});
    }
  }
  for (const Slot& slot : slots_) asked.push_back(&slot.decision.asked);
  sheet_ = Sheet(asked, model.codes, mentions(request.state, request.media));
  cut_into_chunks(std::min<Index>(model.widest, request.canvas.chunk_rows.value_or(model.widest)));
  write_prompts(limits);
  for (const Chunk& chunk : chunks_) {
    for (Index slot = chunk.first; slot < chunk.end; ++slot) find_slot(chunk, slot);
  }
}

std::string CanvasRead::name_of(const Slot& slot) const {
  return decision_name(request_.questions[slot.decision.question], slot.decision.option);
}

// The head, and then the reply with each slot's first label, but with this label for one of them.
std::vector<Token> CanvasRead::reply_tokens(Index first, Index end, Index changed,
                                            Index label) const {
  std::vector<Token> tokens = head_;
  std::ranges::copy(model_.tokenizer.encode(sheet_.reply(first, end, changed, label),
                                            Tokenizer::After::added_token),
                    std::back_inserter(tokens));
  return tokens;
}

void CanvasRead::cut_into_chunks(Index widest) {
  const auto fits = [&](Index first, Index end) {
    return std::ssize(reply_tokens(first, end, first, 0)) < widest;
  };
  const Token end_of_turn = model_.format.end_of_answer().segments().front().control;
  const Token padding = model_.tokenizer.markup("<pad>").segments().front().control;
  if (end_of_turn == kNoToken || padding == kNoToken) {
    fail(ErrorCode::bad_model, "a canvas needs a chat format and a tokenizer with <pad>");
  }
  for (Index first = 0, end = 0; first < std::ssize(slots_); first = end) {
    while (end < std::ssize(slots_) && fits(first, end + 1)) ++end;
    if (end == first) {
      throw FieldError({"questions", name_of(slots_[first])},
                       std::format("does not fit a canvas of {} tokens", widest), "too_long");
    }
    std::vector<Token> canvas = reply_tokens(first, end, first, 0);
    canvas.push_back(end_of_turn);
    canvas.resize(std::min(widest, round_up(std::ssize(canvas), kCanvasStep)), padding);
    chunks_.push_back({first, end, {}, std::move(canvas)});
  }
}

// An answer slot is the one canvas position whose token changes with the label.
void CanvasRead::find_slot(const Chunk& chunk, Index index) {
  Slot& slot = slots_[index];
  const std::vector<Token> base = reply_tokens(chunk.first, chunk.end, index, 0);
  bool sound = true;
  for (Index label = 1; sound && label < std::ssize(slot.decision.asked.options); ++label) {
    std::vector<Token> other = reply_tokens(chunk.first, chunk.end, index, label);
    if (label == 1) slot.position = std::ranges::mismatch(base, other).in1 - base.begin();
    sound = other.size() == base.size() && slot.position < std::ssize(base);
    if (!sound) break;
    if (label == 1) slot.labels = {base[slot.position]};
    slot.labels.push_back(std::exchange(other[slot.position], base[slot.position]));
    sound = other == base;
  }
  if (!sound || std::set(slot.labels.begin(), slot.labels.end()).size() != slot.labels.size() ||
      (index > chunk.first && slot.position <= slots_[index - 1].position)) {
    throw FieldError({"questions", name_of(slot)},
                     "has labels that are not one token each in the same place of the canvas",
                     "value_error");
  }
}

void CanvasRead::write_prompts(const TokenLimits& limits) {
  ChatFormat format = model_.format;
  format.no_thinking = {};  // the empty thought is on the canvas, not in the prompt
  const bool shared = request_.canvas.shared_prompt;
  Index total = 0;
  for (Chunk& chunk : chunks_) {
    if (shared && &chunk != &chunks_.front()) {
      chunk.prompt = chunks_.front().prompt;
    } else {
      const std::string task =
          sheet_.task(model_.wording, request_.instructions, shared ? 0 : chunk.first,
                      shared ? std::ssize(slots_) : chunk.end, shared && chunks_.size() > 1);
      limits.check_bytes(std::ssize(task) + std::ssize(request_.state), model_.tokenizer);
      chunk.prompt = limits.encode(
          format.open({{Role::system, task}, {Role::user, request_.state}}, Role::assistant),
          model_.tokenizer, model_.media.get());
    }
    const Index length = std::ssize(chunk.prompt) + std::ssize(chunk.canvas);
    if (length > limits.prompt)
      throw TooManyTokens("the prompt with its canvas", length, limits.prompt,
                          limits.prompt_set_by);
    total += std::ssize(chunk.prompt) +
             std::ssize(chunk.canvas) * request_.canvas.samples.value_or(request_.canvas.auto_max);
    if (total > limits.request)
      throw TooManyTokens("the request", total, limits.request, "`max_request_tokens`", false);
  }
}

Index CanvasRead::reads_wanted(const Chunk& chunk) const {
  const CanvasSettings& settings = request_.canvas;
  if (settings.samples) return *settings.samples;
  const bool unsure =
      chunk.reads > 0 &&
      std::any_of(&slots_[chunk.first], &slots_[chunk.end - 1] + 1, [&](const Slot& slot) {
        return entropy(slot.reads.front()) > settings.auto_threshold;
      });
  return unsure ? settings.auto_max : 1;
}

std::shared_ptr<Plan> CanvasRead::next_plan() {
  auto plan = std::make_shared<Plan>(model_.media);
  pending_.clear();
  for (std::uint32_t index = 0; index < chunks_.size(); ++index) {
    Chunk& chunk = chunks_[index];
    const Index wanted = reads_wanted(chunk);
    const Plan::NodeId prompt =
        chunk.reads < wanted ? plan->extend(Plan::kRoot, chunk.prompt) : Plan::kNone;
    for (; chunk.reads < wanted; ++chunk.reads) {
      std::mt19937 random(static_cast<std::uint32_t>(request_.canvas.seed) + 104729 * index +
                          7919 * static_cast<std::uint32_t>(chunk.reads));
      std::vector<Token> canvas = chunk.canvas;
      for (Index slot = chunk.first; slot < chunk.end; ++slot)
        canvas[slots_[slot].position] = noise_token(random, model_.vocabulary);
      const Plan::NodeId start = plan->add_canvas(prompt, canvas);
      for (Index slot = chunk.first; slot < chunk.end; ++slot) {
        plan->read(static_cast<Plan::NodeId>(start + slots_[slot].position), slots_[slot].labels,
                   request_.label_mass ? Plan::Scope::log_total : Plan::Scope::candidates);
        pending_.push_back(slot);
      }
    }
  }
  return plan;
}

void CanvasRead::collect(std::span<const Reading> readings) {
  for (std::size_t read = 0; read < pending_.size(); ++read) {
    Slot& slot = slots_[pending_[read]];
    std::vector<double> scores;
    for (const double logit : readings[read].logits) {
      check_logit(logit);
      slot.label_mass += std::exp(logit - readings[read].log_total);
      scores.push_back(logit / temperature_);
    }
    slot.reads.push_back(softmax(std::move(scores)));
  }
}

void CanvasRead::count_tokens(Reply& reply) const {
  for (const Chunk& chunk : chunks_) {
    reply.input_tokens += std::ssize(chunk.prompt);
    reply.longest_prompt =
        std::max(reply.longest_prompt, std::ssize(chunk.prompt) + std::ssize(chunk.canvas));
    reply.read_count += chunk.reads;
  }
}

void CanvasRead::list_reads(const Plan& plan, std::span<const Reading> readings,
                            Reply& reply) const {
  check_listing(plan, reply.reads);
  for (std::size_t index = 0; index < pending_.size(); ++index) {
    const Plan::Read& read = plan.reads()[index];
    const Plan::Node& node = plan.node(read.node);
    ReadTrace& trace =
        reply.reads.emplace_back(ReadTrace{name_of(slots_[pending_[index]]), false, "",
                                           plan.path_to(read.node + node.ahead), read.candidates});
    for (const Token token : trace.tokens) trace.prompt += model_.tokenizer.decode(token);
    trace.canvas = {node.position - node.behind, node.behind};
    if (!readings.empty()) trace.logits = readings[index].logits;
  }
}

CanvasChunk CanvasRead::describe(const Chunk& chunk) const {
  CanvasChunk described{std::ssize(chunk.canvas), {}};
  for (Index index = chunk.first; index < chunk.end; ++index) {
    const Slot& slot = slots_[index];
    CanvasChunk::Slot& out =
        described.slots.emplace_back(CanvasChunk::Slot{name_of(slot), slot.position, {}});
    const std::vector<double> mean = mean_of(slot.reads);
    const Index top = top_option(mean);
    const auto count = static_cast<double>(slot.reads.size());
    double squares = 0;
    double agreeing = 0;
    for (const std::vector<double>& p : slot.reads) {
      out.entropies.push_back(entropy(p));
      squares += std::pow(p[top] - mean[top], 2);
      agreeing += top_option(p) == top ? 1 : 0;
    }
    if (count == 1) continue;
    out.standard_error = std::sqrt(squares / (count - 1) / count);
    out.agreement = agreeing / count;
  }
  return described;
}

void CanvasRead::answer(Reply& reply) const {
  for (const Question& question : request_.questions) {
    const bool certain = question.options.size() == 1 && (question.type == QuestionType::choice ||
                                                          question.type == QuestionType::score);
    reply.answers.push_back({std::vector<double>(certain ? 1 : 0, 1.0),
                             {.scoring = Scoring::canvas, .temperature = temperature_}});
  }
  for (const Slot& slot : slots_) {
    Answer& answer = reply.answers[slot.decision.question];
    slot.decision.record(mean_of(slot.reads), answer);
    if (!request_.label_mass) continue;
    answer.label_mass = std::min(answer.label_mass.value_or(1),
                                 slot.label_mass / static_cast<double>(slot.reads.size()));
  }
  for (const Chunk& chunk : chunks_) reply.chunks.push_back(describe(chunk));
}

}  // namespace sayso
