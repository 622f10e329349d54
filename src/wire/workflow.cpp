#include "wire/workflow.h"

#include <algorithm>

#include "request/state.h"
#include "wire/systemone.h"

namespace sayso {
namespace {

constexpr Index kMostMessages = 100000;

Question read_preset_field(const Field& field) {
  constexpr std::string_view kTypes[] = {"boolean", "enum"};
  Question question{field.key(), QuestionType::noul, field["description"].content_or_empty()};
  if (field["type"].word(kTypes) == 0) return question;
  question.type = QuestionType::choice;
  for (const Field& choice : field["choices"].items(1, Request::kMostOptions, "choices")) {
    question.options.push_back({choice.text()});
  }
  return question;
}

const std::string& filled(const Field& field) {
  if (field.text().empty()) field.refuse("must not be empty");
  return field.text();
}

}  // namespace

Request read_workflow_file(const Field& file) {
  if (file["questions"] || !file["schema"]) return read_workflow(file);
  Request request;
  for (const Field& field : file["schema"].members(1, Request::kMostQuestions, "fields")) {
    request.questions.push_back(read_preset_field(field));
  }
  return request;
}

Field state_in(const Field& body) {
  return body[body["context"] && !body["state"] ? "context" : "state"];
}

void override_prompts(const Field& call, Request& request) {
  if (const Field prompt = call["prompt"]) {
    if (call["prompts"]) prompt.refuse("cannot be given together with prompts");
    if (request.questions.size() != 1) {
      prompt.refuse("needs a workflow of one question; use prompts");
    }
    request.questions.front().instructions = filled(prompt);
  }
  if (!call["prompts"]) return;
  for (const Field& prompt : call["prompts"].members(0, Request::kMostQuestions, "prompts")) {
    const auto question = std::ranges::find(request.questions, prompt.key(), &Question::id);
    if (question == request.questions.end()) prompt.refuse("is not a question of the workflow");
    question->instructions = filled(prompt);
  }
}

void read_call(const Field& call, Request& request) {
  constexpr std::string_view kRoles[] = {"system", "developer", "user", "assistant", "tool"};
  call.allow_only({"context", "messages", "prompt", "prompts"});
  override_prompts(call, request);
  if (!call["messages"]) {
    set_state(request, read_state(call["context"]));
    return;
  }
  // The messages become part of the state, not chat turns of Sayso's own prompt.
  Json state = Json::object();
  if (call["context"]) state["context"] = call["context"].json();
  for (const Field& message : call["messages"].items(1, kMostMessages, "messages")) {
    message.allow_only({"role", "content"});
    state["messages"].push_back(
        {{"role", kRoles[message["role"].word(kRoles)]}, {"content", message["content"].text()}});
  }
  set_state(request, read_state(Field(state)));
}

}  // namespace sayso
