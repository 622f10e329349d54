#include "wire/openai_content.h"

#include <format>

namespace sayso {
namespace {

Attachment read_medium(const Field& part, std::string_view type, std::size_t number) {
  if (type == "input_audio") {
    constexpr std::string_view kFormats[] = {"wav", "mp3", "ogg", "flac", "m4a"};
    const Field audio = part["input_audio"];
    return read_named(std::format("audio {}.{}", number, kFormats[audio["format"].word(kFormats)]),
                      audio["data"]);
  }
  const Field url = part["image_url"];
  return read_image(std::format("image {}", number), url.json().is_object() ? url["url"] : url);
}

}  // namespace

std::string read_parts(const Field& content, std::vector<Attachment>& attachments) {
  if (content.json().is_string()) return content.text();
  constexpr std::string_view kTypes[] = {"input_text", "output_text", "text",      "refusal",
                                         "input_json", "input_image", "image_url", "input_audio"};
  std::string text;
  for (const Field& part : content.items(0, kMostItems, "parts")) {
    const std::string_view type = kTypes[part["type"].word(kTypes)];
    if (!text.empty()) text += '\n';
    if (type == "input_image" || type == "image_url" || type == "input_audio") {
      attachments.push_back(read_medium(part, type, attachments.size() + 1));
      text += attachments.back().place_in_text();
    } else {
      text += type == "input_json" ? part["data"].content()
                                   : part[type == "refusal" ? "refusal" : "text"].text();
    }
  }
  return text;
}

}  // namespace sayso
