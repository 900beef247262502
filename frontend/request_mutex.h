#pragma once

#include <unistd.h>

#include <atomic>

namespace weft::frontend {

/// A mutex for requests that may call back into the host. `fork` cannot wait for such a request, which may need a lock
/// that the forking thread holds, such as Python's GIL. So a child process takes over a lock that its parent held.
class RequestMutex {
public:
    void lock() {
        const pid_t process = getpid();
        while (owner_.exchange(process, std::memory_order_acquire) == process) owner_.wait(process);
    }
    void unlock() {
        owner_.store(0, std::memory_order_release);
        owner_.notify_one();
    }

private:
    std::atomic<pid_t> owner_ = 0;
};

}  // namespace weft::frontend
