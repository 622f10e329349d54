#include "learn/misses.h"

#include <format>

#include "base/hash.h"

namespace sayso {

void Misses::note(const Request& request, const Routing& routing, bool familiar) {
  const std::scoped_lock lock(mutex_);
  for (std::size_t i = 0; i < request.questions.size(); ++i) {
    if (!request.media.empty()) {
      say(request.questions[i], request,
          "is about pictures or sound, so it gets the plain reading");
    } else if (!routing.is_fitted(i)) {
      say(request.questions[i], request, "is not in the profile, so it gets the plain reading");
    } else if (!familiar) {
      say(request.questions[i], request,
          "has a state of another shape than the profile was fitted on");
    }
  }
}

void Misses::say(const Question& question, const Request& request, std::string_view reason) {
  constexpr std::size_t kMost = 1000;  // since a client may word each question anew
  if (said_.size() == kMost) return;
  if (!said_.insert(Hasher().add(reason).add(content_key(question, request.instructions)).digest())
           .second)
    return;
  notify_(std::format("the question {:.100} {}{}", to_text(question.id), reason,
                      profile_.max_error ? ", and is marked for review" : ""));
  if (said_.size() == kMost)
    notify_("further questions that the profile does not cover go unreported");
}

}  // namespace sayso
