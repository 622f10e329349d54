#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "scorers/fitted/profile.h"

namespace sayso {

// Says, once for each, which questions a profile did not cover and why. Safe to share between
// threads.
class Misses {
 public:
  Misses(const Profile& profile, std::function<void(std::string_view)> notify)
      : profile_(profile), notify_(std::move(notify)) {}

  void say(const Question& question, const Request& request, std::string_view reason);

 private:
  const Profile& profile_;
  std::function<void(std::string_view)> notify_;
  std::mutex mutex_;
  std::set<std::string> said_;  // digests
};

}  // namespace sayso
