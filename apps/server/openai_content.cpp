#include "server/openai_content.h"

#include "sayso/error.h"

namespace sayso::server {

std::string read_parts(const Field& content) {
  if (content.json().is_string()) return content.text();
  constexpr std::string_view kTypes[] = {"input_text", "output_text", "text", "refusal",
                                         "input_json"};
  std::string text;
  for (const Field& part : content.items(0, kMostItems, "parts")) {
    const std::string& name = part["type"].text();
    if (name == "input_image" || name == "image_url" || name == "input_audio") {
      throw Error(ErrorCode::unavailable, name + ": this model reads text only");
    }
    const std::string_view type = kTypes[part["type"].word(kTypes)];
    if (!text.empty()) text += '\n';
    text += type == "input_json" ? part["data"].content()
                                 : part[type == "refusal" ? "refusal" : "text"].text();
  }
  return text;
}

}  // namespace sayso::server
