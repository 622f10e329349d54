#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/types.h"

namespace sayso::server {

// A limited supply, of queue entries or of bytes, that any thread may draw on.
class Budget {
 public:
  // For error messages: `option` is the setting for its size, and `holders` are what fills it.
  Budget(Index size, std::string holders, std::string option)
      : size_(size), holders_(std::move(holders)), option_(std::move(option)) {}

  // What one holder has drawn. It goes back when the lease ends.
  class Lease {
   public:
    explicit Lease(Budget& budget) : budget_(budget) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { keep(0); }

    // Throws a 529 if the supply has run out, or a 413 if it could never suffice.
    void draw(Index amount);
    // For an estimate. It waits up to a minute for room, and then throws a 529. One that is larger
    // than the supply gets most of it, so that small holders can still pass.
    void await(Index amount, const std::stop_token& stop);
    void keep(Index most);  // and gives the rest back

    [[nodiscard]] Index drawn() const { return drawn_; }

   private:
    Budget& budget_;
    Index drawn_ = 0;
  };

  [[nodiscard]] Index used() const;
  [[nodiscard]] bool exhausted() const { return used() >= size_; }

 private:
  [[noreturn]] void refuse() const;

  Index size_;
  std::string holders_;
  std::string option_;
  mutable std::mutex mutex_;
  std::condition_variable_any freed_;
  Index used_ = 0;
};

}  // namespace sayso::server
