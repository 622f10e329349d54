#pragma once

#include <condition_variable>
#include <coroutine>
#include <exception>
#include <expected>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace sayso {

// The result of work that has already started. Take it once, with get() or with co_await.
template <class T>
class Task {
 public:
  using Outcome = std::expected<T, std::exception_ptr>;

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable delivered;
    std::optional<Outcome> outcome;
    std::coroutine_handle<> waiting;
  };

 public:
  // The producer's end.
  class Source {
   public:
    [[nodiscard]] Task task() const { return Task(shared_); }

    // Runs the coroutine that is waiting, so hold no lock.
    void deliver(Outcome outcome) const {
      std::unique_lock lock(shared_->mutex);
      shared_->outcome = std::move(outcome);
      const std::coroutine_handle<> waiting = shared_->waiting;
      lock.unlock();
      shared_->delivered.notify_all();
      if (waiting) waiting.resume();
    }

   private:
    std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  };

  // These two block, so a coroutine must not call them.
  void wait() const {
    std::unique_lock lock(shared_->mutex);
    shared_->delivered.wait(lock, [&] { return shared_->outcome.has_value(); });
  }
  T get() {
    wait();
    return await_resume();
  }

  [[nodiscard]] bool await_ready() const {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->outcome.has_value();
  }
  bool await_suspend(std::coroutine_handle<> coroutine) {
    const std::shared_ptr<Shared> shared = shared_;  // once unlocked, `this` may be gone
    const std::scoped_lock lock(shared->mutex);
    shared->waiting = coroutine;
    return !shared->outcome;
  }
  T await_resume() {
    Outcome& outcome = *shared_->outcome;
    if (!outcome) std::rethrow_exception(outcome.error());
    return std::move(*outcome);
  }

 private:
  explicit Task(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<Shared> shared_;
};

// A coroutine that has not begun. Once started, it runs on its caller's thread until it has to
// wait, and goes on in the thread that delivers what it waits for. So a second stage starts as soon
// as the first ends, whether or not anybody is asking for the result.
//
// It cannot start by itself: GCC 16 counts a frame's users without atomics when the call returns,
// which would race with another thread that is finishing it.
template <class T>
class [[nodiscard]] Coroutine {
 public:
  // NOLINTBEGIN(readability-convert-member-functions-to-static): the compiler calls them on this
  struct promise_type : Task<T>::Source {
    ~promise_type() { this->deliver(std::move(outcome)); }  // once the locals are gone

    Coroutine get_return_object() { return Coroutine(*this); }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(T value) { outcome = std::move(value); }
    void unhandled_exception() { outcome = std::unexpected(std::current_exception()); }

    Task<T>::Outcome outcome;
  };
  // NOLINTEND(readability-convert-member-functions-to-static)

  // Call it in the expression that made the coroutine, while the arguments last.
  Task<T> start() && {
    Task<T> task = promise_->task();
    std::coroutine_handle<promise_type>::from_promise(*promise_).resume();
    return task;
  }

 private:
  explicit Coroutine(promise_type& promise) : promise_(&promise) {}

  promise_type* promise_;
};

}  // namespace sayso
