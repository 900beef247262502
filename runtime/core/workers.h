#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

// The thread pool that runs CPU launches and other parallel work. A child of `fork` starts its own.
namespace weft::runtime {

/// The number of workers for a launch that requests `threads`. 0 requests every core that the process may use.
int get_available_worker_count(int threads);

/// The number of workers that repay being woken for work that takes one worker `nanoseconds`. It is at least 1, and at
/// most `get_available_worker_count(threads)`.
int get_useful_worker_count(double nanoseconds, int threads);

/// Calls `work` `count` times, on the calling thread and on idle threads of the pool, and waits. A call may start
/// after another has ended, so none may wait for one that has not started. `work` must not throw.
void run_workers(int count, llvm::function_ref<void()> work);

/// The minimum size of a range of `parallel_for_ranges`.
constexpr size_t min_range_bytes = 1 << 20;

/// Calls `work` in parallel for at most `max_range_count` disjoint ranges that cover `count` items.
void run_ranges(size_t count, size_t max_range_count, llvm::function_ref<void(size_t first, size_t count)> work);

/// Calls `work(first, count)` for disjoint ranges that cover `count` items, in parallel if they total at least 2 MiB.
template <class Work>
void parallel_for_ranges(size_t count, size_t item_bytes, const Work& work) {
    const size_t max_range_count = count * item_bytes / min_range_bytes;
    max_range_count < 2 ? work(0, count) : run_ranges(count, max_range_count, work);
}

}  // namespace weft::runtime
