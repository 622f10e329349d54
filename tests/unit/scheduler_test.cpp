// The scheduler and the prefix cache, over a stand-in model whose logit is a hash of the path.
#include "runtime/scheduler.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <semaphore>

#include "runtime/prompt_media.h"
#include "sayso/error.h"

namespace sayso {
namespace {

float hash_of(const std::vector<Token>& path) {
  std::uint32_t hash = 0;
  for (const Token token : path) hash = hash * 31 + token + 1;
  return static_cast<float>(hash % 1000003);
}

// Reads what the slots hold, so a slot that was given away too early shows.
struct PathModel {
  void operator()(const Pass& pass) {
    for (const Pass::Row& row : pass.rows) {
      if (row.fresh)
        stored.at(row.slot) =
            row.embedding.empty() ? row.token : static_cast<Token>(row.embedding[0]);
    }
    for (const Pass::Read& read : pass.reads) {
      std::vector<Token> path;
      for (Slot slot = pass.rows[read.row].slot; slot != kNoSlot; slot = pass.parents[slot]) {
        path.insert(path.begin(), stored[slot]);
      }
      read.logits[0] = hash_of(path);
    }
  }
  std::vector<Token> stored;
};

std::shared_ptr<Plan> chain(Token token, Index length) {
  auto plan = std::make_shared<Plan>();
  plan->read(plan->extend(Plan::kRoot, std::vector<Token>(length, token)), {0});
  return plan;
}

// A scheduler whose passes run one at a time, when the test says so.
class SteppedScheduler : public testing::Test {
 protected:
  void TearDown() override { go_.release(1000); }

  void wait_for_pass() { entered_.acquire(); }
  void finish_pass() { go_.release(); }
  void next_pass() {
    finish_pass();
    wait_for_pass();
  }

 private:
  std::counting_semaphore<> entered_{0};
  std::counting_semaphore<> go_{0};

 protected:
  Scheduler scheduler{{1, 1000, 64, {}}, [this](const Pass& /*pass*/) {
                        entered_.release();
                        go_.acquire();
                      }};
};

TEST(Scheduler, RandomTreesGetTheirOwnPathsUnderEviction) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const Index slots = 42 + static_cast<Index>(random() % 100);
    PathModel model{std::vector<Token>(slots)};
    model.stored[1] = 2;
    Scheduler scheduler({1, slots, 8 + static_cast<Index>(random() % 60), {{0, 2}}}, model);
    std::vector<std::pair<std::shared_ptr<Plan>, Task<PlanResult>>> jobs;
    for (int job = 0; job < 25; ++job) {
      auto plan = std::make_shared<Plan>();
      for (unsigned branch = 0; branch <= random() % 12; ++branch) {
        auto node = static_cast<Plan::NodeId>(random() % (plan->tokens() + 1));
        for (unsigned n = 0; n <= random() % 20 && plan->node(node).position < 39; ++n) {
          node = plan->extend(node, std::vector{static_cast<Token>(random() % 3)});
        }
        plan->read(node, {0});
      }
      jobs.emplace_back(plan, scheduler.submit(plan, {}, random() % 5 == 0));
    }
    for (auto& [plan, task] : jobs) {
      const PlanResult result = task.get();
      for (std::size_t read = 0; read < plan->reads().size(); ++read) {
        ASSERT_EQ(result.readings[read].logits[0], hash_of(plan->path_to(plan->reads()[read].node)))
            << seed;
      }
    }
    EXPECT_LE(scheduler.load().tokens_held, slots);
  }
}

