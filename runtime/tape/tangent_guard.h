#pragma once

#include <exception>

#include "runtime/tape/host_writes.h"

namespace weft::runtime {

/// Rejects the tangents of arrays that the host has written through a pointer while tangents were being propagated,
/// since they no longer belong to the arrays' contents. All arrays here are strided.
class TangentGuard {
public:
    /// Looks for host writes to `array`, which has a tangent, from now on.
    void watch(const Array& array);
    /// Throws `ArgumentError` if the host has written elements of `array`.
    void require_valid(const Array& array);
    /// Precedes a write of Weft's own to `array`. If it `replaces` the tangents of all elements, they become valid.
    void before_write(const Array& array, bool replaces);
    /// Follows that write.
    void after_write() noexcept;
    /// Records the host's writes so far, and ignores later ones.
    void stop() noexcept;

private:
    void check(const Array& watched);
    /// A checksum waits for a GPU, which may then report a fault. `require_valid` throws it if a destructor cannot.
    void defer_error(llvm::function_ref<void()> work) noexcept;

    std::exception_ptr error_;
    HostWriteDetector detector_;
    ArraySet overwritten_;
    /// The arrays to watch again after a write.
    std::vector<Array> suspended_;
};

}  // namespace weft::runtime
