#pragma once

#include <map>

#include "media/upload_store.h"
#include "request/field.h"

namespace sayso {

using Parts = std::map<std::string, std::string_view>;  // of a multipart body, but for its JSON

// Takes `assets`, `images`, `files`, `documents`, `videos` and `audios` out of a request's body, in
// that order. Without a store, references to uploads are refused. No path or URL is ever opened.
std::vector<Attachment> take_attachments(Json& body, const UploadStore* uploads, Parts parts = {});

// Not for a server. If the state is {text, images, videos, audio} with lists of paths, it becomes
// its text, and those files are added to `attachments`. Returns their paths.
std::vector<std::filesystem::path> take_paths(Json& body, const std::filesystem::path& folder,
                                              std::vector<Attachment>& attachments);

// From a field that holds base64.
Attachment read_image(std::string label, const Field& data);
Attachment read_named(std::string name, const Field& data);

}  // namespace sayso
