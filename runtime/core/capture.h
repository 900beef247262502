#pragma once

#include <llvm/ADT/DenseMap.h>

#include <functional>
#include <utility>
#include <vector>

#include "runtime/core/backend.h"

// How a graph capture intercepts launches and transfers, which lie below it.
namespace weft::runtime {

/// One step of a graph.
using Command = std::function<void()>;

class CapturedRecording;
struct TapeState;

class CaptureTarget {
public:
    explicit CaptureTarget(Device& device) : device(device) {}
    virtual ~CaptureTarget() = default;

    Device& device;
    /// The tapes on which the graph records.
    llvm::DenseMap<const TapeState*, std::shared_ptr<CapturedRecording>> recordings;
    /// Called when a replay throws.
    std::vector<Command> failure_handlers;
    /// The number of commands so far that may do different work in each replay.
    size_t dynamic_command_count = 0;

    /// Whether each operation must be added as a command. If not, a GPU's stream captures operations by itself.
    virtual bool is_deferring() const = 0;
    virtual void add_launch(const LaunchState& launch) = 0;
    /// Each replay calls `command` on the host, in order with the other steps.
    virtual void add_host_command(Command command) = 0;
    void add_dynamic_command(Command command) {
        ++dynamic_command_count;
        add_host_command(std::move(command));
    }
    /// Records that work which the GPU's stream is capturing writes `array`. Each replay tells tapes so.
    virtual void add_write(const Array& array) = 0;
    /// The operations between these two calls are deferred on every device. `operation` is the subject of the error if
    /// the capture cannot be interrupted.
    virtual void begin_deferring(std::string_view operation) = 0;
    virtual void end_deferring() noexcept = 0;
};

/// This thread's capture, or null.
inline thread_local CaptureTarget* active_capture = nullptr;

/// Returns this thread's capture if it intercepts the work of `device`.
inline CaptureTarget* find_capture(const Device& device) {
    return active_capture && &active_capture->device == &device ? active_capture : nullptr;
}

/// Calls `work` or, during a capture, makes each replay call it. It must write the same memory each time.
inline void run_or_capture(Command work) {
    active_capture ? active_capture->add_host_command(std::move(work)) : work();
}

/// During its lifetime, this thread's CPU work runs at once. Use it for allocations that replays must not zero.
class PauseCaptureScope {
public:
    PauseCaptureScope() : paused_(std::exchange(active_capture, nullptr)) {}
    ~PauseCaptureScope() { active_capture = paused_; }
    PauseCaptureScope(const PauseCaptureScope&) = delete;
    PauseCaptureScope& operator=(const PauseCaptureScope&) = delete;

private:
    CaptureTarget* paused_;
};

}  // namespace weft::runtime
