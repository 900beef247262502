#include "runtime/cpu/compiled_kernel.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/xxhash.h>

#include <list>
#include <thread>

#include "runtime/core/stopwatch.h"
#include "runtime/core/workers.h"
#include "runtime/cpu/atomics/deferred_atomics.h"
#include "runtime/cpu/atomics/private_copies.h"
#include "runtime/cpu/chunk_scheduler.h"
#include "runtime/cpu/launch_results.h"
#include "runtime/cpu/launch_rows.h"
#include "runtime/cpu/stall_detector.h"

namespace weft::cpu {
namespace {

/// The maximum number of OS threads that one launch starts for kernel threads that spin on later ones.
constexpr size_t max_compensation_threads = 4096;
/// A longer row is divided among workers.
constexpr int64_t max_independent_row_size = 1 << 16;

/// In deterministic mode, rows that update disjoint memory are run one by one, so that the order of a row's updates
/// does not depend on the other rows or on their number. Returns the thread count of such a row, and otherwise zero.
int64_t get_independent_row_size(const KernelLayout& layout, std::span<const ir::ArrayArgument> arrays,
                                 const Launch& launch) {
    if (!layout.is_deterministic || layout.deferred_arrays.empty() || launch.grid.size() == 1) return 0;
    const int64_t row_size = launch.thread_count / launch.grid[0];
    const bool is_independent = row_size <= max_independent_row_size && row_size % std::max(layout.block_dim, 1) == 0 &&
                                has_disjoint_row_updates(layout, arrays, launch);
    return is_independent ? row_size : 0;
}

/// A launch whose chunks are scheduled on workers.
class ScheduledLaunch {
public:
    ScheduledLaunch(CompiledKernel& compiled, std::span<const ir::ArrayArgument> arrays, const Launch& launch);

    std::optional<ir::Diagnostic> run();

private:
    struct Worker : LaunchResults::Worker {
        Worker(ScheduledLaunch& of, Chunk first) : LaunchResults::Worker(of.results_), launch(of), chunk(first) {}

        ScheduledLaunch& launch;
        Chunk chunk;
        std::vector<ReductionBuffer> buffers;
        StallDetector stall_detector;
    };

    /// Decides how many workers there may be, and sets up the arrays that they update.
    int prepare_updates(std::span<const ir::ArrayArgument> arrays);
    /// Runs the threads that a stalled worker has left, if any, and then chunks until none remain.
    void work(Chunk remaining);
    void run_chunks(Worker& worker, int number);
    void flush(Worker& worker) const;
    static void wait(WorkerFrame* frame, int32_t thread, uint64_t state);

    CompiledKernel& compiled_;
    const Launch& launch_;
    const int64_t independent_row_size_;
    const bool is_ordered_;
    LaunchResults results_;
    std::vector<UpdatedArray> arrays_;
    /// `targets_` is used if the code batches its atomics, and `copies_` if it privatizes them.
    std::vector<ReductionTarget> targets_;
    std::optional<PrivateCopies> copies_;
    ChunkScheduler chunks_;
    std::vector<uint8_t> row_locks_ = std::vector<uint8_t>(compiled_.layout.has_row_locks ? row_lock_count : 0);

