#include "runtime/core/errors.h"
#include "runtime/cuda/stream.h"

namespace weft::cuda {
namespace {

class Event final : public runtime::DeviceEvent {
public:
    explicit Event(Stream& stream) : DeviceEvent(stream.device), event_(stream.context, EventKind::Timed) {
        const Context::Guard guard(stream.context);
        stream.join_thread_capture();
        // Recording would invalidate the capture that blocks the stream. An unrecorded event counts as done.
        if (stream.handle() == legacy_stream && stream.context.is_legacy_stream_blocked()) return;
        event_.record(stream.handle());
        capture_id_ = stream.context.get_capture_id(stream.handle());
        if (capture_id_) captured_stream_ = stream.shared_from_this();
    }

    bool is_done() const override { return get_queued().is_done(); }
    void synchronize() const override { get_queued().synchronize(); }

    void hold_back(runtime::Device& gpu) const override { hold_back(Stream::current(gpu, "an event")); }

    void hold_back(Stream& stream) const {
        const bool can_fork = is_capture_active() && stream.handle() != legacy_stream;
        const Context::Guard guard(stream.context);
        stream.join_thread_capture();
        // A graph depends only on its own work, and nothing outside it depends on that work before a launch.
        const std::optional<uint64_t> waiting_id = stream.context.get_capture_id(stream.handle());
        if (waiting_id == capture_id_ || (!waiting_id && can_fork)) event_.hold_back(stream.context, stream.handle());
    }

    double milliseconds_since(const DeviceEvent& earlier) const override {
        earlier.synchronize();
        synchronize();
        const Context::Guard guard(event_.context);
        float milliseconds = 0;
        driver().elapsed_time(&milliseconds, static_cast<const Event&>(earlier).event_.handle(), event_.handle());
        return milliseconds;
    }

private:
    bool is_capture_active() const {
        if (!capture_id_) return false;
        const Context::Guard guard(event_.context);
        return event_.context.get_capture_id(captured_stream_->handle()) == capture_id_;
    }

    const DriverEvent& get_queued() const {
        if (capture_id_)
            runtime::throw_argument_error("an event inside a graph can only hold back other streams of its capture");
        return event_;
    }

    DriverEvent event_;
    /// Both are set if the event was recorded during a capture.
    std::optional<uint64_t> capture_id_;
    std::shared_ptr<Stream> captured_stream_;
};

}  // namespace

std::shared_ptr<const runtime::DeviceEvent> Stream::record_event() { return std::make_shared<const Event>(*this); }

void Stream::wait(runtime::Stream& other) { Event(static_cast<Stream&>(other)).hold_back(*this); }

}  // namespace weft::cuda
