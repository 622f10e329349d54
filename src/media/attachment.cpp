#include "media/attachment.h"

#include <openssl/sha.h>

#include <algorithm>
#include <boost/algorithm/hex.hpp>
#include <format>
#include <random>

#include "base/fail.h"
#include "text/base64.h"
#include "text/unicode.h"

namespace sayso {
namespace {

constexpr std::string_view kTextExtensions =
    ".txt .csv .tsv .json .jsonl .xml .md .log .py .js .ts .cs .java .cpp .c .h .html .css .yaml "
    ".yml .toml .ini .cfg .sh .bat .ps1 .rb .go .rs .swift .kt .sql .r .m .tex .rtf ";
// By kind, each with a space after it.
constexpr std::string_view kExtensions[] = {
    kTextExtensions,
    ".docx .xlsx .pptx ",
    ".pdf ",
    ".png .jpg .jpeg .gif .webp .bmp .tif .tiff .heic .heif ",
    ".mp4 .mov .avi .mkv .webm ",
    ".mp3 .wav .ogg .flac .m4a "};

MediaKind kind_of(const std::string& name, const std::string& extension) {
  check_plain_name(name);
  const auto* listed = std::ranges::find_if(
      kExtensions, [&](std::string_view all) { return all.contains(extension + " "); });
  if (extension.empty() || extension.contains(' ') || listed == std::end(kExtensions)) {
    fail(ErrorCode::invalid,
         "\"{}\" has no supported extension: give UTF-8 text as .txt, and save .doc, .xls and .ppt "
         "as .docx, .xlsx and .pptx",
         name);
  }
  return static_cast<MediaKind>(listed - kExtensions);
}

}  // namespace

std::string decode_base64(std::string_view text) {
  constexpr std::string_view kMark = ";base64,";
  if (const std::size_t mark = text.find(kMark);
      text.starts_with("data:") && mark != std::string_view::npos) {
    text.remove_prefix(mark + kMark.size());
  }
  std::optional<std::string> bytes = from_base64(text);
  if (!bytes) fail(ErrorCode::invalid, "its data is not base64; paths and URLs are not opened");
  return std::move(*bytes);
}

void check_plain_name(std::string_view name) {
  const auto forbidden = [](unsigned char c) {
    return c < 0x20 || c == 0x7F || c == '/' || c == '\\';
  };
  if (name.empty() || count_characters(name) > 255 || !is_utf8(name) ||
      std::ranges::any_of(name, forbidden)) {
    fail(ErrorCode::invalid,
         "a file's name has 1 to 255 characters, and no slashes or control characters");
  }
}

Attachment::Attachment(std::string its_name, std::string its_bytes)
    : name(std::move(its_name)),
      extension(ascii_lowered(name.substr(std::min(name.rfind('.'), name.size())))),
      kind(kind_of(name, extension)),
      bytes(std::move(its_bytes)) {
  if (bytes.empty()) fail(ErrorCode::invalid, "\"{}\" is empty", name);
}

Attachment Attachment::bare_image(std::string label, std::string its_bytes) {
  if (its_bytes.empty()) fail(ErrorCode::invalid, "the image is empty");
  Attachment image(".png", std::move(its_bytes));  // an image's format goes by its bytes
  image.name = std::move(label);
  image.named = false;
  return image;
}

// No caller can guess it, so no text of theirs is taken for it.
const std::string& Attachment::place_in_text() {
  std::random_device random;
  named = false;
  return placeholder = std::format("<{:08x}{:08x}{:08x}>", random(), random(), random());
}

std::string Attachment::content_name() const {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest);
  return boost::algorithm::hex_lower(std::string(digest, digest + 16)) + extension;
}

void Attachment::check_size(Index limit) const {
  if (std::ssize(bytes) > limit) {
    fail(ErrorCode::invalid, "\"{}\" has {} bytes, and `max_attachment` is {}", name, bytes.size(),
         limit);
  }
}

}  // namespace sayso
