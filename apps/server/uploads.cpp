#include "server/uploads.h"

#include <format>

#include "base/json.h"
#include "sayso/error.h"

namespace sayso::server {
namespace {

constexpr std::size_t kMostFiles = 32;
constexpr int kNoRoom = 507;

std::vector<Attachment> files_in(std::span<const Part> parts, Index limit) {
  if (parts.empty() || parts.size() > kMostFiles)
    throw HttpError(400, std::format("an upload has 1 to {} files", kMostFiles));
  std::vector<Attachment> files;
  for (const Part& part : parts) {
    if (part.name != "file") throw HttpError(400, "each part of an upload must be named \"file\"");
    int status = 400;
    try {
      files.emplace_back(part.filename, std::string(part.body));
      status = 413;
      files.back().check_size(limit);
    } catch (const Error& error) {
      throw HttpError(status, error.what());
    }
  }
  return files;
}

}  // namespace

HttpResponse upload(const UploadStore& store, std::span<const Part> parts, Index limit) {
  const std::vector<Attachment> files = files_in(parts, limit);
  std::optional<std::vector<std::string>> names;
  try {
    names = store.add(files);
  } catch (const std::exception& error) {
    if (const auto* ours = dynamic_cast<const Error*>(&error);
        ours != nullptr && ours->code() == ErrorCode::invalid)
      throw HttpError(413, error.what());
    const std::string_view message = error.what();  // without the path, which is the operator's
    throw HttpError(kNoRoom,
                    std::format("the files could not be stored{}",
                                message.substr(std::min(message.rfind(':'), message.size()))));
  }
  if (!names)
    throw HttpError(kNoRoom,
                    "the uploads have filled --upload-quota; older ones have to expire first");
  Json entries;
  for (std::size_t i = 0; i < files.size(); ++i) {
    entries.push_back({{"ok", true},
                       {"file", (*names)[i]},
                       {"url", std::string(kUploadsPath) + (*names)[i]},
                       {"mediaType", files[i].kind_name()},
                       {"fileName", files[i].name}});
  }
  return {200, to_text(entries.size() == 1 ? entries[0] : Json{{"ok", true}, {"files", entries}})};
}

// Never as what it claims to be, or an uploaded page would run with this server's origin.
HttpResponse download(const UploadStore& store, const std::string& name) {
  std::optional<std::string> bytes = store.find(name);
  if (!bytes) throw HttpError(404, "there is no such upload, or it has expired");
  return {200,
          std::move(*bytes),
          "application/octet-stream",
          {{"Content-Disposition", std::format("attachment; filename=\"{}\"", name)},
           {"Content-Security-Policy", "sandbox"}}};
}

}  // namespace sayso::server
