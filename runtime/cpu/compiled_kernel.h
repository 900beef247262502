#pragma once

#include <numeric>

#include "codegen/cpu/compile.h"
#include "codegen/cpu/jit/loaded_code.h"
#include "weft/kernel.h"

namespace weft::cpu {

/// The maximum number of threads between two tests for cancellation.
constexpr int64_t max_chunk_size = 1 << 20;

struct Launch {
    const std::byte* arguments = nullptr;  ///< Laid out as `ir::get_argument_block_type` says.
    std::span<const int32_t> grid;         ///< One to four extents, none negative.
    int threads = 0;                       ///< The maximum worker count; 0 means every core that the process may use.
    /// Receives what the kernel prints, in thread order, from one thread at a time.
    const std::function<void(std::string_view)>* output = nullptr;
    /// If set during the launch, ends it early without a fault.
    const std::atomic<bool>* cancel = nullptr;
    /// The axis of `grid` that has been interchanged with the last.
    std::optional<int> interchanged_axis;

    int64_t thread_count = std::accumulate(grid.begin(), grid.end(), int64_t{1}, std::multiplies());
};

/// A kernel's machine code for one specialization and one strategy.
struct CompiledKernel {
    CompiledKernel(Compiled compiled, Debugging debugging);

    /// The estimated time of `thread_count` threads on one worker.
    double estimate_ns(int64_t thread_count) const {
        return nanoseconds_per_thread.load(std::memory_order_relaxed) * static_cast<double>(thread_count);
    }
    /// Returns whether a launch of `thread_count` threads should use `run_on_caller`. It counts such launches, and
    /// periodically returns false, so that `run_compiled_kernel` updates the estimate.
    bool try_claim_short_launch(int64_t thread_count) {
        const int remaining = untimed_launch_count.load(std::memory_order_relaxed);
        if (remaining == 0 || !is_short(thread_count)) return false;
        untimed_launch_count.store(remaining - 1, std::memory_order_relaxed);
        return true;
    }
    /// Whether one worker runs such a launch, and the scheduler and the clock would add noticeably to its time.
    bool is_short(int64_t thread_count) const { return estimate_ns(thread_count) < max_short_launch_ns; }

    static constexpr double max_short_launch_ns = 8000;
    /// One short launch in this many is timed.
    static constexpr int timing_period = 32;

    LoadedCode code;
    uint64_t code_hash;
    KernelLayout layout;
    /// The `WorkerFrame::displacements` of a worker that updates the arrays themselves.
    std::vector<ptrdiff_t> zero_displacements;
    /// The time of one thread in the last timed launch, which decides the worker count of the next.
    std::atomic<float> nanoseconds_per_thread = layout.nanoseconds_per_thread;
    std::atomic<int> untimed_launch_count = 0;
};

/// Runs every thread of `launch`, which has at least one. Returns the fault that ended it, if one did.
std::optional<ir::Diagnostic> run_compiled_kernel(CompiledKernel& compiled, std::span<const ir::ArrayArgument> arrays,
                                                  const Launch& launch);

/// Runs `count` threads of `launch` from `first` on the calling thread, without the scheduler and the clock. The code
/// must have neither spin loops nor batched atomics. It updates arrays directly, without private copies.
/// Concurrent calls for one launch must share `row_locks`; see `WorkerFrame`.
std::optional<ir::Diagnostic> run_on_caller(const CompiledKernel& compiled, const Launch& launch, int64_t first,
                                            int64_t count, uint8_t* row_locks = nullptr);

}  // namespace weft::cpu
