#pragma once

#include <deque>

#include "runtime/cuda/context.h"

namespace weft::cuda {

/// Keeps the owners of other libraries' memory until the work that may use that memory is done. An owner's destructor
/// may take locks of the host, such as Python's, so callers must hold none of Weft's. Any thread may use it.
class OwnerQueue {
public:
    explicit OwnerQueue(Context& context) : context_(context) {}

    /// Releases `owner`, which holds `bytes` of memory, after the work that is now queued on the context's streams.
    void add(std::shared_ptr<void> owner, size_t bytes) noexcept;
    /// Releases the owners whose work is done. Waits for the oldest if the queue holds too much memory.
    void release_finished() noexcept;

private:
    struct Entry {
        std::shared_ptr<void> owner;
        size_t bytes;
        /// Null until no capture is under way.
        std::shared_ptr<const DriverEvent> end_of_work;
    };

    void record_end_of_work();

    Context& context_;
    std::mutex mutex_;
    std::deque<Entry> entries_;
    size_t held_bytes_ = 0;
};

}  // namespace weft::cuda
