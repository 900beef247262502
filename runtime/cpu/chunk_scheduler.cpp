#include "runtime/cpu/chunk_scheduler.h"

#include <llvm/Support/MathExtras.h>

#include <thread>

#include "runtime/core/workers.h"

namespace weft::cpu {
namespace {

/// The minimum duration of a chunk, which amortizes the cost of acquiring it.
constexpr double min_chunk_ns = 2000;
constexpr int64_t chunks_per_worker = 24;
/// An ordered launch has about this many chunks, unless that would make them too long to buffer their updates.
constexpr int64_t ordered_chunks = 64, max_ordered_chunk_size = 1 << 14;

}  // namespace

int choose_worker_count(const CompiledKernel& compiled, const Launch& launch) {
    if (compiled.layout.has_one_worker) return 1;
    return runtime::get_useful_worker_count(compiled.estimate_ns(launch.thread_count), launch.threads);
}

ChunkScheduler::ChunkScheduler(const CompiledKernel& compiled, const Launch& launch, int max_workers, bool is_ordered,
                               int64_t granularity, const std::atomic<int64_t>& end_thread)
    : launch_(launch), end_thread_(end_thread), total_(launch.thread_count), workers_(max_workers) {
    const KernelLayout& layout = compiled.layout;
    if (is_ordered) {
        size_ = std::min(total_ / ordered_chunks, max_ordered_chunk_size);
    } else if (workers_ == 1) {
        size_ = std::min(total_, max_chunk_size);
    } else {
        const double each_ns = compiled.nanoseconds_per_thread.load(std::memory_order_relaxed);
        const double min_size = std::min<double>(min_chunk_ns / each_ns, static_cast<double>(total_) / workers_);
        size_ = std::min(std::max<int64_t>(total_ / (workers_ * chunks_per_worker), min_size), max_chunk_size);
    }
    if (layout.stencil_radius && workers_ > 1) {
        const int64_t slice_threads = total_ / launch.grid[0], slice_count = *layout.stencil_radius + 1;
        // With fewer than four chunks, no two would run together.
        is_colored_ = slice_threads <= std::min<int64_t>(total_ / 4, INT32_MAX / 2) / slice_count;
        if (is_colored_) size_ = std::max(size_, slice_threads * slice_count);
        if (!is_colored_) workers_ = 1;
    }
    // Whole rows, or else whole vectors.
    const int64_t row = launch.grid.back();
    size_ = llvm::alignTo(std::max<int64_t>(size_, 1), row <= size_ ? row : layout.strategy.width);
    if (layout.block_dim > 0) size_ = llvm::alignTo(size_, layout.block_dim);
    size_ = llvm::alignTo(size_, granularity);
    count_ = llvm::divideCeil(total_, size_);
    workers_ = static_cast<int>(std::min<int64_t>(workers_, count_));

    ranges_.distribute(count_, is_ordered || is_colored_ || layout.has_spin_loop ? 1 : workers_);
}

bool ChunkScheduler::is_needed(int64_t first) const {
    // Colored chunks run out of order and wait for each other, so a fault stops them all.
    return (is_colored_ ? INT64_MAX - 1 : first) < end_thread_ && !(launch_.cancel && *launch_.cancel);
}

Chunk ChunkScheduler::acquire_chunk(int worker) {
    while (const std::optional<int64_t> sequence = ranges_.acquire_index(worker)) {
        const int64_t first = (is_colored_ ? wait_for_color(*sequence) : *sequence) * size_;
        if (is_needed(first)) return {first, static_cast<int32_t>(std::min(size_, total_ - first)), *sequence};
    }
    return {};
}

/// Returns the chunk at position `sequence` of a red-black order, once no adjacent chunk is running. Chunk 0 runs
/// alone, since its negative indices wrap around; then the other even chunks run, and then the odd ones.
int64_t ChunkScheduler::wait_for_color(int64_t sequence) const {
    const int64_t evens = (count_ + 1) / 2;
    const int64_t earlier = sequence < evens ? std::min<int64_t>(sequence, 1) : evens;
    while (finished_.load(std::memory_order_acquire) < earlier && is_needed(0)) std::this_thread::yield();
    return sequence < evens ? 2 * sequence : 2 * (sequence - evens) + 1;
}

void ChunkScheduler::finish() {
    if (is_colored_) finished_.fetch_add(1, std::memory_order_release);
}

}  // namespace weft::cpu
