#pragma once

#include "media/attachment.h"
#include "request/field.h"
#include "sayso/engine.h"
#include "wire/http.h"

// OpenAI's POST /v1/chat/completions, without tools.
namespace sayso {

struct ChatRequest {
  std::string model;
  std::vector<Message> messages;
  std::vector<Attachment> attachments;
  GenerationOptions options;
  bool stream = false;
  bool stream_usage = false;
};

ChatRequest read_chat_request(const Field& body);

HttpResponse complete_chat(Engine& engine, ChatRequest request, const std::string& id,
                           const Stream& stream, const std::stop_token& stop);

}  // namespace sayso
