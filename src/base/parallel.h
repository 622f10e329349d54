#pragma once

#include <omp.h>

#include <atomic>

#include "base/types.h"

namespace sayso {

// Runs `work(item, thread)` for every item below `count`, handing items out as threads come free.
// `work` must not throw.
template <class Work>
void for_each_item(int threads, Index count, const Work& work) {
#pragma omp parallel for num_threads(threads) schedule(guided) if (count > 1)
  for (Index item = 0; item < count; ++item) work(item, omp_get_thread_num());
}

// Likewise `work(item, next, thread)`, which can prefetch for the item that its thread does next.
// `next` is `item` again when there is none.
template <class Work>
void for_each_item_ahead(int threads, Index count, const Work& work) {
  std::atomic<Index> taken = 0;
#pragma omp parallel num_threads(threads) if (count > 1)
  for (Index item = omp_get_thread_num(); item < count;) {
    const Index next = omp_get_num_threads() + taken++;
    work(item, next < count ? next : item, omp_get_thread_num());
    item = next;
  }
}

}  // namespace sayso
