#pragma once

#include <mutex>

// A child of `fork` has only the thread that forked. A lock that any other thread held would stay locked forever.
namespace weft::runtime {

/// Delays `fork` in other threads during its lifetime. Guards may nest. The guarded code must not call the host.
class ForkGuard {
public:
    ForkGuard() { lock(); }
    ~ForkGuard() { unlock(); }
    ForkGuard(const ForkGuard&) = delete;
    ForkGuard& operator=(const ForkGuard&) = delete;

    static void lock();
    static void unlock();
};

/// A mutex that is never held across a `fork`, so that a child finds the data that it guards consistent.
class Mutex {
public:
    void lock() {
        ForkGuard::lock();
        mutex_.lock();
    }
    void unlock() {
        mutex_.unlock();
        ForkGuard::unlock();
    }

private:
    std::mutex mutex_;
};

}  // namespace weft::runtime
