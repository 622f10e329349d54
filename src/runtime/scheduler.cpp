#include "runtime/scheduler.h"

#include <algorithm>

#include "base/fail.h"
#include "runtime/prompt_media.h"

namespace sayso {
namespace {

std::int64_t symbol_of(const Plan& plan, Plan::NodeId id) {
  const MediumRow* row = plan.medium_row(id);
  return row != nullptr ? -static_cast<std::int64_t>(row->content) : plan.node(id).token;
}

}  // namespace

Scheduler::Scheduler(Options options, std::function<void(const Pass&)> run_pass)
    : options_(std::move(options)), run_pass_(std::move(run_pass)), cache_(options_.slots) {
  for (const std::vector<Token>& preset : options_.presets) {
    Slot parent = kNoSlot;
    for (const Token token : preset) {
      const Slot known = cache_.find({parent, token, 0});
      parent = known != kNoSlot ? known : cache_.insert({parent, token, 0});
    }
  }
  preset_slots_ = cache_.size();
  worker_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

Task<PlanResult> Scheduler::submit(std::shared_ptr<const Plan> plan, std::stop_token stop,
                                   bool alone) {
  Job job;
  job.stop = std::move(stop);
  job.next = plan->next(Plan::kRoot);
  job.remaining = plan->tokens();
  for (const Plan::Read& read : plan->reads()) {
    Reading& reading = job.result.readings.emplace_back();
    reading.logits.resize(read.candidates.size());
    if (read.scope == Plan::Scope::every_logit) reading.every_logit.resize(options_.vocabulary);
  }
  job.result.sums.assign(plan->sums(), std::vector<float>(options_.width));
  job.plan = std::move(plan);
  Task<PlanResult> task = job.source.task();
  if (job.remaining == 0) {
    job.source.deliver({});
    return task;
  }
  {
    const std::scoped_lock lock(mutex_);
    job.owner = alone ? ++owners_ : 0;
    waiting_.push_back(std::move(job));
  }
  wake_.notify_one();
  return task;
}

EngineLoad Scheduler::load() const {
  const std::scoped_lock lock(mutex_);
  EngineLoad load = published_;
  load.waiting = std::ssize(waiting_);
  return load;
}

void Scheduler::serve(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    {
      std::unique_lock lock(mutex_);
      if (!wake_.wait(lock, stop, [&] { return !waiting_.empty() || !running_.empty(); })) return;
      drop_cancelled();
      admit();
      published_.running = std::ssize(running_);
    }
    deliver();
    run_pass();
    deliver();
  }
}

void Scheduler::shut_down() {
  worker_ = {};
  running_.splice(running_.end(), waiting_);
  for (Job& job : std::exchange(running_, {})) retire(job, std::make_exception_ptr(cancellation()));
  deliver();
}

void Scheduler::drop_cancelled() {
  for (std::list<Job>* jobs : {&waiting_, &running_}) {
    jobs->remove_if([&](Job& job) {
      if (!job.stop.stop_requested()) return false;
      retire(job, std::make_exception_ptr(cancellation()));
      return true;
    });
  }
}

// Jobs are admitted in order while their longest prompts fit together. Smaller ones may pass a job
// that has to wait, but only into the room that it will not need, so they cannot starve it.
void Scheduler::admit() {
  Index room = longest_prompt();
  Index room_to_jump = longest_prompt();
  for (const Job& job : running_) {
    room -= job.plan->depth();
    if (job.jumped_queue) room_to_jump -= job.plan->depth();
  }
  bool blocked = false;
  for (auto job = waiting_.begin(); job != waiting_.end();) {
    const Index need = job->plan->depth();
    if (need <= room && (!blocked || need <= room_to_jump)) {
      job->jumped_queue = blocked;
      room -= need;
      if (blocked) room_to_jump -= need;
      running_.splice(running_.end(), waiting_, job++);
    } else {
      if (!blocked) room_to_jump -= need;
      blocked = true;
      ++job;
    }
  }
}

// The job nearest its end goes first. The oldest has a quarter of the pass in any case.
void Scheduler::fill_pass() {
  std::vector<Job*> order;
  for (Job& job : running_) order.push_back(&job);
  if (!order.empty()) advance(*order.front(), options_.slice / 4);
  std::stable_sort(order.begin(), order.end(),
                   [](const Job* a, const Job* b) { return a->remaining < b->remaining; });
  for (Job* job : order) advance(*job, options_.slice);
  pass_.parents = cache_.parents();
}

void Scheduler::advance(Job& job, Index row_limit) {
  const Plan& plan = *job.plan;
  for (; job.next != Plan::kNone; job.next = plan.next(job.next), --job.remaining) {
    const Index row = std::ssize(pass_.rows);
    const Plan::Node& node = plan.node(job.next);
    // Tokens that attend to each other (a canvas, a picture) must be in one pass, even past its
    // size.
    if (row > 0 && row + node.ahead >= row_limit && row + job.remaining > row_limit + kSliceSlack)
      return;
    const Slot parent = node.position == 0 ? kNoSlot : job.path[node.position - 1];
    // The old branch is let go first, in case its slots are all there are.
    cache_.hold(parent);
    if (!job.path.empty()) cache_.release(job.path.back());
    job.path.resize(node.position);

    if (node.on_canvas) {
      if (!add_run(job, parent, --canvas_owners_)) return;
      continue;
    }

    // The fixed prefix's KV was computed in float32, so even a job that runs alone reuses it.
    const std::int64_t symbol = symbol_of(plan, job.next);
    Slot slot = cache_.find({parent, symbol, 0});
    if (job.owner != 0 && slot >= preset_slots_) slot = kNoSlot;
    const std::int32_t layers = plan.layers(job.next);
    // An exit and its sibling can have one key, so even a job that runs alone may find its own.
    if (slot == kNoSlot) slot = cache_.find({parent, symbol, job.owner, layers});
    const bool fresh = slot == kNoSlot;
    if (fresh && node.ahead > 0) {
      if (!add_run(job, parent, job.owner)) return;
      continue;
    }
    cache_.hold(slot);
    if (fresh) slot = cache_.insert({parent, symbol, job.owner, layers});
    if (slot == kNoSlot) return;  // this pass's rows hold the rest; the next pass has room
    cache_.release(parent);
    job.path.push_back(slot);

    if (fresh || node.last_read != Plan::kNone || node.last_tap != Plan::kNone) {
      add_row(job, slot, fresh);
    } else {
      ++tally_.tokens_cached;
    }
  }
}

// Allocates KV slots for the rest of a bidirectional block, all or none, and leaves the job at its
// last token. The caller's hold on the parent becomes the job's. A cached start of a picture is
// safe to reuse, since computing it again would give the same bits.
bool Scheduler::add_run(Job& job, Slot parent, std::uint64_t owner) {
  const Plan& plan = *job.plan;
  const std::size_t start = job.path.size();
  const std::int32_t last = plan.node(job.next).ahead;
  Plan::NodeId node = job.next;
  for (std::int32_t i = 0; i <= last; ++i, node = plan.next(node)) {
    const Slot slot = cache_.insert(
        {i == 0 ? parent : job.path.back(), symbol_of(plan, node), owner, plan.layers(node)});
    if (slot == kNoSlot) {
      for (; job.path.size() > start; job.path.pop_back()) cache_.discard(job.path.back());
      return false;
    }
    job.path.push_back(slot);
  }
  for (std::int32_t i = 0; i <= last; ++i) {
    if (i > 0) job.next = plan.next(job.next);
    add_row(job, job.path[start + i], true);
    cache_.release(std::exchange(parent, job.path[start + i]));
  }
  job.remaining -= last;
  return true;
}

void Scheduler::add_row(Job& job, Slot slot, bool fresh) {
  const Plan& plan = *job.plan;
  const Plan::Node& node = plan.node(job.next);
  const Index row = std::ssize(pass_.rows);
  cache_.hold(slot);
  pass_.rows.push_back({node.token,
                        node.position,
                        slot,
                        fresh,
                        node.late_context > 0 ? kAllLayers : plan.layers(job.next),
                        node.behind,
                        node.ahead,
                        node.on_canvas,
                        plan.belief(job.next),
                        {},
                        plan.shifts(job.next),
                        node.late_context > 0 ? node.layers : kAllLayers,
                        node.late_context});
  if (const MediumRow* medium = plan.medium_row(job.next)) {
    pass_.rows.back().token = 0;  // Gemma's padding, which its per-layer embeddings look up
    pass_.rows.back().embedding = medium->values;
  }
  for (Index index = node.last_read; index != Plan::kNone;) {
    const Plan::Read& read = plan.reads()[index];
    Reading& reading = job.result.readings[index];
    pass_.reads.push_back({row, read.candidates, reading.logits,
                           read.scope == Plan::Scope::candidates ? nullptr : &reading.log_total,
                           reading.every_logit});
    index = read.previous_at_node;
  }
  for (Index index = node.last_tap; index != Plan::kNone;) {
    const Plan::Tap& tap = plan.taps()[index];
    pass_.taps.push_back({row, tap.layers, job.result.sums[tap.sum]});
    index = tap.previous_at_node;
  }
  ++job.result.computed;
}

void Scheduler::run_pass() {
  std::exception_ptr failure;
  try {
    fill_pass();
    if (!pass_.rows.empty()) {
      run_pass_(pass_);
      tally_.failing = false;
      ++tally_.passes;
      tally_.tokens_computed += std::ssize(pass_.rows);
    }
  } catch (...) {
    failure = std::current_exception();
    tally_.failing = true;
  }
  for (const Pass::Row& row : pass_.rows) cache_.release(row.slot);
  pass_.rows.clear();
  pass_.reads.clear();
  pass_.taps.clear();

  const std::scoped_lock lock(mutex_);
  running_.remove_if([&](Job& job) {
    if (job.next != Plan::kNone && !failure) return false;
    retire(job, failure);
    return true;
  });
  if (failure) cache_.clear();  // the pass's slots were never filled
  tally_.running = std::ssize(running_);
  tally_.tokens_held = cache_.size();
  published_ = tally_;
}

void Scheduler::retire(Job& job, const std::exception_ptr& failure) {
  if (!job.path.empty()) cache_.release(job.path.back());
  auto& outcome = retired_.emplace_back(job.source, std::move(job.result)).second;
  if (failure) outcome = std::unexpected(failure);
}

// Apart from retire, since it runs the callers' next stages, which take the lock to submit.
void Scheduler::deliver() {
  for (auto& [source, outcome] : std::exchange(retired_, {})) source.deliver(std::move(outcome));
}

}  // namespace sayso