TEST(Scheduler, NoRowAttendsToALayerThatAnAncestorSkipped) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::int32_t> stored(20);  // layers, by slot
    Scheduler scheduler({1, 20, 16, {}}, [&](const Pass& pass) {
      for (const Pass::Row& row : pass.rows) {
        const std::int32_t layers = std::min(row.layers, row.exit_layer);
        if (row.fresh) stored.at(row.slot) = layers;
        Slot slot = row.slot;
        for (Index position = row.position; position >= 0; --position, slot = pass.parents[slot])
          ASSERT_GE(stored[slot], position < row.late_context ? kAllLayers : layers) << seed;
      }
    });
    const auto text = [&] {
      std::vector<Token> tokens(1 + random() % 4);
      for (Token& token : tokens) token = static_cast<Token>(random() % 2);
      return tokens;
    };
    std::vector<Task<PlanResult>> jobs;
    for (int job = 0; job < 25; ++job) {
      const auto plan = std::make_shared<Plan>();
      const Plan::NodeId head = plan->extend(Plan::kRoot, text());
      const Plan::NodeId state = plan->extend(head, text(), 0);
      for (unsigned question = 0; question <= random() % 12; ++question) {
        const Plan::NodeId end = plan->extend(state, text(), 0);
        const auto exit = static_cast<std::int32_t>(random() % 3);
        plan->read(exit > 0 ? plan->add_exit(end, 1, exit, head) : plan->extend(end, text()), {0});
      }
      jobs.push_back(scheduler.submit(plan, {}, random() % 3 == 0));
    }
    for (Task<PlanResult>& job : jobs) job.get();
  }
}

TEST(Scheduler, ACanvasIsNeitherSplitNorShared) {
  PathModel model{std::vector<Token>(45)};
  Scheduler scheduler({1, 45, 8, {}}, [&](const Pass& pass) {
    for (Index row = 0; row < std::ssize(pass.rows); ++row) {
      EXPECT_GE(row, pass.rows[row].behind);
      EXPECT_LT(row + pass.rows[row].ahead, std::ssize(pass.rows));
    }
    model(pass);
  });
  auto plan = std::make_shared<Plan>();
  const Plan::NodeId prompt = plan->extend(Plan::kRoot, std::vector<Token>(20, 1));
  for (int read = 0; read < 6; ++read)
    plan->read(plan->add_canvas(prompt, std::vector<Token>(16, 2)) + read, {0});
  const PlanResult result = scheduler.submit(plan).get();
  EXPECT_EQ(result.computed, 20 + 6 * 16);
  for (int read = 0; read < 6; ++read) {
    EXPECT_EQ(result.readings[read].logits[0], hash_of(plan->path_to(plan->reads()[read].node)));
  }
}

TEST(Scheduler, PicturesAreKnownByTheirContentAndNeverSplit) {
  std::vector<float> values(100);
  std::iota(values.begin(), values.end(), 0.0F);
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const Index slots = 60 + static_cast<Index>(random() % 60);
    PathModel model{std::vector<Token>(slots)};
    Scheduler scheduler(
        {1, slots, 8 + static_cast<Index>(random() % 30), {}}, [&](const Pass& pass) {
          for (Index row = 0; row < std::ssize(pass.rows); ++row) {
            if (pass.rows[row].ahead > 0) {
              ASSERT_EQ(pass.parents[pass.rows.at(row + 1).slot], pass.rows[row].slot);
            }
          }
          model(pass);
        });
    std::vector<std::pair<float, Task<PlanResult>>> jobs;
    for (int job = 0; job < 25; ++job) {
      const auto media = std::make_shared<PromptMedia>();
      std::vector<Token> tokens;
      std::vector<Token> seen;
      for (unsigned picture = 0; picture <= random() % 2; ++picture) {
        const auto first = static_cast<Token>(10 + 30 * (random() % 3));
        for (Token row = 0; row < 25; ++row) {
          tokens.push_back(media->add_row(
              {static_cast<std::uint64_t>(first + row), {&values[first + row], 1}, 24 - row}));
          seen.push_back(first + row);
        }
        seen.push_back(tokens.emplace_back(1));
      }
      auto plan = std::make_shared<Plan>(media);
      plan->read(plan->extend(Plan::kRoot, tokens), {0});
      jobs.emplace_back(hash_of(seen), scheduler.submit(plan, {}, random() % 5 == 0));
    }
    for (auto& [expected, task] : jobs)
      ASSERT_EQ(task.get().readings[0].logits[0], expected) << seed;
  }
}

TEST(Scheduler, ARepeatRunsOnlyTheRowThatIsRead) {
  Scheduler scheduler({1, 100, 64, {}}, PathModel{std::vector<Token>(100)});
  EXPECT_EQ(scheduler.submit(chain(1, 50)).get().computed, 50);
  EXPECT_EQ(scheduler.submit(chain(1, 50)).get().computed, 1);
  EXPECT_EQ(scheduler.submit(chain(1, 50), {}, true).get().computed, 50);
}

