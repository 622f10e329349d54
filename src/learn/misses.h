#pragma once

#include <mutex>
#include <set>

#include "learn/routing.h"

namespace sayso {

// Says, once for each, which questions a profile did not cover and why. Safe to share between
// threads.
class Misses {
 public:
  Misses(const Profile& profile, std::function<void(std::string_view)> notify)
      : profile_(profile), notify_(std::move(notify)) {}

  // `familiar` is whether all of its states have shapes that the profile was fitted on.
  void note(const Request& request, const Routing& routing, bool familiar);

 private:
  void say(const Question& question, const Request& request, std::string_view reason);

  const Profile& profile_;
  std::function<void(std::string_view)> notify_;
  std::mutex mutex_;
  std::set<std::string> said_;  // digests
};

}  // namespace sayso
