#pragma once

#include <llvm/ADT/SmallVector.h>

#include <atomic>
#include <memory>
#include <vector>

#include "runtime/cpu/atomics/reduction_routines.h"

namespace weft::cpu {

/// Privatization, for code that applies its deferred atomics itself: the first worker updates the arrays,
/// and each other worker updates copies of them, which are merged at the end of the launch.
class PrivateCopies {
public:
    /// Serves fewer workers than `requested_workers` if their copies would take too much memory, or if clearing and
    /// merging them would take longer than they save of `launch_ns`, the launch's time on one worker.
    PrivateCopies(std::span<const UpdatedArray> arrays, int requested_workers, double launch_ns);

    int workers() const { return workers_; }
    /// Initializes a worker's memory, and returns its `WorkerFrame::displacements`. Workers are numbered from 0.
    llvm::SmallVector<ptrdiff_t, 8> start(int worker) const;
    /// Must follow `start` when the worker has made its last update, even after an error. A worker merges its small
    /// copies itself, so that they stay in its cache, and so do the parts of the arrays that only it has updated.
    void finish(int worker);
    /// Merges the large copies of the first `started` workers, once they have all finished.
    void merge(int started) const;

private:
    std::byte* copy(int worker, size_t array) const {
        return memory_.get() + (worker - 1) * starts_.back() + starts_[array];
    }

    /// Merges `byte_count` bytes of a copy from `first`, skipping the blocks that no update has changed.
    void merge_range(int worker, size_t array, size_t first, size_t byte_count) const;

    std::span<const UpdatedArray> arrays_;
    int workers_;
    /// Where each array starts in one worker's memory, and then the size of that.
    std::vector<size_t> starts_{0};
    std::unique_ptr<std::byte[]> memory_;
    /// A spin lock for each small array, which the first worker holds from the start.
    struct alignas(64) Lock {
        std::atomic<bool> is_held = true;
    };
    std::vector<Lock> locks_;
};

}  // namespace weft::cpu
