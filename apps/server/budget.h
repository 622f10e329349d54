#pragma once

#include <atomic>
#include <string>

#include "base/types.h"
#include "server/http.h"

namespace sayso::server {

// A limited supply, of places in the queue or of bytes, that any thread may draw on.
class Budget {
 public:
  Budget(Index size, std::string refusal) : size_(size), refusal_(std::move(refusal)) {}

  // What one holder has drawn. It goes back when the lease ends.
  class Lease {
   public:
    explicit Lease(Budget& budget) : budget_(budget) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { budget_.used_ -= drawn_; }

    // Throws a 529 if the supply has run out.
    void draw(Index amount) {
      if ((budget_.used_ += amount) > budget_.size_) {
        budget_.used_ -= amount;
        throw HttpError(kOverloaded, budget_.refusal_);
      }
      drawn_ += amount;
    }

   private:
    Budget& budget_;
    Index drawn_ = 0;
  };

  [[nodiscard]] Index used() const { return used_; }
  [[nodiscard]] bool exhausted() const { return used_ >= size_; }

 private:
  Index size_;
  std::string refusal_;
  std::atomic<Index> used_ = 0;
};

}  // namespace sayso::server
