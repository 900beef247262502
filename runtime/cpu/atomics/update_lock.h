#pragma once

#include <span>

#include "ir/launch/specialization.h"

namespace weft::cpu {

/// A range lock between launches from different host threads. Most atomics become plain instructions, which are atomic
/// only with respect to the threads of their own launch. So launches that update overlapping memory run one at a time.
class UpdateLock {
public:
    /// Waits until no other launch holds a range that overlaps `ranges`, which must outlive the lock.
    explicit UpdateLock(std::span<const ir::ByteRange> ranges) {
        if (!ranges.empty()) acquire(ranges);
    }
    ~UpdateLock() {
        if (!ranges_.empty()) release();
    }
    UpdateLock(const UpdateLock&) = delete;
    UpdateLock& operator=(const UpdateLock&) = delete;

    /// Set while a kernel calls a host function. A launch from there is part of the one that holds the lock.
    static inline thread_local bool is_in_host_call = false;

private:
    void acquire(std::span<const ir::ByteRange> ranges);
    void release();
    bool overlaps(const UpdateLock& other) const;

    std::span<const ir::ByteRange> ranges_;
};

}  // namespace weft::cpu
