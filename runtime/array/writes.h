#pragma once

#include "runtime/core/capture.h"

// How transfers report to tapes and graph captures.
namespace weft::runtime {

/// Precedes the replacement of all elements of `array`, by those of `source` or by `fill`; both may be null.
void before_overwrite(const Array& array, const Array* source = nullptr, const Value* fill = nullptr);

/// Reports a replacement, as `before_overwrite` does, that is made during its lifetime.
class OverwriteScope {
public:
    explicit OverwriteScope(const Array& array, const Array* source = nullptr, const Value* fill = nullptr) {
        before_overwrite(array, source, fill);
    }
    ~OverwriteScope();
    OverwriteScope(const OverwriteScope&) = delete;
    OverwriteScope& operator=(const OverwriteScope&) = delete;
};

/// Counts a pointer of the host to the elements of the strided array `array`, so that tapes look for writes through it.
void add_host_pointer(const Array& array);
/// Returns such a pointer, which counts and keeps `array` alive until its last copy is destroyed.
std::shared_ptr<void> share_data(const Array& array);

/// Whether a copy of `source` that is made now needs gradients, to propagate them to `source`.
bool copy_needs_gradients(const Array& source);

/// Returns this thread's capture if it is that of the device of `array`, and `CaptureTarget::is_deferring`.
CaptureTarget* find_deferring_capture(const Array& array);

}  // namespace weft::runtime
