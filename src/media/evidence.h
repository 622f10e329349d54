#pragma once

#include "base/json.h"
#include "media/contents.h"
#include "sayso/decision.h"
#include "sayso/generation.h"

namespace sayso {

// A request's attachments, as the text and the media that a model is given.
class Evidence {
 public:
  Evidence() = default;
  // `hold` is told the bytes of each file once it is decoded, and may throw.
  Evidence(std::span<const Attachment> files, ContentsReader& reader, Senses senses,
           const std::stop_token& stop = {}, const std::function<void(Index)>& hold = {});

  void add_to(Request& request) const;
  void add_to(Message& message) const;

  // What was done with each file, for a reply.
  [[nodiscard]] const Json& diagnostics() const { return diagnostics_; }

 private:
  struct Insert {
    std::string placeholder;
    std::string reference;
    std::string text;
  };

  void add(const Attachment& file, const Contents& contents);
  void insert_in(std::string& text) const;

  std::string before_;  // text that goes before the state
  std::string after_;
  std::vector<Insert> inserts_;
  Media media_;
  Json diagnostics_ = Json::array();
};

// Whether decoding them depends on the model having image or audio input.
bool may_need_senses(std::span<const Attachment> files);

}  // namespace sayso
