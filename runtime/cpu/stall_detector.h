#pragma once

#include <chrono>
#include <cstdint>

namespace weft::cpu {

/// Detects a kernel thread that has spun so long that it may be waiting for a thread that has not started.
class StallDetector {
public:
    /// Shortens the timeout for `thread`, the first of a worker that was started because another stalled.
    void expect_stall(int64_t thread) { expected_ = thread; }

    /// `state` changes while the thread's loop makes progress. Returns true at most once for each thread.
    bool has_stalled(int64_t thread, uint64_t state) {
        using namespace std::chrono_literals;
        const auto now = std::chrono::steady_clock::now();
        if (thread != thread_) running_since_ = now;
        if (thread != thread_ || state != state_) still_since_ = now;
        thread_ = thread;
        state_ = state;
        const bool stalls = now - still_since_ > (thread == expected_ ? 200us : 20ms) || now - running_since_ > 250ms;
        if (!stalls || reported_ == thread) return false;
        reported_ = thread;
        return true;
    }

private:
    int64_t thread_ = -1, reported_ = -1, expected_ = -1;
    uint64_t state_ = 0;
    std::chrono::steady_clock::time_point running_since_, still_since_;
};

}  // namespace weft::cpu
