#include "base/parallel.h"

#include <thread>
#include <vector>

namespace sayso {
namespace {

// Not OpenMP, whose threads spin for milliseconds after a pass and so delay its reply, and whose
// barriers wait for every thread, even one that has lost its core. These helpers yield while they
// wait, and an operation goes ahead without those that are late.
class Team {
 public:
  ~Team() {
    stopping_ = true;
    announce();
  }

  void run(int threads, void (*work)(const void*, int), const void* context) {
    while (std::ssize(helpers_) + 1 < threads) {
      helpers_.emplace_back(
          [this, thread = static_cast<int>(helpers_.size()) + 1] { help(thread); });
    }
    threads_ = threads;
    work_ = work;
    context_ = context;
    gate_ = kOpen;
    announce();
    work(context, 0);
    gate_ -= kOpen;
    while (gate_ != 0) std::this_thread::yield();
  }

 private:
  static constexpr unsigned kOpen = 1;    // gate_ has this while helpers may join,
  static constexpr unsigned kHelper = 2;  // and this for each one that has
  static constexpr int kYields = 2000;    // about a millisecond: longer than the gaps within a pass

  void announce() {
    ++round_;
    round_.notify_all();
  }

  void help(int thread) {
    for (unsigned seen = round_; !stopping_; seen = round_) {
      unsigned gate = gate_;
      while ((gate & kOpen) != 0 && !gate_.compare_exchange_weak(gate, gate + kHelper)) {
      }
      if ((gate & kOpen) != 0) {
        if (thread < threads_) work_(context_, thread);
        gate_ -= kHelper;
      }
      for (int i = 0; i < kYields && round_ == seen; ++i) std::this_thread::yield();
      round_.wait(seen);
    }
  }

  int threads_ = 0;
  void (*work_)(const void*, int) = nullptr;
  const void* context_ = nullptr;
  std::atomic<unsigned> gate_ = 0;
  std::atomic<unsigned> round_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::jthread> helpers_;  // last, so that they end first
};

}  // namespace

void run_on_team(int threads, void (*work)(const void* context, int thread), const void* context) {
  if (threads == 1) return work(context, 0);
  thread_local Team team;
  team.run(threads, work, context);
}

}  // namespace sayso
