#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/types.h"

namespace sayso {

enum class MediaKind { text, document, pdf, image, video, audio };
inline constexpr std::string_view kMediaKindNames[] = {"text",  "document", "pdf",
                                                       "image", "video",    "audio"};

// A file that came with a request, not yet decoded.
struct Attachment {
  static constexpr Index kMostInRequest = 8;

  // The kind goes by the name's extension. Throws unless that is known, and the name is a plain
  // one.
  Attachment(std::string its_name, std::string its_bytes);
  // An image without a file's name, which goes ahead of the state. `label` is for errors.
  static Attachment bare_image(std::string label, std::string its_bytes);

  // Makes it go wherever the returned text is put, and not beside the state.
  const std::string& place_in_text();

  // A hash of the contents, in 32 hexadecimal digits, and then the extension.
  [[nodiscard]] std::string content_name() const;
  [[nodiscard]] std::string_view kind_name() const {
    return kMediaKindNames[std::to_underlying(kind)];
  }
  void check_size(Index limit) const;

  std::string name;
  std::string extension;  // in lower case, with its dot
  MediaKind kind;
  std::string bytes;
  bool named = true;        // the model is told its name
  std::string placeholder;  // if it is placed in the text
  std::string reference;    // what the caller wrote in that place
};

// Bare or as a data URL, wrapped in lines or not.
std::string decode_base64(std::string_view text);

// Throws unless the name could be a file's in any folder.
void check_plain_name(std::string_view name);

}  // namespace sayso
