#include "wire/systemone.h"

namespace sayso {
namespace {

template <class Enum>
std::string_view name_of(Enum value, std::span<const std::string_view> names) {
  return names[std::to_underlying(value)];
}

Json wire_answer(const Question& question, const Answer& answer, ConfidenceRule rule) {
  const std::vector<double>& p = answer.probabilities;
  Json out = {{"type", name_of(question.type, kQuestionTypeNames)}};
  if (question.type == QuestionType::noul) {
    out["noul"] = p[0];
    return out;
  }
  if (question.type == QuestionType::choice) out["choice"] = question.options[top_option(p)].name;
  if (question.type == QuestionType::score) out["score"] = expected_level(p);
  if (question.type != QuestionType::independent) {
    out["confidence"] = confidence(question.type, p, rule);
  }
  if (question.type == QuestionType::score) {
    out["legend"] =
        by_option(question, [&](std::size_t i) { return description_json(question.options[i]); });
  }
  out["probabilities"] = by_option(question, [&](std::size_t i) { return p[i]; });
  return out;
}

Json answer_json(const Question& question, const Answer& answer, ConfidenceRule rule) {
  Json out = wire_answer(question, answer, rule);
  if (answer.review.empty()) return out;
  out["review"] = needs_review(answer);
  if (question.type == QuestionType::independent) {
    out["review_options"] =
        by_option(question, [&](std::size_t i) -> bool { return answer.review[i]; });
  }
  return out;
}

Json answer_diagnostics(const Answer& answer) {
  if (!answer.fitted_reader.empty()) {
    return {{"scoring", "profile"},
            {"reader", answer.fitted_reader},
            {"calibrated", answer.calibrated}};
  }
  const Method& method = answer.method;
  Json out = {{"scoring", name_of(method.scoring, kScoringNames)},
              {"style", name_of(method.style, kStyleNames)},
              {"layout", name_of(method.layout, kLayoutNames)},
              {"examples", method.examples},
              {"orders", method.orders},
              {"prior", method.prior},
              {"temperature", method.temperature},
              {"calibrated", false}};
  if (method.yes_bias != 0) out["yes_bias"] = method.yes_bias;
  if (method.shortlist > 0)
    out.update({{"shortlist", method.shortlist}, {"likeness", method.likeness}});
  if (method.focused) out["focus"] = true;
  if (method.lacked_encoder) out["encoder"] = "none, so the whole list was read";
  if (answer.label_mass) out["label_mass"] = *answer.label_mass;
  return out;
}

Json or_null(const auto& value) {
  return value ? Json(*value) : Json();
}

void add_canvas_diagnostics(const CanvasSettings& settings, std::span<const CanvasChunk> chunks,
                            Json& out) {
  out["entropy_semantics"] = "conditional_label_entropy_nats";
  out["seed"] = settings.seed;
  out["samples"] = {{"policy", settings.samples ? "fixed" : "auto"},
                    {"n", or_null(settings.samples)},
                    {"auto_max", settings.auto_max},
                    {"auto_threshold", settings.auto_threshold}};
  for (const auto& [width, slots] : chunks) {
    const std::size_t reads = slots.front().entropies.size();
    Json chunk = {
        {"canvas_width", width}, {"samples", reads}, {"extended", !settings.samples && reads > 1}};
    for (const CanvasChunk::Slot& slot : slots) {
      chunk["questions"].push_back(slot.question);
      chunk["first_read_conditional_entropy"].push_back(slot.entropies.front());
      out["questions"][slot.question].update({{"pos", slot.position},
                                              {"conditional_entropy", slot.entropies},
                                              {"stderr", or_null(slot.standard_error)},
                                              {"agreement", or_null(slot.agreement)},
                                              {"samples", reads}});
    }
    out["chunks"].push_back(std::move(chunk));
  }
}

Json diagnostics_json(const Request& request, const Reply& reply, const Json& attachments) {
  Json questions = Json::object();
  for (std::size_t i = 0; i < request.questions.size(); ++i) {
    append_member(questions, request.questions[i].id, answer_diagnostics(reply.answers[i]));
  }
  const Index images = std::ranges::count_if(
      request.media, [](const auto& medium) { return medium->kind != Medium::Kind::sound; });
  Json out = {{"engine", "sayso"},
              {"steps", 1},
              {"images", images},
              {"attachments", attachments},
              {"probability_semantics", "conditional_label_softmax"},
              {"timing",
               {{"total_ms", reply.preparation_ms + reply.inference_ms},
                {"preprocessing_ms", reply.preparation_ms},
                {"inference_ms", reply.inference_ms},
                {"reads", reply.read_count}}},
              {"computed_tokens", reply.computed_tokens},
              {"cached_tokens", cached_tokens(reply)},
              {"questions", std::move(questions)}};
  if (!reply.chunks.empty()) add_canvas_diagnostics(request.canvas, reply.chunks, out);
  return out;
}

Json reads_json(const Reply& reply) {
  Json reads = Json::array();
  for (const ReadTrace& read : reply.reads) {
    Json& out = reads.emplace_back(Json{{"question", read.question},
                                        {"prompt", read.prompt},
                                        {"tokens", read.tokens},
                                        {"candidates", read.candidates}});
    if (!read.logits.empty()) out["logits"] = read.logits;
    if (read.log_total) out["log_total"] = *read.log_total;
    if (read.canvas)
      out.update({{"canvas_start", read.canvas->first}, {"pos", read.canvas->second}});
    if (read.prior) out["prior"] = true;
  }
  return reads;
}

}  // namespace

Json request_json(const Request& request, const std::string& state) {
  Json body = {{"model", request.model.empty() ? "jev-latest" : request.model},
               {"state", state},
               {"questions", Json::object()}};
  for (const Question& question : request.questions) {
    append_member(body["questions"], question.id, question_json(question));
  }
  if (!request.instructions.empty()) body["instructions"] = request.instructions;
  body.update(settings_json(request.settings));
  const CanvasSettings& canvas = request.canvas;
  const CanvasSettings usual;
  if (canvas.samples) body["samples"] = *canvas.samples;
  if (canvas.auto_max != usual.auto_max) body["auto_max"] = canvas.auto_max;
  if (canvas.auto_threshold != usual.auto_threshold) body["auto_threshold"] = canvas.auto_threshold;
  if (canvas.seed != usual.seed) body["seed"] = canvas.seed;
  if (canvas.chunk_rows) body["chunk_rows"] = *canvas.chunk_rows;
  if (canvas.shared_prompt) body["chunk_prompt"] = "shared";
  return body;
}

Json answers_json(const Request& request, const Reply& reply, ConfidenceRule rule) {
  Json answers = Json::object();
  for (std::size_t i = 0; i < request.questions.size(); ++i) {
    append_member(answers, request.questions[i].id,
                  answer_json(request.questions[i], reply.answers[i], rule));
  }
  return answers;
}

Json reply_json(const Request& request, const Reply& reply, ConfidenceRule rule,
                const Json& attachments) {
  Json body = {{"model", reply.model},
               {"answers", answers_json(request, reply, rule)},
               {"usage", {{"input_tokens", reply.input_tokens}, {"output_tokens", 0}}}};
  if (request.diagnostics || !attachments.empty())
    body["diagnostics"] = diagnostics_json(request, reply, attachments);
  if (request.explain) body["reads"] = reads_json(reply);
  return body;
}

Json dry_run_json(const Reply& reply, Index max_context) {
  return {{"model", reply.model},
          {"input_tokens", reply.input_tokens},
          {"longest_prompt", reply.longest_prompt},
          {"max_context", max_context},
          {"fits", reply.longest_prompt <= max_context},
          {"reads", reads_json(reply)}};
}

std::string reply_to_json(const Request& request, const Reply& reply, ConfidenceRule rule) {
  return to_text(reply_json(request, reply, rule));
}

}  // namespace sayso
