#include "scorers/fitted/misses.h"

#include <format>

#include "base/hash.h"

namespace sayso {

void Misses::say(const Question& question, const Request& request, std::string_view reason) {
  constexpr std::size_t kMost = 1000;  // since a client may word each question anew
  const std::scoped_lock lock(mutex_);
  if (said_.size() == kMost) return;
  if (!said_
           .insert(Hasher()
                       .add(reason)
                       .add(content_key(question, request.instructions.substr(0, 1024)))
                       .digest())
           .second)
    return;
  notify_(std::format("the question {:.100} {}{}", to_text(question.id), reason,
                      profile_.max_error ? ", and is marked for review" : ""));
  if (said_.size() == kMost)
    notify_("further questions that the profile does not cover go unreported");
}

}  // namespace sayso
