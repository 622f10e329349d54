#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "base/task.h"
#include "runtime/plan.h"
#include "runtime/prefix_cache.h"
#include "sayso/options.h"

namespace sayso {

// Runs the plans of any number of callers in shared passes, on a thread of its own.
//
// A job walks its plan depth first and holds only the path that it is on. So it needs as many KV
// slots as its longest prompt has tokens, and a tree larger than the KV cache runs in waves.
// Coroutines that wait for a job go on in that thread, so what they submit joins the next pass.
class Scheduler {
 public:
  struct Options {
    Index vocabulary;
    Index slots;
    Index slice;  // rows in a pass
    // Starts of prompts whose keys and values are stored already, and stay. They have the first
    // slots, in the order in which a plan of them has its nodes.
    std::vector<std::vector<Token>> presets;
    Index width = 0;  // of a hidden state
  };
  // A job that is this close to its end finishes in the pass at hand, past the slice. A pass of its
  // own would cost as much as this many rows.
  static constexpr Index kSliceSlack = 32;

  Scheduler(Options options, std::function<void(const Pass&)> run_pass);
  ~Scheduler() { shut_down(); }

  // Stops the worker, and cancels all jobs. Nothing may be submitted afterwards.
  void shut_down();

  // The plan may be no deeper than longest_prompt(). With `alone` it shares no token with any other
  // job. After `stop`, the task throws within a pass, and what was computed stays cached.
  Task<PlanResult> submit(std::shared_ptr<const Plan> plan, std::stop_token stop = {},
                          bool alone = false);

  [[nodiscard]] Index longest_prompt() const { return options_.slots - preset_slots_; }
  [[nodiscard]] EngineLoad load() const;

 private:
  struct Job {
    std::shared_ptr<const Plan> plan;
    std::stop_token stop;
    std::uint64_t owner = 0;
    Task<PlanResult>::Source source;
    PlanResult result;
    bool jumped_queue = false;
    Plan::NodeId next = Plan::kNone;
    Index remaining = 0;     // tokens not yet walked
    std::vector<Slot> path;  // to the last token walked, which is held
  };

  void serve(const std::stop_token& stop);
  void drop_cancelled();
  void admit();
  void fill_pass();
  void advance(Job& job, Index row_limit);
  bool add_run(Job& job, Slot parent, std::uint64_t owner);
  void add_row(Job& job, Slot slot, bool fresh);
  void run_pass();
  void retire(Job& job, const std::exception_ptr& failure);
  void deliver();

  Options options_;
  std::function<void(const Pass&)> run_pass_;

  // The worker's own.
  PrefixCache cache_;
  Index preset_slots_ = 0;
  std::uint64_t canvas_owners_ = 0;  // counts down, so that it never meets the jobs'
  std::list<Job> running_;           // oldest first
  std::vector<std::pair<Task<PlanResult>::Source, Task<PlanResult>::Outcome>> retired_;
  Pass pass_;
  EngineLoad tally_;

  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  std::list<Job> waiting_;
  std::uint64_t owners_ = 0;
  EngineLoad published_;

  std::jthread worker_;
};

}  // namespace sayso
