#include "runtime/cuda/owner_queue.h"

#include <ranges>

#include "weft/error.h"

namespace weft::cuda {
namespace {

/// Past both limits the host waits, so that running ahead of the GPU cannot exhaust the other library's memory.
constexpr size_t max_held_bytes = size_t{1} << 30;
constexpr size_t max_large_entries = 16;

}  // namespace

void OwnerQueue::add(std::shared_ptr<void> owner, size_t bytes) noexcept {
    {
        const std::scoped_lock lock(mutex_);
        entries_.push_back({std::move(owner), bytes});
        held_bytes_ += bytes;
    }
    release_finished();
}

void OwnerQueue::record_end_of_work() {
    if (entries_.back().end_of_work) return;
    const auto event = std::make_shared<const DriverEvent>(context_, EventKind::Untimed);
    event->record(context_.join_streams());
    for (Entry& entry : std::views::reverse(entries_)) {
        if (entry.end_of_work) break;
        entry.end_of_work = event;
    }
}

void OwnerQueue::release_finished() noexcept {
    // Destroyed after the lock is released.
    std::vector<Entry> finished;
    const std::scoped_lock lock(mutex_);
    if (entries_.empty()) return;
    try {
        const Context::Guard guard(context_);
        if (context_.has_capture()) return;
        const bool is_idle = context_.is_idle();
        if (!is_idle) record_end_of_work();
        while (!entries_.empty()) {
            if (!is_idle && held_bytes_ > max_held_bytes && entries_.size() > max_large_entries)
                entries_.front().end_of_work->synchronize();
            if (!is_idle && !entries_.front().end_of_work->is_done()) break;
            held_bytes_ -= entries_.front().bytes;
            finished.push_back(std::move(entries_.front()));
            entries_.pop_front();
        }
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch)
        // The driver has shut down, or the context is lost, which the host's next call will report.
    }
}

}  // namespace weft::cuda
