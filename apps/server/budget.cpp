#include "server/budget.h"

#include "base/fail.h"
#include "wire/http.h"

namespace sayso::server {

void Budget::refuse() const {
  throw HttpError(kOverloaded,
                  std::format("the {} have filled {}; try again shortly", holders_, option_));
}

Index Budget::used() const {
  const std::scoped_lock lock(mutex_);
  return used_;
}

void Budget::Lease::draw(Index amount) {
  if (drawn_ + amount > budget_.size_)
    throw HttpError(413,
                    std::format("this request alone needs more than {} allows", budget_.option_));
  const std::scoped_lock lock(budget_.mutex_);
  if (budget_.used_ + amount > budget_.size_) budget_.refuse();
  budget_.used_ += amount;
  drawn_ += amount;
}

void Budget::Lease::await(Index amount, const std::stop_token& stop) {
  amount = std::min(amount, budget_.size_ - budget_.size_ / 8);
  std::unique_lock lock(budget_.mutex_);
  const auto fits = [&] { return budget_.used_ + amount <= budget_.size_; };
  if (!budget_.freed_.wait_for(lock, stop, std::chrono::minutes(1), fits)) {
    if (stop.stop_requested()) throw cancellation();
    budget_.refuse();
  }
  budget_.used_ += amount;
  drawn_ += amount;
}

void Budget::Lease::keep(Index most) {
  if (drawn_ <= most) return;
  const std::scoped_lock lock(budget_.mutex_);
  budget_.used_ -= std::exchange(drawn_, most) - most;
  budget_.freed_.notify_all();
}

}  // namespace sayso::server
