#include "media/attachment_fields.h"

#include "base/fail.h"
#include "base/files.h"
#include "media/assets.h"

namespace sayso {
namespace {

// What is wrong with an attachment becomes an error of the field that it came in.
template <class Read>
Attachment blaming(const Field& field, const Read& read) {
  try {
    return read();
  } catch (const FieldError&) {
    throw;
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io) throw;
    field.refuse(error.what());
  }
}

Attachment read_entry(const Field& entry, const UploadStore* uploads) {
  entry.allow_only({"name", "data", "file"});
  if (entry["data"].present() == entry["file"].present()) entry.refuse("needs either data or file");
  if (entry["data"]) return {entry["name"].text(), decode_base64(entry["data"].text())};
  const Field stored = entry["file"];
  if (uploads == nullptr)
    stored.refuse("names an upload, which only a server has; send the file itself");
  std::optional<std::string> bytes = uploads->find(stored.text());
  if (!bytes) stored.refuse("is not the \"file\" of an upload, or that has expired");
  Attachment attachment(stored.text(), std::move(*bytes));
  if (entry["name"]) check_plain_name(attachment.name = entry["name"].text());
  return attachment;
}

bool belongs_in(std::string_view array, MediaKind kind) {
  return array == "files" || array == (kind == MediaKind::video   ? "videos"
                                       : kind == MediaKind::audio ? "audios"
                                       : kind != MediaKind::image ? "documents"
                                                                  : "");
}

constexpr Index kMostImages = 1024;  // --max-images has the last word

// Accepts an image entry in the form of any of the related servers.
Field data_of_image(const Field& entry) {
  if (!entry.json().is_object()) return entry;
  entry.allow_only({"url", "detail", "content_type", "base64"});
  if (entry["url"].present() == entry["base64"].present())
    entry.refuse("needs either url or base64");
  return entry[entry["url"] ? "url" : "base64"];
}

void take_images(Json& body, std::vector<Attachment>& attachments) {
  if (const Field images = Field(body)["images"]) {
    for (const Field& entry : images.items(0, kMostImages, "images"))
      attachments.push_back(read_image("images." + entry.key(), data_of_image(entry)));
  }
  body.erase("images");
}

void take_files(Json& body, const UploadStore* uploads, std::vector<Attachment>& attachments) {
  Index count = 0;
  for (const char* key : {"files", "documents", "videos", "audios"}) {
    const Field array = Field(body)[key];
    if (!array) continue;
    for (const Field& entry : array.items(0, Attachment::kMostInRequest, "attachments")) {
      if (++count > Attachment::kMostInRequest)
        entry.refuse("is past the limit of 8 attachments", "too_long");
      attachments.push_back(blaming(entry, [&] { return read_entry(entry, uploads); }));
      if (!belongs_in(key, attachments.back().kind)) {
        entry.refuse(
            std::format("is of the kind {}; put it in files", attachments.back().kind_name()));
      }
    }
    body.erase(key);
  }
}

constexpr std::string_view kPathLists[] = {"images", "videos", "audio"};

// A state with other members is the caller's own data. If it names a file that is there, the caller
// may well have meant that to be seen, so that is not guessed.
bool lists_paths(const Field& state, const std::filesystem::path& folder) {
  if (!state || !state.json().is_object()) return false;
  const auto is_file = [&](const Json& name) {
    std::error_code absent;
    return name.is_string() && is_regular_file(folder / name.get<std::string>(), absent);
  };
  bool names_file = false;
  std::size_t lists = 0;
  for (const std::string_view key : kPathLists) {
    lists += state.json().count(key);
    names_file |=
        state[key] && std::any_of(state[key].json().begin(), state[key].json().end(), is_file);
  }
  if (lists + state.json().count("text") == state.json().size()) return lists > 0;
  if (names_file) state.refuse("names files, so it may have only text, images, videos and audio");
  return false;
}

}  // namespace

Attachment read_image(std::string label, const Field& data) {
  return blaming(
      data, [&] { return Attachment::bare_image(std::move(label), decode_base64(data.text())); });
}

Attachment read_named(std::string name, const Field& data) {
  return blaming(data, [&] { return Attachment(std::move(name), decode_base64(data.text())); });
}

std::vector<Attachment> take_attachments(Json& body, const UploadStore* uploads, Parts parts) {
  std::vector<Attachment> attachments = take_assets(body, std::move(parts));
  take_images(body, attachments);
  take_files(body, uploads, attachments);
  return attachments;
}

std::vector<std::filesystem::path> take_paths(Json& body, const std::filesystem::path& folder,
                                              std::vector<Attachment>& attachments) {
  const Field state = Field(body)["state"];
  std::vector<std::filesystem::path> paths;
  if (!lists_paths(state, folder)) return paths;
  for (const std::string_view key : kPathLists) {
    if (!state[key]) continue;
    for (const Field& entry : state[key].items(0, kMostImages, "paths")) {
      const std::filesystem::path& path = paths.emplace_back(folder / entry.text());
      attachments.push_back(blaming(entry, [&] {
        return key == "images" ? Attachment::bare_image(entry.text(), read_file(path))
                               : Attachment(path.filename(), read_file(path));
      }));
    }
  }
  body["state"] = state["text"].content_or_empty();
  return paths;
}

}  // namespace sayso
