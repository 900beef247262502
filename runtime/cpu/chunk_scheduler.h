#pragma once

#include "runtime/core/work_ranges.h"
#include "runtime/cpu/compiled_kernel.h"

namespace weft::cpu {

/// A range of kernel threads in row-major order.
struct Chunk {
    int64_t first = 0;
    int32_t count = 0;
    int64_t number = 0;
};

/// Work-stealing scheduler: partitions a launch's grid into chunks and distributes them to its workers.
class ChunkScheduler {
public:
    /// If `is_ordered`, the chunks depend only on the grid, and are distributed in order. Chunks from `end_thread`
    /// on are skipped. Each chunk is a multiple of `granularity` threads.
    ChunkScheduler(const CompiledKernel& compiled, const Launch& launch, int max_workers, bool is_ordered,
                   int64_t granularity, const std::atomic<int64_t>& end_thread);

    /// The worker count: at most `max_workers`, and no more than there are chunks.
    int workers() const { return workers_; }
    int64_t size() const { return size_; }

    /// Returns the next chunk for the worker with index `worker`, or an empty chunk when none remains.
    Chunk acquire_chunk(int worker);
    /// Must be called after each chunk that ran to completion.
    void finish();

private:
    int64_t wait_for_color(int64_t sequence) const;
    bool is_needed(int64_t first) const;

    const Launch& launch_;
    const std::atomic<int64_t>& end_thread_;
    int64_t total_, size_, count_;
    int workers_;
    bool is_colored_ = false;
    /// One range if chunks must start in order, and otherwise one for each worker.
    runtime::WorkRanges ranges_;
    alignas(64) std::atomic<int64_t> finished_ = 0;
};

/// Estimates the useful worker count for `launch` from the duration of the kernel's last launch.
int choose_worker_count(const CompiledKernel& compiled, const Launch& launch);

}  // namespace weft::cpu
