#include "block.h"

#include <array>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "backend/cuda/kernels/simt.h"
#include "checkpoint/blocks.h"

namespace sayso::cuda {
namespace {
namespace context = boost::context;

enum class Waiting { to_start, for_warp, for_partner, to_load, to_multiply, for_block };

// What a warp's lanes hand each other. There are two, used in turn, since the first lanes go on to
// the next exchange before the last have read this one.
struct Exchange {
  float values[kLanes];
  const Half* rows[kLanes];
  float a[16][16];
  float b[8][16];
};

class Threads {
 public:
  Threads() {
    // Stacks of one size would all end in the same few sets of the cache.
    for (std::size_t size = 1 << 18; Thread& thread : threads_) {
      thread.fiber = context::fiber(std::allocator_arg, context::fixedsize_stack(size += 768),
                                    [this](context::fiber&& scheduler) -> context::fiber {
                                      scheduler_ = std::move(scheduler);
                                      while (body_ != nullptr) {
                                        (*body_)();
                                        wait(Waiting::to_start);
                                      }
                                      return std::move(scheduler_);
                                    });
    }
  }

  void run(Grid place, const std::function<void()>& body) {
    block = place;
    body_ = &body;
    const bool backwards = (blocks_run_++ & 1) != 0;
    for (bool more = true; more;) {
      int waiting = 0;
      for (int warp = 0; warp < kWarps; ++warp)
        waiting += run_warp(backwards ? kWarps - 1 - warp : warp, backwards);
      more = waiting > 0;
      if (more && waiting < kThreads) throw std::logic_error("only some threads reach a barrier");
    }
  }

  void wait(Waiting reason) {
    threads_[running].waiting = reason;
    context::fiber scheduler = std::move(scheduler_).resume();
    scheduler_ = std::move(scheduler);
  }
  Exchange& exchange() { return exchanges_[turn_ & 1]; }

  int running = 0;
  Grid block = {};
  std::vector<std::byte> shared;
  bool misused = false;

 private:
  struct Thread {
    context::fiber fiber;
    Waiting waiting = Waiting::to_start;
  };

  // Returns how many of its threads are at the block's barrier. The rest have ended.
  int run_warp(int warp, bool backwards) {
    const std::span lanes = std::span(threads_).subspan(warp * kLanes, kLanes);
    for (;; ++turn_) {
      for (int lane = 0; lane < kLanes; ++lane) {
        running = warp * kLanes + (backwards ? kLanes - 1 - lane : lane);
        threads_[running].fiber = std::move(threads_[running].fiber).resume();
      }
      const Waiting reason = lanes.front().waiting;
      if (std::ranges::count(lanes, reason, &Thread::waiting) != kLanes)
        throw std::logic_error("the lanes of a warp have gone separate ways");
      if (reason == Waiting::to_start) return 0;
      if (reason == Waiting::for_block) return kLanes;
    }
  }

