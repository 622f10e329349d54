#pragma once

#include "media/upload_store.h"
#include "wire/http.h"
#include "wire/multipart.h"

namespace sayso::server {

inline constexpr std::string_view kUploadsPath = "/uploads/";

// POST /api/upload. `limit` is one file's, in bytes.
HttpResponse upload(const UploadStore& store, std::span<const Part> parts, Index limit);

// GET /uploads/NAME.
HttpResponse download(const UploadStore& store, const std::string& name);

}  // namespace sayso::server
