#pragma once

#include "media/attachment_fields.h"

namespace sayso {

inline constexpr Index kMostItems = 100000;

// A string, or OpenAI's list of parts, as one text. Images and audio are added to `attachments`,
// and leave their placeholders in it.
std::string read_parts(const Field& content, std::vector<Attachment>& attachments);

}  // namespace sayso
