#pragma once

#include <cmath>
#include <deque>

#include "runtime/core/background_task.h"
#include "runtime/core/fork.h"
#include "runtime/cpu/compiled_kernel.h"

namespace weft::cpu {

/// Online autotuning: finds the fastest `Strategy` for one specialization of a kernel by timing its launches. Whether
/// gathers beat a scalar loop, or privatization beats deferred atomics, depends on the data and on the processor.
///
/// Each candidate differs from the current best variant in one `Strategy` field. It is compiled in the background, once
/// the kernel has run for twice the time spent compiling it, and is then timed on one launch. A slower candidate
/// is retried with exponential backoff, in case the data has changed, and at once if the best variant falls behind its
/// last time. The disk cache remembers the best strategy, which the next process tries first. Thread-safe.
class Autotuner {
public:
    using OnPlanned = llvm::function_ref<void(const KernelLayout&)>;
    using CompileFirst = llvm::function_ref<std::unique_ptr<CompiledKernel>(OnPlanned)>;
    using CompileCandidate =
        std::function<std::unique_ptr<CompiledKernel>(const Strategy&, llvm::ArrayRef<ir::SizeGuard>)>;

    /// With `is_eager`, the first candidate is compiled at the same time as the first variant, on an idle core.
    Autotuner(CompileFirst compile_first, CompileCandidate compile_candidate, bool is_eager);

    /// The conditions that every variant assumes.
    llvm::ArrayRef<ir::SizeGuard> get_size_guards() const { return size_guards_; }
    /// The fastest variant so far, which lives as long as the autotuner.
    const CompiledKernel& get_best_variant() const { return *best_variant_; }

    std::optional<ir::Diagnostic> run(std::span<const ir::ArrayArgument> arrays, const Launch& launch) {
        if (launch.thread_count == 0) return std::nullopt;
        CompiledKernel& best = *best_variant_.load(std::memory_order_acquire);
        if (best.try_claim_short_launch(launch.thread_count))
            return run_on_caller(best, launch, 0, launch.thread_count);
        return best.layout.candidates.empty() ? run_compiled_kernel(best, arrays, launch) : run_timed(arrays, launch);
    }

private:
    struct Candidate {
        std::unique_ptr<CompiledKernel> compiled;
        /// Nanoseconds for each thread, in the last two launches.
        std::array<double, 2> recent{INFINITY, INFINITY};
        /// The value of `running_ns_` at which to retry it.
        double next_trial_ns = 0;
        int trial_count = 0;
    };

    struct PendingCandidate {
        std::unique_ptr<CompiledKernel> compiled;
        double compile_ns = 0;
        std::optional<runtime::BackgroundTask> task;
    };

    std::optional<ir::Diagnostic> run_timed(std::span<const ir::ArrayArgument> arrays, const Launch& launch);
    std::string get_cache_key() const;
    void remember_best();
    void start_compiling(const Strategy& strategy);
    Candidate& adopt_pending();
    double get_switch_threshold() const;
    Candidate& choose(int64_t thread_count);
    void record(Candidate& candidate, int64_t thread_count, double nanoseconds);

    CompileCandidate compile_candidate_;
    std::vector<ir::SizeGuard> size_guards_;
    /// The code of `best_`, for launches that do not take the lock.
    std::atomic<CompiledKernel*> best_variant_ = nullptr;

    runtime::Mutex mutex_;  ///< Guards the rest.
    std::deque<Candidate> candidates_;
    Candidate* best_ = nullptr;
    /// The best strategy of an earlier process, until it is compiled.
    std::optional<Strategy> remembered_;
    double compiling_ns_ = 0, running_ns_ = 0;
    /// The size of the best variant's last launch.
    int64_t thread_count_ = 0;
    /// Last, since its task uses the members above.
    std::unique_ptr<PendingCandidate> pending_;
};

}  // namespace weft::cpu
