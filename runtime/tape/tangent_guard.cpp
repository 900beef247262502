#include "runtime/tape/tangent_guard.h"

#include "runtime/core/errors.h"
#include "runtime/core/recorder.h"
#include "runtime/tape/array_buffers.h"

namespace weft::runtime {

void TangentGuard::check(const Array& watched) {
    const PauseRecordingScope paused;
    if (detector_.has_changed(watched)) overwritten_.add(watched);
}

void TangentGuard::watch(const Array& array) {
    const PauseRecordingScope paused;
    detector_.watch(array);
}

void TangentGuard::defer_error(llvm::function_ref<void()> work) noexcept {
    try {
        work();
    } catch (...) {
        error_ = std::current_exception();
    }
}

void TangentGuard::require_valid(const Array& array) {
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    for (const Array& watched : detector_.find_watched(array)) check(watched);
    if (!overwritten_.overlaps_any(array)) return;
    throw_argument_error(
        "{} has no valid tangent, because the host wrote to it through a pointer or a NumPy or DLPack view during "
        "forward-mode differentiation; compute it in a kernel, or write it with assign() to make it a constant",
        describe_array(array));
}

void TangentGuard::before_write(const Array& array, bool replaces) {
    for (const Array& watched : detector_.find_watched(array)) {
        if (!replaces || !has_same_elements(watched, array)) check(watched);
        detector_.unwatch(watched);
        suspended_.push_back(watched);
    }
    suspended_.push_back(array);
    if (replaces) overwritten_.remove(array);
}

void TangentGuard::after_write() noexcept {
    defer_error([&] {
        for (const Array& array : std::exchange(suspended_, {})) watch(array);
    });
}

void TangentGuard::stop() noexcept {
    defer_error([&] {
        for (const Array& watched : detector_.get_watched()) check(watched);
    });
    detector_ = {};
    suspended_.clear();
}

}  // namespace weft::runtime
