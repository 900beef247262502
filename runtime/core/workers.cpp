// Each worker has a slot, to which a caller offers a job with one compare-and-swap. An idle worker polls its slot for
// a while before it sleeps, so consecutive launches need no system call.
#include "runtime/core/workers.h"

#include <immintrin.h>
#include <linux/futex.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/MathExtras.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <span>
#include <thread>

#include "runtime/core/fork.h"
#include "runtime/core/threads.h"

namespace weft::runtime {
namespace {

constexpr int max_workers = 1024;
/// The minimum work that justifies waking a worker.
constexpr double min_worker_ns = 6000;
/// A waiting thread spins, then yields its core between polls, and then sleeps.
constexpr std::chrono::microseconds spin_timeout{40}, poll_timeout{300};

/// One worker's mailbox. A caller moves it from `Idle` through `Reserved` to `Offered`. Then either the caller revokes
/// the offer, or the worker moves it through `Running` to `Done`. The caller makes it `Idle` again.
struct alignas(64) Slot {
    enum State : uint32_t { Idle, Reserved, Offered, Running, Done };

    bool try_transition(State from, State to) { return state.compare_exchange_strong(from, to); }

    void publish(State next) {
        state = next;
        if (sleeper_count > 0) syscall(SYS_futex, &state, FUTEX_WAKE_PRIVATE, INT32_MAX);
    }

    void wait_for(State expected) {
        const auto start = std::chrono::steady_clock::now();
        for (State current; (current = state) != expected;) {
            const auto elapsed = std::chrono::steady_clock::now() - start;
            if (elapsed < poll_timeout) {
                elapsed < spin_timeout ? _mm_pause() : std::this_thread::yield();
                continue;
            }
            ++sleeper_count;
            syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, current, nullptr);
            --sleeper_count;
            // An offer that was revoked before this thread woke suggests that more will follow.
            if (expected == Offered) return;
        }
    }

    std::atomic<State> state = Idle;
    std::atomic<int> sleeper_count = 0;
    const llvm::function_ref<void()>* work = nullptr;
    /// The caller's rounding and denormal modes, so that results do not depend on which thread computes them.
    unsigned float_control = 0;
};

struct Pool {
    /// Returns the slots of up to `count` workers, and starts the workers that do not exist yet.
    std::span<Slot> get_slots(int count) {
        count = std::min(count, max_workers);
        if (size < count) {
            const std::scoped_lock lock(mutex);
            while (size < count && start_thread("weft-worker", [&slot = slots[size]] { serve(slot); })) ++size;
        }
        return std::span(slots).first(size);
    }

    [[noreturn]] static void serve(Slot& slot) {
        while (true) {
            slot.wait_for(Slot::Offered);
            if (!slot.try_transition(Slot::Offered, Slot::Running)) continue;
            _mm_setcsr(slot.float_control);
            (*slot.work)();
            slot.publish(Slot::Done);
        }
    }

    Mutex mutex;  ///< Held to start workers.
    std::atomic<int> size = 0;
    std::atomic<int> core_count = 0;
    std::array<Slot, max_workers> slots;
};

constinit Pool pool;

[[gnu::constructor]] void reset_pool_on_fork() {
    pthread_atfork(nullptr, nullptr, [] {
        for (Slot& slot : std::span(pool.slots).first(pool.size.exchange(0))) std::construct_at(&slot);
        pool.core_count = 0;
    });
}

}  // namespace

int get_available_worker_count(int threads) {
    if (threads > 0) return std::min(threads, max_workers);
    if (pool.core_count == 0) pool.core_count = get_core_count();
    return pool.core_count;
}

int get_useful_worker_count(double nanoseconds, int threads) {
    const double count = nanoseconds / min_worker_ns;
    return count < 2 ? 1 : static_cast<int>(std::min<double>(count, get_available_worker_count(threads)));
}

void run_workers(int count, llvm::function_ref<void()> work) {
    if (count == 1) return work();
    llvm::SmallVector<Slot*, 32> offered;
    for (Slot& slot : pool.get_slots(count - 1)) {
        if (std::ssize(offered) >= count - 1) break;
        if (!slot.try_transition(Slot::Idle, Slot::Reserved)) continue;
        slot.work = &work;
        slot.float_control = _mm_getcsr();
        slot.publish(Slot::Offered);
        offered.push_back(&slot);
    }
    for (int remaining = count - offered.size(); remaining > 0; --remaining) work();
    for (Slot*& slot : offered) {
        if (!slot->try_transition(Slot::Offered, Slot::Idle)) continue;
        slot = nullptr;
        work();
    }
    for (Slot* slot : offered) {
        if (!slot) continue;
        slot->wait_for(Slot::Done);
        slot->state = Slot::Idle;
    }
}

void run_ranges(size_t count, size_t max_range_count, llvm::function_ref<void(size_t first, size_t count)> work) {
    const size_t worker_count = std::min<size_t>(max_range_count, get_available_worker_count(0));
    const size_t range_size = llvm::divideCeil(count, worker_count);
    std::atomic<size_t> next = 0;
    run_workers(worker_count, [&] {
        for (size_t first; (first = next.fetch_add(range_size)) < count;)
            work(first, std::min(range_size, count - first));
    });
}

}  // namespace weft::runtime