TEST(Scheduler, TheLeastRecentlyUsedPrefixGoesFirst) {
  Scheduler scheduler({1, 100, 64, {}}, PathModel{std::vector<Token>(100)});
  for (const Token token : {1, 2, 1}) scheduler.submit(chain(token, 50)).get();
  scheduler.submit(chain(3, 50)).get();
  EXPECT_EQ(scheduler.submit(chain(1, 50)).get().computed, 1);
  EXPECT_EQ(scheduler.submit(chain(2, 50)).get().computed, 50);
}

TEST(Scheduler, AFailedPassLeavesNothingWrongInTheCache) {
  PathModel model{std::vector<Token>(100)};
  bool failed = false;
  Scheduler scheduler({1, 100, 64, {}}, [&](const Pass& pass) {
    if (!std::exchange(failed, true)) throw std::bad_alloc();
    model(pass);
  });
  EXPECT_THROW(scheduler.submit(chain(7, 20)).get(), std::bad_alloc);
  EXPECT_TRUE(scheduler.load().failing);
  EXPECT_EQ(scheduler.submit(chain(7, 20)).get().readings[0].logits[0],
            hash_of(std::vector<Token>(20, 7)));
  EXPECT_FALSE(scheduler.load().failing);
}

TEST_F(SteppedScheduler, AShortJobWaitsForOneSliceOfALongOne) {
  const auto long_job = scheduler.submit(chain(1, 900));
  wait_for_pass();
  const auto short_job = scheduler.submit(chain(2, 30));
  next_pass();
  next_pass();
  EXPECT_TRUE(short_job.await_ready());
  EXPECT_FALSE(long_job.await_ready());
}

TEST_F(SteppedScheduler, JobsThatDoNotFitTogetherTakeTurnsAndSmallOnesPass) {
  const auto first = scheduler.submit(chain(1, 900));
  wait_for_pass();
  const auto second = scheduler.submit(chain(2, 900));
  const auto small = scheduler.submit(chain(3, 30));
  next_pass();
  next_pass();
  EXPECT_TRUE(small.await_ready());
  EXPECT_EQ(scheduler.load().waiting, 1);
}

Coroutine<Index> two_stages(Scheduler& scheduler, Token token) {
  const PlanResult first = co_await scheduler.submit(chain(token, 10));
  const PlanResult second = co_await scheduler.submit(chain(token, 20));
  co_return first.computed + second.computed;
}

TEST_F(SteppedScheduler, SecondStagesShareAPassThoughNobodyWaitsForThem) {
  const auto first = scheduler.submit(chain(1, 10));
  wait_for_pass();
  std::vector<Task<Index>> requests;
  for (const Token token : {2, 3, 4}) requests.push_back(two_stages(scheduler, token).start());
  next_pass();
  next_pass();
  finish_pass();
  for (Task<Index>& request : requests) EXPECT_EQ(request.get(), 20);
  EXPECT_EQ(scheduler.load().passes, 3);
}

TEST(Scheduler, WorkThatOutlastsItIsCancelled) {
  std::optional<Scheduler> scheduler;
  scheduler.emplace(Scheduler::Options{1, 1000, 64, {}}, [](const Pass& /*pass*/) {});
  Task<PlanResult> never_fits = scheduler->submit(chain(1, 1001));
  scheduler.reset();
  EXPECT_THROW(never_fits.get(), Error);
}

TEST_F(SteppedScheduler, CancelledWorkStopsAfterItsSliceAndStaysCached) {
  std::stop_source stop;
  auto cancelled = scheduler.submit(chain(1, 900), stop.get_token());
  wait_for_pass();
  stop.request_stop();
  finish_pass();
  EXPECT_THROW(cancelled.get(), Error);
  auto retry = scheduler.submit(chain(1, 70));
  finish_pass();
  EXPECT_EQ(retry.get().computed, 70 - 64);
}

}  // namespace
}  // namespace sayso
