#pragma once

#include <functional>

#include "weft/device.h"

// Keeping a GPU busy: events, copies that do not wait, and graphs.
namespace weft {

class Launch;

namespace runtime {
class DeviceEvent;
class GraphBuilder;
struct GraphState;
}  // namespace runtime

/// A point in a stream's work. On the CPU, which queues nothing, it is a moment in time.
class WEFT_API Event : public Handle<const runtime::DeviceEvent> {
public:
    using Handle::Handle;
    /// Marks the end of what is now queued on the device's current stream.
    explicit Event(const Device& device);

    bool is_done() const;
    /// Waits for the work before the event. Its faults and prints wait for its stream's synchronisation.
    void synchronize() const;
    /// Holds back later work on the device's current stream until the event is done.
    void hold_back(const Device& device) const;
    /// Waits for this event and `earlier`, which must belong to the same device.
    double milliseconds_since(const Event& earlier) const;
};

/// A zeroed array of the CPU, in page-locked memory that `gpu` can copy to and from by itself.
WEFT_API Array pinned_zeros(const Device& gpu, const Type& element, const Shape& shape);

/// Queues a copy on the GPU's current stream, and does not wait for it. One array is a GPU's and the other pinned
/// for it; both are contiguous. The host must leave the pinned one alone until the copy is done.
WEFT_API void copy_async(const Array& to, const Array& from);

/// Launches, fills and copies on one device, recorded once to be repeated at the cost of one call. It keeps its kernels
/// and arrays alive.
class WEFT_API Graph : public Handle<const runtime::GraphState> {
public:
    using Handle::Handle;
    /// Calls `work` and records, without running it, what that does on `device`; see `Capture`.
    Graph(const Device& device, const std::function<void()>& work);

    /// On a GPU this queues the work on the current stream, whose next synchronization reports faults and prints.
    /// During a capture, it adds the work to the new graph.
    void launch() const;
};

/// From its construction until `end`, this thread's work on one device is recorded and not run. Arguments and the
/// host's pageable memory are taken as they are at the time of each call. An array that is allocated meanwhile is
/// zeroed again by each replay. Reading an array of the device is an error. Dropping the capture before `end` discards
/// the work.
class WEFT_API Capture : public Handle<runtime::GraphBuilder> {
public:
    using Handle::Handle;
    /// With `is_external`, joins a capture that the host has started on the GPU's current stream.
    explicit Capture(const Device& device, bool is_external = false);

    /// Between these calls, the thread's work runs at once and is not recorded.
    void pause() const;
    void resume() const;
    Graph end() const;
};

/// Calls `on_true` if the first element of `condition` is not zero, and otherwise `on_false`.
/// Either may be empty. During a capture, both are called once to record them, and each replay tests `condition`,
/// which on a GPU must then be an array of int32.
WEFT_API void run_if(const Array& condition, const std::function<void()>& on_true,
                     const std::function<void()>& on_false = {});

/// Calls `body` while the first element of `condition` is not zero. During a capture, `body` is called once to record
/// it, and each replay runs the loop.
WEFT_API void run_while(const Array& condition, const std::function<void()>& body);

/// Calls `work`, whose operations no tape records. During a capture, that holds for each replay too.
WEFT_API void run_unrecorded(const std::function<void()>& work);

/// Calls `work`. During a capture, each replay calls it instead, after queuing the work that was recorded before it.
WEFT_API void run_on_host(std::function<void()> work);

}  // namespace weft
