#pragma once

#include <algorithm>
#include <atomic>

#include "base/types.h"

namespace sayso {

// Runs `work(context, 0)` here, and `work(context, thread)` on those of the calling thread's helper
// threads that wake before that ends. So `work` must take its items from a shared queue, and not
// throw.
void run_on_team(int threads, void (*work)(const void* context, int thread), const void* context);

template <class Work>
void on_team(int threads, const Work& work) {
  run_on_team(
      threads,
      [](const void* context, int thread) { (*static_cast<const Work*>(context))(thread); }, &work);
}

// Runs `work(item, thread)` for every item below `count`, on threads numbered below `threads`.
template <class Work>
void for_each_item(int threads, Index count, const Work& work) {
  const Index step = std::max<Index>(1, count / (16 * threads));
  std::atomic<Index> taken = 0;
  on_team(count > 1 ? threads : 1, [&](int thread) {
    for (Index first = taken.fetch_add(step); first < count; first = taken.fetch_add(step)) {
      for (Index item = first; item < std::min(first + step, count); ++item) work(item, thread);
    }
  });
}

// Likewise `work(item, next, thread)`, which can prefetch for the item that its thread does next.
// `next` is `item` again when that is not known.
template <class Work>
void for_each_item_ahead(int threads, Index count, const Work& work) {
  if (count < 2 * threads) {  // taking two at once would leave threads idle
    return for_each_item(threads, count, [&](Index item, int thread) { work(item, item, thread); });
  }
  std::atomic<Index> taken = 0;
  on_team(threads, [&](int thread) {
    for (Index item = taken++; item < count;) {
      const Index next = taken++;
      work(item, next < count ? next : item, thread);
      item = next;
    }
  });
}

}  // namespace sayso
