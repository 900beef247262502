#include "runtime/cpu/autotuner.h"

#include <cstring>

#include "runtime/core/code_cache.h"
#include "runtime/core/stopwatch.h"

namespace weft::cpu {
namespace {

/// A candidate must take at most this fraction of the best variant's time to replace it.
constexpr double switch_ratio = 0.92;
/// A compilation takes a core from the launches, and most candidates lose. So one starts only after the kernel has run
/// for this many times as long as it has taken to compile.
constexpr double min_running_ratio = 2;
/// A slower candidate is retried after this many times its own launch time, doubled after each further trial.
constexpr double retry_backoff_factor = 50;

}  // namespace

Autotuner::Autotuner(CompileFirst compile_first, CompileCandidate compile_candidate, bool is_eager)
    : compile_candidate_(std::move(compile_candidate)) {
    const runtime::Stopwatch stopwatch;
    best_ = &candidates_.emplace_back(compile_first([&](const KernelLayout& layout) {
        size_guards_ = layout.size_guards;
        // Where atomics start privatized, that seldom loses.
        if (is_eager && !layout.strategy.privatizes_atomics && !layout.candidates.empty())
            start_compiling(layout.candidates.front());
    }));
    compiling_ns_ = stopwatch.get_nanoseconds();
    // The eager candidate started later, and would get little processor time once the launches begin.
    if (pending_) pending_->task->wait_for(std::chrono::nanoseconds(static_cast<int64_t>(compiling_ns_ / 2)));
    best_variant_ = best_->compiled.get();
    if (best_->compiled->layout.candidates.empty()) return;
    if (const std::optional<std::string> bytes = runtime::load_cache_entry(get_cache_key())) {
        std::memcpy(&remembered_.emplace(), bytes->data(), sizeof(Strategy));
    }
}

std::string Autotuner::get_cache_key() const {
    return "best strategy for " + std::to_string(candidates_.front().compiled->code_hash);
}

// The cache is keyed by the build of Weft, so the bytes of a strategy are a sufficient format.
void Autotuner::remember_best() {
    const Strategy& strategy = best_->compiled->layout.strategy;
    runtime::store_cache_entry(get_cache_key(), {reinterpret_cast<const char*>(&strategy), sizeof strategy});
}

void Autotuner::start_compiling(const Strategy& strategy) {
    pending_ = std::make_unique<PendingCandidate>();
    pending_->task.emplace([this, &pending = *pending_, strategy] {
        const runtime::Stopwatch stopwatch;
        pending.compiled = compile_candidate_(strategy, size_guards_);
        pending.compiled->layout.strategy = strategy;
        pending.compile_ns = stopwatch.get_nanoseconds();
    });
}

Autotuner::Candidate& Autotuner::adopt_pending() {
    const std::unique_ptr<PendingCandidate> pending = std::move(pending_);
    pending->task->finish();
    pending->compiled->nanoseconds_per_thread = best_->compiled->nanoseconds_per_thread.load();
    // A compilation that was preempted would otherwise postpone the next candidate for too long.
    compiling_ns_ += std::min(pending->compile_ns, compiling_ns_);
    return candidates_.emplace_back(std::move(pending->compiled));
}

double Autotuner::get_switch_threshold() const { return switch_ratio * std::min(best_->recent[0], best_->recent[1]); }

Autotuner::Candidate& Autotuner::choose(int64_t thread_count) {
    // The first launch pays for cold caches, and launches of other sizes are not comparable with this one.
    if (std::isinf(best_->recent[1]) || thread_count > 2 * thread_count_ || thread_count_ > 2 * thread_count)
        return *best_;
    if (pending_ && pending_->task->is_done()) return adopt_pending();
    const auto get_strategy = [](const Candidate& each) { return each.compiled->layout.strategy; };
    if (remembered_ && !pending_) {
        if (!std::ranges::contains(candidates_, *remembered_, get_strategy)) start_compiling(*remembered_);
        remembered_.reset();
    }
    for (const Strategy& strategy : best_->compiled->layout.candidates) {
        const auto found = std::ranges::find(candidates_, strategy, get_strategy);
        if (found == candidates_.end()) {
            if (!pending_ && running_ns_ >= min_running_ratio * compiling_ns_) start_compiling(strategy);
        } else if (running_ns_ >= found->next_trial_ns || found->recent[0] < get_switch_threshold()) {
            return *found;
        }
    }
    return *best_;
}

void Autotuner::record(Candidate& candidate, int64_t thread_count, double nanoseconds) {
    running_ns_ += nanoseconds * (candidate.compiled->is_short(thread_count) ? CompiledKernel::timing_period : 1);
    const double per_thread = nanoseconds / thread_count;
    if (&candidate == best_) {
        candidate.recent = {per_thread, candidate.recent[0]};
        thread_count_ = thread_count;
        return;
    }
    candidate.recent = {per_thread, per_thread};
    Candidate& slower = per_thread < get_switch_threshold() ? *std::exchange(best_, &candidate) : candidate;
    slower.next_trial_ns =
        running_ns_ + std::ldexp(retry_backoff_factor * slower.recent[0] * thread_count, slower.trial_count++);
    best_variant_ = best_->compiled.get();
    if (&slower != &candidate && slower.trial_count == 1) remember_best();
}

std::optional<ir::Diagnostic> Autotuner::run_timed(std::span<const ir::ArrayArgument> arrays, const Launch& launch) {
    const int64_t thread_count = launch.thread_count;
    std::unique_lock lock(mutex_);
    Candidate& candidate = choose(thread_count);
    lock.unlock();
    const runtime::Stopwatch stopwatch;
    std::optional<ir::Diagnostic> fault = run_compiled_kernel(*candidate.compiled, arrays, launch);
    const double nanoseconds = stopwatch.get_nanoseconds();
    lock.lock();
    if (!fault && !(launch.cancel && *launch.cancel)) record(candidate, thread_count, nanoseconds);
    return fault;
}

}  // namespace weft::cpu
