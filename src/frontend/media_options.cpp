#include "frontend/media_options.h"

#include "base/fail.h"
#include "frontend/terminal.h"
#include "hub/http.h"
#include "text/unicode.h"

namespace sayso {

MediaSource MediaSource::for_one_request() {
  MediaOptions wide;
  wide.max_attachment = wide.max_image = 200 << 20;
  wide.max_frames = 32;
  wide.max_images += wide.max_frames;
  wide.decode_timeout = 120;
  return MediaSource(wide);
}

void MediaSource::declare(Options& options) {
  options.group("Attachments");
  options.size("max-attachment", media_.max_attachment,
               std::format("Of one file; a request may have twice this ({}MiB)",
                           media_.max_attachment >> 20));
  options.size("max-image-size", media_.max_image,
               std::format("Of one image's file ({}MiB)", media_.max_image >> 20));
  options.integer("max-attachment-text", media_.max_characters, 1, 1 << 24,
                  "Characters of one file; a request may have twice this (32768)");
  options.integer(
      "max-images", media_.max_images, 1, 256,
      std::format("In a request, with scanned pages and frames ({})", media_.max_images));
  options.integer("video-frames", media_.max_frames, 1, 256,
                  std::format("The most to take from one video ({})", media_.max_frames));
  options.integer("max-duration", media_.max_seconds, 1, 7200,
                  "Seconds of one video or audio file (600)");
  options.number("decode-timeout", media_.decode_timeout, 0.001, 600,
                 std::format("Seconds to decode one file ({:g})", media_.decode_timeout));
  options.text("transcription-url", "URL", transcriber_.url,
               "Where audio is sent to be transcribed");
  options.text("transcription-model", "NAME", transcriber_.model, "The model to ask for there");
  options.text("transcription-api-key", "KEY", transcriber_.api_key, "Its bearer token");
  options.number("transcription-timeout", transcriber_.timeout, 1, 600,
                 "Seconds for each piece of audio (120)");
}

// The path of a binary that an upgrade has replaced ends in " (deleted)", so it cannot be resolved.
std::filesystem::path folder_of_program() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

MediaOptions MediaSource::options() const {
  MediaOptions media = media_;
  media.decoders = folder_of_program();
  if (!transcriber_.url.empty()) media.transcribe = transcriber_;
  return media;
}

Evidence MediaSource::read(std::span<const Attachment> files, const EngineInfo& model) const {
  ContentsReader reader(options());
  Evidence evidence(files, reader, Senses(model));
  for (const Json& file : evidence.diagnostics()) {
    if (!file["warning"].is_string()) continue;
    notify(
        std::format("{}: {}", file["name"].get<std::string>(), file["warning"].get<std::string>()));
  }
  return evidence;
}

// The service's address and key are the operator's, so no error repeats them.
std::string MediaSource::Transcriber::operator()(std::string_view wav,
                                                 const std::stop_token& stop) const {
  HttpRequest request{.url = url, .bearer_token = api_key, .seconds = timeout, .stop = stop};
  request.form = {{"file", wav, "audio.wav"}, {"response_format", "json"}};
  if (!model.empty()) request.form.push_back({"model", model});
  std::string body;
  request.sink = [&](std::string_view part) {
    if (body.append(part).size() > 1 << 20)
      fail(ErrorCode::failed, "the transcription service's reply is larger than 1 MiB");
  };
  const HttpReply reply = HttpClient().send(request);
  if (stop.stop_requested()) throw cancellation();
  if (!reply.failure.empty())
    fail(ErrorCode::failed,
         "the transcription service cannot be reached, or took more than {} seconds", timeout);
  if (!reply.ok()) {
    const bool bad_file = std::ranges::contains(std::array{400, 413, 415, 422}, reply.status);
    const std::string reason = reply.reason();
    fail(bad_file               ? ErrorCode::invalid
         : reply.is_transient() ? ErrorCode::failed
                                : ErrorCode::unavailable,
         "the transcription service refused it with status {}{}{:.300}{}", reply.status,
         reason.empty() ? "" : ": ", api_key.empty() ? reason : replace_all(reason, api_key, "KEY"),
         bad_file || reply.is_transient() ? "" : "; check its address, model and key");
  }
  const Json json = Json::parse(body, nullptr, false);
  if (!json.is_object() || !json.value("text", Json()).is_string())
    fail(ErrorCode::failed, "the transcription service's reply has no text");
  return json["text"];
}

}  // namespace sayso
