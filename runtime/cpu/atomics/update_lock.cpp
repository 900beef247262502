#include "runtime/cpu/atomics/update_lock.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "runtime/core/fork.h"

namespace weft::cpu {
namespace {

struct LockTable {
    runtime::Mutex mutex;
    /// The holders and the waiters, in order of arrival. Each waits only for earlier ones, so none starves.
    std::vector<const UpdateLock*> locks;
    std::atomic<uint32_t> release_count = 0;
};

LockTable& table = *new LockTable;
/// Null, or the only holder, which has bypassed the table, or `&table` while the table lists every holder.
std::atomic<const void*> lock_owner = nullptr;

[[gnu::constructor]] void register_fork_handler() {
    pthread_atfork(nullptr, nullptr, [] { table.locks.clear(), lock_owner = nullptr; });
}

}  // namespace

bool UpdateLock::overlaps(const UpdateLock& other) const {
    return std::ranges::any_of(ranges_, [&](ir::ByteRange a) {
        return std::ranges::any_of(other.ranges_, [&](ir::ByteRange b) { return a.begin < b.end && b.begin < a.end; });
    });
}

void UpdateLock::acquire(std::span<const ir::ByteRange> ranges) {
    if (is_in_host_call) return;
    ranges_ = ranges;
    if (const void* owner = nullptr; lock_owner.compare_exchange_strong(owner, this)) return;
    std::unique_lock lock(table.mutex);
    if (const void* owner = lock_owner.exchange(&table); owner && owner != &table)
        table.locks.push_back(static_cast<const UpdateLock*>(owner));
    table.locks.push_back(this);
    const auto is_this_or_conflict = [&](const UpdateLock* other) { return other == this || overlaps(*other); };
    while (*std::ranges::find_if(table.locks, is_this_or_conflict) != this) {
        const uint32_t release_count = table.release_count;
        lock.unlock();
        table.release_count.wait(release_count);
        lock.lock();
    }
}

void UpdateLock::release() {
    if (const void* owner = this; lock_owner.compare_exchange_strong(owner, nullptr)) return;
    const std::scoped_lock lock(table.mutex);
    std::erase(table.locks, this);
    if (const void* owner = &table; table.locks.empty()) {
        lock_owner.compare_exchange_strong(owner, nullptr);
        return;
    }
    ++table.release_count;
    table.release_count.notify_all();
}

}  // namespace weft::cpu