  const std::function<void()>* body_ = nullptr;
  context::fiber scheduler_;
  std::array<Thread, kThreads> threads_;
  Exchange exchanges_[2] = {};
  unsigned turn_ = 0;
  unsigned blocks_run_ = 0;
};

thread_local Threads* current = nullptr;

Half half_of(std::uint32_t pair, int second) {
  return {static_cast<std::uint16_t>(pair >> 16 * second)};
}

Fragment load_matrices(const Half* row, bool transposed) {
  const auto offset = reinterpret_cast<const std::byte*>(row) - current->shared.data();
  current->misused |= offset < 0 || offset + 16 > std::ssize(current->shared) || offset % 16 != 0;
  Exchange& exchange = current->exchange();
  exchange.rows[lane()] = row;
  current->wait(Waiting::to_load);
  Fragment fragment{};
  for (int i = 0; i < 8; ++i) {
    const Half* const* rows = exchange.rows + i / 2 * 8;
    const int down = lane() / 4;
    const int across = lane() % 4 * 2 + i % 2;
    const std::uint32_t bits = (transposed ? rows[across][down] : rows[down][across]).bits;
    fragment.pairs[i / 2] |= bits << i % 2 * 16;
  }
  return fragment;
}

}  // namespace

void emulate(Grid grid, Index shared_bytes, const std::function<void()>& body) {
  if (std::min({grid.x, grid.y, grid.z}) < 1 || std::max(grid.y, grid.z) > 65535)
    throw std::logic_error("a GPU takes no such grid");
  thread_local std::unique_ptr<Threads> kept;  // unless a fault leaves them stuck
  std::unique_ptr<Threads> threads = kept ? std::move(kept) : std::make_unique<Threads>();
  current = threads.get();
  threads->shared = std::vector<std::byte>(shared_bytes);
  for (Index i = 0; i < grid.x * grid.y * grid.z; ++i) {
    std::memset(threads->shared.data(), 0xFF, shared_bytes);
    threads->run({i % grid.x, i / grid.x % grid.y, i / grid.x / grid.y}, body);
  }
  if (threads->misused) throw std::logic_error("a fragment's row is not aligned in shared memory");
  kept = std::move(threads);
}

int thread() {
  return current->running;
}

Grid block() {
  return current->block;
}

void* shared_memory() {
  return current->shared.data();
}

void sync_block() {
  current->wait(Waiting::for_block);
}

int count_up(std::int32_t* counter) {
  return (*counter)++;
}

// Adding a large power of two leaves just the bits that a half has, rounded to the nearest.
Half to_half(float x) {
  const auto sign = static_cast<std::uint16_t>(std::signbit(x) ? 0x8000 : 0);
  const float size = std::abs(x);
  if (!(size < 65520))
    return {static_cast<std::uint16_t>(sign | (std::isnan(x) ? 0x7FFF : 0x7C00))};
  const std::uint32_t exponent = std::bit_cast<std::uint32_t>(std::max(size, 0x1p-14F)) >> 23;
  const std::uint32_t large = (exponent + 13) << 23;
  const std::uint32_t steps =
      std::bit_cast<std::uint32_t>(size + std::bit_cast<float>(large)) - large;
  return {static_cast<std::uint16_t>(sign | (((exponent - 113) << 10) + steps))};
}

float to_float(Half x) {
  return blocks::half(reinterpret_cast<blocks::Block>(&x));
}

void sync_warp() {
  current->wait(Waiting::for_warp);
}

float from_partner(float own, int gap) {
  Exchange& exchange = current->exchange();
  exchange.values[lane()] = own;
  current->wait(Waiting::for_partner);
  return exchange.values[lane() ^ gap];
}

Fragment load_fragment(const Half* row) {
  return load_matrices(row, false);
}

Fragment load_transposed(const Half* row) {
  return load_matrices(row, true);
}

// The layouts are those of PTX's mma.m16n8k16.
void multiply_fragments(const Fragment& a, std::uint32_t b_left, std::uint32_t b_right,
                        float (&sums)[4]) {
  Exchange& exchange = current->exchange();
  const int down = lane() / 4;
  const int across = lane() % 4 * 2;
  for (int second = 0; second < 2; ++second) {
    for (int quarter = 0; quarter < 4; ++quarter) {
      exchange.a[quarter % 2 * 8 + down][quarter / 2 * 8 + across + second] =
          to_float(half_of(a.pairs[quarter], second));
    }
    exchange.b[down][across + second] = to_float(half_of(b_left, second));
    exchange.b[down][8 + across + second] = to_float(half_of(b_right, second));
  }
  current->wait(Waiting::to_multiply);
  for (int k = 0; k < 16; ++k) {
    for (int i = 0; i < 4; ++i)
      sums[i] += exchange.a[i / 2 * 8 + down][k] * exchange.b[across + i % 2][k];
  }
}

}  // namespace sayso::cuda
