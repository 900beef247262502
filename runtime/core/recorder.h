#pragma once

#include <atomic>
#include <utility>

#include "weft/array.h"

// How tapes observe launches and transfers, which lie below them. It costs one load until the first tape exists.
namespace weft::runtime {

struct TangentState;
struct TapeState;

class Recorder {
public:
    virtual ~Recorder() = default;

    /// Whether any tape is recording, or holds steps whose arrays must be preserved.
    virtual bool is_active() = 0;
    /// Runs `launch` and returns true if this thread is recording. Otherwise tells tapes what it will write.
    virtual bool run_launch(const LaunchState& launch) = 0;
    /// Precedes the replacement of all elements of `array`, by those of `source` or by `fill`; both may be null.
    virtual void before_overwrite(const Array& array, const Array* source, const Value* fill) = 0;
    /// Follows that replacement, also if it failed.
    virtual void after_overwrite() noexcept = 0;
    /// Precedes giving the host a pointer to the elements of the strided array `array`.
    virtual void before_host_access(const Array& array) = 0;
    /// Whether a copy of `source` that is made now needs gradients, to propagate them to `source`.
    virtual bool copy_needs_gradients(const Array& source) = 0;
};

/// Set by the first tape.
inline std::atomic<Recorder*> installed_recorder = nullptr;
/// The tape that this thread records on, or null.
inline thread_local TapeState* recording_tape = nullptr;
/// Whether this thread's graph capture is adding work that each replay will record on a tape.
inline thread_local bool is_capturing_recording = false;
/// The tangents that this thread propagates, or null.
inline thread_local TangentState* active_tangents = nullptr;

/// Returns null if no tape needs to observe this thread's work.
inline Recorder* get_active_recorder() {
    Recorder* const recorder = installed_recorder.load(std::memory_order_acquire);
    return recorder && recorder->is_active() ? recorder : nullptr;
}

/// During its lifetime, this thread records nothing and propagates no tangents.
class PauseRecordingScope {
public:
    PauseRecordingScope() = default;
    ~PauseRecordingScope() { recording_tape = tape_, active_tangents = tangents_; }
    PauseRecordingScope(const PauseRecordingScope&) = delete;
    PauseRecordingScope& operator=(const PauseRecordingScope&) = delete;

private:
    TapeState* tape_ = std::exchange(recording_tape, nullptr);
    TangentState* tangents_ = std::exchange(active_tangents, nullptr);
};

}  // namespace weft::runtime
