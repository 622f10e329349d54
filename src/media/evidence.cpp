#include "media/evidence.h"

#include <format>

#include "base/fail.h"
#include "base/join.h"
#include "media/decoding.h"
#include "request/state.h"
#include "text/unicode.h"

namespace sayso {
namespace {

bool is_frame(const Contents::Piece& piece) {
  return piece.medium && piece.medium->kind == Medium::Kind::frame;
}

bool is_image(const Contents::Piece& piece) {
  return piece.medium && piece.medium->kind != Medium::Kind::sound;
}

Index count_frames(const Contents& contents) {
  return std::ranges::count_if(contents.pieces, is_frame);
}

// The fewest images that a file needs: its pictures and scanned pages, or one video frame.
Index least_images(const Contents& contents) {
  return count_frames(contents) > 0
             ? 1
             : std::ranges::count_if(contents.pieces, [](const Contents::Piece& piece) {
                 return is_image(piece) && !piece.spare;
               });
}

// Keeps the middle one of each of `count` equal stretches.
void thin_frames(Contents& video, Index count) {
  const Index frames = count_frames(video);
  Index seen = 0;
  Index kept = 0;
  std::vector<Contents::Piece> pieces;
  for (Contents::Piece& piece : video.pieces) {
    const bool keep = !is_frame(piece) || seen++ == (2 * kept + 1) * frames / (2 * count);
    kept += keep && is_frame(piece) ? 1 : 0;
    if (keep) pieces.push_back(std::move(piece));
  }
  video.pieces = std::move(pieces);
}

// The images that the request still has room for go to the videos in turn. Returns how many are
// left.
Index share_among_videos(Index room, std::span<Contents> all) {
  std::vector<Index> frames(all.size(), 1);
  for (Index before = 0; before != room;) {
    before = room;
    for (std::size_t i = 0; i < all.size() && room > 0; ++i) {
      if (frames[i] >= count_frames(all[i])) continue;
      ++frames[i];
      --room;
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) thin_frames(all[i], frames[i]);
  return room;
}

void keep_figures(Index room, std::span<Contents> all) {
  for (Contents& contents : all) {
    if (std::erase_if(contents.pieces,
                      [&](const Contents::Piece& piece) { return piece.spare && --room < 0; }) > 0)
      contents.unread.emplace(kFigures);
  }
}

// Before any work is done.
void check_all(std::span<const Attachment> files, const ContentsReader& reader, Senses senses) {
  const MediaOptions& options = reader.options;
  Index bytes = 0;
  Index images = 0;
  Index others = 0;
  for (const Attachment& file : files) {
    reader.check(file, senses);
    bytes += std::ssize(file.bytes);
    images += file.kind == MediaKind::image ? 1 : 0;
    others += file.named || file.kind != MediaKind::image ? 1 : 0;
  }
  if (images > options.max_images)
    fail(ErrorCode::invalid, "there are {} images, and `max_images` is {}", images,
         options.max_images);
  if (others > Attachment::kMostInRequest || bytes > 2 * options.max_attachment) {
    fail(ErrorCode::invalid,
         "a request may have {} attachments of {} bytes in all, and this has {} of {}",
         Attachment::kMostInRequest, 2 * options.max_attachment, others, bytes);
  }
}

std::string warning_of(const Contents& contents) {
  std::vector<std::string> sentences;
  if (contents.transcribed) sentences.emplace_back("Only a transcript of its speech was read.");
  if (!contents.unread.empty())
    sentences.push_back(std::format("Not read: {}.", join(contents.unread, ", ")));
  return join(sentences, " ");
}

std::string joined(const std::string& first, std::string_view gap, const std::string& second) {
  return std::format("{}{}{}", first, first.empty() || second.empty() ? "" : gap, second);
}

}  // namespace

Evidence::Evidence(std::span<const Attachment> files, ContentsReader& reader, Senses senses,
                   const std::stop_token& stop, const std::function<void(Index)>& hold) {
  check_all(files, reader, senses);
  const MediaOptions& options = reader.options;
  std::vector<Contents> all;
  Index characters = 0;
  Index images = 0;
  for (const Attachment& file : files) {
    try {
      all.push_back(reader.read(file, senses, stop));
    } catch (const Error& error) {
      fail(error.code() == ErrorCode::malformed ? ErrorCode::invalid : error.code(),
           "\"{:.255}\": {}", file.name, error.what());
    }
    if (hold) hold(all.back().bytes());
    if ((characters += all.back().characters()) > 2 * options.max_characters) {
      fail(ErrorCode::invalid,
           "the attachments have more than {} characters in all (twice `max_attachment_text`)",
           2 * options.max_characters);
    }
    if ((images += least_images(all.back())) > options.max_images) {
      fail(ErrorCode::invalid,
           "there are more than {} images, scanned pages and videos in all (`max_images`)",
           options.max_images);
    }
  }
  const Index room = share_among_videos(options.max_images - images, all);
  // A logo must not get a document refused, so figures fill the context only up to its middle, at a
  // token for every two characters.
  const Index pages = (senses.context - characters) / 2 / std::max<Index>(senses.page_tokens, 1);
  keep_figures(std::min(room, pages - (options.max_images - room)), all);
  for (std::size_t i = 0; i < files.size(); ++i) add(files[i], all[i]);
}

void Evidence::add(const Attachment& file, const Contents& contents) {
  std::string text;
  for (const Contents::Piece& piece : contents.pieces) {
    text = joined(text, "\n", piece.text + (piece.medium ? piece.medium->mark : ""));
    if (piece.medium) media_.push_back(piece.medium);
  }
  const std::string warning = warning_of(contents);
  if (file.named) {
    // A file's lines are indented, so that none can pose as the start of another file.
    after_ = joined(
        after_, "\n\n",
        std::format("{} {}{}:\n {}", kAttachmentHeading, to_text(file.name),
                    warning.empty() ? "" : " (" + warning + ")", replace_all(text, "\n", "\n ")));
  } else if (file.placeholder.empty()) {
    before_ = joined(before_, "\n", text);
  } else {
    inserts_.push_back({file.placeholder, file.reference, text});
  }
  if (!file.named && warning.empty()) return;
  diagnostics_.push_back({{"name", file.name},
                          {"kind", file.kind_name()},
                          {"textCharacters", contents.characters()},
                          {"imageCount", std::ranges::count_if(contents.pieces, is_image)},
                          {"sampled", file.kind == MediaKind::video},
                          {"cacheHit", contents.cached},
                          {"warning", warning.empty() ? Json() : Json(warning)}});
}

void Evidence::insert_in(std::string& text) const {
  for (const Insert& insert : inserts_) text = replace_all(text, insert.placeholder, insert.text);
}

void Evidence::add_to(Request& request) const {
  if (media_.empty() && after_.empty() && inserts_.empty()) return;
  request.media.insert(request.media.end(), media_.begin(), media_.end());
  request.diagnostics |= !before_.empty();  // `images` is not in the hosted API
  insert_in(request.state);
  request.state = joined(before_, "\n", request.state);
  request.attached = after_;
  insert_in(request.instructions);
  for (Question& question : request.questions) {
    insert_in(question.instructions);
    for (Option& option : question.options) {
      // A reply's legend comes from this, and must have what the caller wrote.
      if (option.json.empty() && !inserts_.empty()) option.json = to_text(option.description);
      for (const Insert& insert : inserts_) {
        const std::string quoted = to_text(insert.reference);
        option.json =
            replace_all(option.json, insert.placeholder, quoted.substr(1, quoted.size() - 2));
      }
      insert_in(option.description);
    }
  }
}

void Evidence::add_to(Message& message) const {
  insert_in(message.text);
  std::ranges::copy_if(media_, std::back_inserter(message.media),
                       [&](const auto& medium) { return message.text.contains(medium->mark); });
}

bool may_need_senses(std::span<const Attachment> files) {
  return std::ranges::any_of(files, [](const Attachment& file) {
    return file.kind != MediaKind::text && file.kind != MediaKind::document;
  });
}

}  // namespace sayso
