#include "wire/openai_decisions.h"

#include <format>
#include <set>

#include "request/state.h"
#include "text/unicode.h"
#include "wire/openai_content.h"

namespace sayso {
namespace {

// An item of a conversation, as who spoke and what they said.
std::pair<std::string, std::string> read_item(const Field& item,
                                              std::vector<Attachment>& attachments) {
  constexpr std::string_view kTypes[] = {"message", "function_call", "custom_tool_call",
                                         "function_call_output", "custom_tool_call_output"};
  constexpr std::string_view kRoles[] = {"user", "assistant", "system", "developer"};
  const std::string_view type = item["type"] ? kTypes[item["type"].word(kTypes)] : kTypes[0];
  if (type == "message") {
    return {std::string(kRoles[item["role"].word(kRoles)]),
            read_parts(item["content"], attachments)};
  }
  const std::string call = item["call_id"].text();
  if (type.ends_with("_output"))
    return {"tool result " + call, read_parts(item["output"], attachments)};
  return {"tool call " + call,
          std::format("{}({})", item["name"].text(),
                      item[type == "function_call" ? "arguments" : "input"].text())};
}

State read_input(const Field& input, std::vector<Attachment>& attachments) {
  if (input.json().is_string()) return {input.text()};
  const std::vector<Field> items = input.items(1, kMostItems, "items");
  std::string state;
  for (const Field& item : items) {
    auto [speaker, text] = read_item(item, attachments);
    if (items.size() == 1 && speaker == "user") return {std::move(text)};
    state += (state.empty() ? "" : "\n") + render_content({{speaker, text}});
  }
  return {state, "conversation"};
}

std::vector<Option> read_choices(const Field& choices) {
  const std::vector<Field> entries = choices.items(1, Request::kMostOptions, "choices");
  std::set<std::string> values;  // as JSON, in which true and "true" differ
  for (const Field& entry : entries) {
    const Field value = entry["value"];
    if (!value.json().is_string() && !value.json().is_boolean())
      value.refuse("must be a string or a boolean");
    if (!values.insert(to_text(value.json())).second) value.refuse("occurs twice");
  }
  const bool clash = (values.contains("true") && values.contains("\"true\"")) ||
                     (values.contains("false") && values.contains("\"false\""));
  std::vector<Option> options;
  for (const Field& entry : entries) {
    const Field value = entry["value"];
    options.push_back({value.json().is_string() && !clash ? value.text() : to_text(value.json()),
                       entry["description"].content_or_empty()});
  }
  return options;
}

Question read_question(const Field& entry, std::vector<Attachment>& attachments) {
  constexpr std::string_view kTypes[] = {"predicate", "choice",
                                         "score"};  // in QuestionType's order
  Question question{entry.key(), static_cast<QuestionType>(entry["type"].word(kTypes)),
                    read_parts(entry["instructions"], attachments)};
  if (entry["name"]) (void)entry["name"].text();
  if (question.type == QuestionType::noul && is_blank(question.instructions)) {
    entry["instructions"].refuse("must not be empty");
  }
  if (question.type == QuestionType::choice) question.options = read_choices(entry["choices"]);
  if (question.type == QuestionType::score) {
    for (const Field& level : entry["levels"].items(1, Request::kMostLevels, "levels")) {
      const std::string description = level["description"].content_or_empty();
      question.options.push_back(
          {"", level["label"].text() + (description.empty() ? "" : ": " + description)});
    }
  }
  return question;
}

Json answer_json(const Json& asked, QuestionType type, const std::vector<double>& p,
                 ConfidenceRule rule) {
  Json out = {{"type", asked["type"]}, {"name", asked.value("name", Json())}};
  if (type == QuestionType::noul) {
    out["probability"] = p[0];
    return out;
  }
  const bool choice = type == QuestionType::choice;
  out[choice ? "choice" : "score"] =
      choice ? asked["choices"][top_option(p)]["value"] : Json(expected_level(p));
  out["confidence"] = confidence(type, p, rule);
  for (std::size_t i = 0; i < p.size(); ++i) {
    out["probabilities"].push_back(
        choice ? Json{{"value", asked["choices"][i]["value"]}, {"probability", p[i]}}
               : Json{{"value", i}, {"label", asked["levels"][i]["label"]}, {"probability", p[i]}});
  }
  return out;
}

}  // namespace

DecisionsRequest read_decisions_request(const Field& body) {
  DecisionsRequest request;
  if (body["model"]) request.model = body["model"].text();
  for (const char* key : {"attachments", "documents", "files", "images", "instructions"}) {
    if (body[key])
      body[key].refuse("is not read on this route; put it in input, or use /v1/systemone",
                       "unsupported");
  }
  set_state(request, read_input(body["input"], request.attachments));
  for (const Field& entry : body["questions"].items(1, Request::kMostQuestions, "questions")) {
    request.questions.push_back(read_question(entry, request.attachments));
  }
  return request;
}

Json decisions_reply(const Json& body, const Request& request, const Reply& reply,
                     ConfidenceRule rule) {
  const Json& asked = body["questions"];
  Json answers = Json::array();
  for (std::size_t i = 0; i < reply.answers.size(); ++i) {
    answers.push_back(
        answer_json(asked[i], request.questions[i].type, reply.answers[i].probabilities, rule));
    if (!reply.answers[i].review.empty()) answers.back()["review"] = needs_review(reply.answers[i]);
  }
  return {{"model", reply.model},
          {"answers", answers},
          {"usage",
           {{"input_tokens", reply.input_tokens},
            {"input_tokens_details",
             {{"cached_tokens", cached_tokens(reply)}, {"cache_write_tokens", 0}}},
            {"output_tokens", 0},
            {"output_tokens_details", {{"reasoning_tokens", 0}}},
            {"total_tokens", reply.input_tokens}}}};
}

}  // namespace sayso