    alignas(64) std::atomic<int> started_ = 0;
    std::atomic<int64_t> busy_ns_ = 0;
    std::mutex mutex_;
    std::list<std::thread> compensation_threads_;
};

ScheduledLaunch::ScheduledLaunch(CompiledKernel& compiled, std::span<const ir::ArrayArgument> arrays,
                                 const Launch& launch)
    : compiled_(compiled),
      launch_(launch),
      independent_row_size_(get_independent_row_size(compiled.layout, arrays, launch)),
      is_ordered_(compiled.layout.is_deterministic && !compiled.layout.deferred_arrays.empty() &&
                  independent_row_size_ == 0),
      results_(compiled, launch),
      chunks_(compiled, launch, prepare_updates(arrays), is_ordered_, std::max<int64_t>(independent_row_size_, 1),
              results_.get_end_thread()) {
    if (copies_) return;
    const bool is_shared = independent_row_size_ == 0 && (chunks_.workers() > 1 || compiled.layout.has_spin_loop);
    const ReductionOptions options{is_shared, is_ordered_,
                                   is_ordered_ ? chunks_.size() : launch.thread_count / chunks_.workers()};
    targets_.reserve(arrays_.size());
    for (const UpdatedArray& array : arrays_) targets_.emplace_back(array, options);
}

int ScheduledLaunch::prepare_updates(std::span<const ir::ArrayArgument> arrays) {
    for (const DeferredArray& queued : compiled_.layout.deferred_arrays) {
        arrays_.emplace_back(queued, *std::ranges::find(arrays, queued.data_index, &ir::ArrayArgument::first_scalar),
                             launch_.arguments);
    }
    const int workers = choose_worker_count(compiled_, launch_);
    return compiled_.layout.strategy.privatizes_atomics && !arrays_.empty()
               ? copies_.emplace(arrays_, workers, compiled_.estimate_ns(launch_.thread_count)).workers()
               : workers;
}

std::optional<ir::Diagnostic> ScheduledLaunch::run() {
    runtime::run_workers(chunks_.workers(), [this] { results_.catch_exceptions([this] { work({}); }); });
    // One that is still running may add another.
    for (std::unique_lock lock(mutex_); !compensation_threads_.empty(); compensation_threads_.pop_front()) {
        std::thread& compensation_thread = compensation_threads_.front();
        lock.unlock();
        compensation_thread.join();
        lock.lock();
    }
    if (copies_) copies_->merge(started_);
    compiled_.nanoseconds_per_thread.store(static_cast<float>(busy_ns_) / launch_.thread_count,
                                           std::memory_order_relaxed);
    if (targets_.empty() && !compiled_.layout.has_spin_loop && compiled_.is_short(launch_.thread_count))
        compiled_.untimed_launch_count.store(CompiledKernel::timing_period - 1, std::memory_order_relaxed);
    return results_.finish();
}

void ScheduledLaunch::work(Chunk remaining) {
    const int number = started_++;
    const auto displacements = copies_ ? copies_->start(number) : llvm::SmallVector<ptrdiff_t, 8>();
    const llvm::scope_exit finish_copies([&] {
        if (copies_) copies_->finish(number);
    });
    Worker worker(*this, remaining.count > 0 ? remaining : chunks_.acquire_chunk(number));
    if (worker.chunk.count == 0) return;
    worker.wait = wait;
    if (chunks_.workers() > 1) worker.row_locks = row_locks_.data();
    worker.flush = [](WorkerFrame* frame, int32_t array) {
        auto& own = static_cast<Worker&>(*frame);
        own.buffers[array].append(own.batches[array], own.chunk.number);
    };
    worker.displacements = displacements.data();
    const auto batches = targets_.empty() ? nullptr : std::make_unique_for_overwrite<UpdateBatch[]>(targets_.size());
    worker.batches = batches.get();
    worker.buffers.reserve(targets_.size());
    for (ReductionTarget& target : targets_) worker.buffers.emplace_back(target, worker);

    if (remaining.count > 0) worker.stall_detector.expect_stall(remaining.first);
    const runtime::Stopwatch stopwatch;
    run_chunks(worker, number);
    busy_ns_ += static_cast<int64_t>(stopwatch.get_nanoseconds()) + 1;
    results_.add_output(worker);
}

void ScheduledLaunch::run_chunks(Worker& worker, int number) {
    for (; worker.chunk.count > 0; worker.chunk = chunks_.acquire_chunk(number)) {
        worker.yield_requested = false;
        const int32_t step = independent_row_size_ > 0 ? independent_row_size_ : worker.chunk.count;
        for (int32_t done = 0; done < worker.chunk.count; done += step) {
            if (!worker.run_threads(worker.chunk.first + done, step)) return;
            if (compiled_.layout.is_deterministic) flush(worker);
        }
        chunks_.finish();
    }
    if (!compiled_.layout.is_deterministic) flush(worker);
}

void ScheduledLaunch::flush(Worker& worker) const {
    for (size_t n = 0; n < targets_.size(); ++n) {
        worker.buffers[n].append(worker.batches[n], worker.chunk.number);
        worker.buffers[n].flush(worker.chunk.number);
    }
}

// The awaited thread may come later in this worker's chunk. If so, only another worker can run it.
void ScheduledLaunch::wait(WorkerFrame* frame, int32_t thread, uint64_t state) {
    auto& worker = static_cast<Worker&>(*frame);
    ScheduledLaunch& launch = worker.launch;
    std::this_thread::yield();
    if (launch.compiled_.layout.is_deterministic ||
        !worker.stall_detector.has_stalled(worker.chunk.first + thread, state))
        return;
    const Chunk remaining{worker.chunk.first + thread + 1, worker.count - thread - 1};
    launch.results_.catch_exceptions([&] {
        const std::lock_guard lock(launch.mutex_);
        if (launch.compensation_threads_.size() >= max_compensation_threads) return;
        launch.compensation_threads_.emplace_back(
            [&launch, remaining] { launch.results_.catch_exceptions([&] { launch.work(remaining); }); });
        worker.yield_requested = true;
    });
}

}  // namespace

CompiledKernel::CompiledKernel(Compiled compiled, Debugging debugging)
    : code(compiled.code, debugging != Debugging::None, debugging == Debugging::Perf),
      code_hash(llvm::xxh3_64bits(compiled.code)),
      layout(std::move(compiled.layout)),
      zero_displacements(layout.deferred_arrays.size()) {}

std::optional<ir::Diagnostic> run_compiled_kernel(CompiledKernel& compiled, std::span<const ir::ArrayArgument> arrays,
                                                  const Launch& launch) {
    return ScheduledLaunch(compiled, arrays, launch).run();
}

std::optional<ir::Diagnostic> run_on_caller(const CompiledKernel& compiled, const Launch& launch, int64_t first,
                                            int64_t count, uint8_t* row_locks) {
    LaunchResults results(compiled, launch);
    LaunchResults::Worker worker(results);
    worker.displacements = compiled.zero_displacements.data();
    worker.row_locks = row_locks;
    // A chunk has whole blocks.
    const int64_t chunk_size =
        count <= max_chunk_size ? count : llvm::alignTo(max_chunk_size, std::max(compiled.layout.block_dim, 1));
    for (int64_t done = 0; done < count && !*worker.cancelled; done += chunk_size) {
        if (!worker.run_threads(first + done, static_cast<int32_t>(std::min(chunk_size, count - done)))) break;
    }
    results.add_output(worker);
    return results.finish();
}

}  // namespace weft::cpu
