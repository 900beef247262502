// Streams and events.
#include <algorithm>
#include <chrono>
#include <utility>

#include "driver.h"

using namespace emulator;
using Clock = std::chrono::steady_clock;

struct CUevent_st {
    CUcontext context;
    bool is_timed;
    TaskRef task;
    std::shared_ptr<Clock::time_point> time;
    /// If it was last recorded in a capture: which, and on what stream.
    std::shared_ptr<Capture> capture;
    CUstream captured_on = nullptr;
};

namespace {

thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void run(const TaskRef& goal) {
    for (std::vector<TaskRef> path{goal}; !path.empty();) {
        const TaskRef task = path.back();
        if (task && !task->after.empty()) {
            path.push_back(std::move(task->after.back()));
            task->after.pop_back();
            continue;
        }
        path.pop_back();
        if (!task || std::exchange(task->is_done, true) || !task->run) continue;
        std::exchange(task->run, nullptr)();
    }
}

}  // namespace

bool emulator::is_blocked_by_capture(const CUstream_st& stream) {
    return &stream == &stream.context->legacy && std::ranges::any_of(stream.context->streams, [](CUstream other) {
        return other->is_blocking && other->capture;
    });
}

// The legacy stream and blocking streams wait for each other.
const TaskRef& emulator::append(CUstream_st& stream, std::function<void()> work, TaskRef also) {
    if (is_blocked_by_capture(stream)) {
        for (CUstream other : stream.context->streams) {
            if (other->is_blocking && other->capture) other->capture->is_invalid = true;
        }
        throw DriverError{CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capture"};
    }
    std::vector<TaskRef> after{stream.last, std::move(also)};
    if (stream.is_blocking) after.push_back(stream.context->legacy.last);
    for (CUstream other : stream.context->streams) {
        if (&stream == &stream.context->legacy && other->is_blocking) after.push_back(other->last);
    }
    return stream.last = std::make_shared<Task>(Task{std::move(after), std::move(work)});
}

void emulator::require_not_captured(const std::shared_ptr<Capture>& capture) {
    if (!capture) return;
    capture->is_invalid = true;
    throw DriverError{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "captured work cannot be waited for"};
}

void emulator::require_safe_to_call() {
    for (CUcontext context : gpus()) {
        for (CUstream stream : context->streams) {
            if (!stream->capture || stream->capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED) continue;
            if (capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED) continue;
            stream->capture->is_invalid = true;
            throw DriverError{CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the call is unsafe while a capture is under way"};
        }
    }
}

CUstream_st& emulator::stream_named(CUstream stream) {
    CUctx_st& context = *current_context();
    if (!stream || stream == CU_STREAM_LEGACY) return context.legacy;
    require(std::ranges::count(context.streams, stream) == 1, CUDA_ERROR_INVALID_HANDLE,
            "the stream is destroyed, or of another context");
    return *stream;
}

void emulator::queue(CUstream name, std::function<void()> work, bool is_kernel) {
    CUstream_st& stream = stream_named(name);
    if (!stream.capture) {
        append(stream, std::move(work));
        return;
    }
    require(!stream.capture->is_invalid, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture has failed");
    CUgraph_st& graph = *stream.capture->graph;
    require(stream.capture->dependency == graph.get_last_node(), CUDA_ERROR_INVALID_VALUE,
            "captured work does not depend on the graph's last node");
    graph.nodes.push_back(std::make_shared<CUgraphNode_st>(std::move(work), is_kernel));
    stream.capture->dependency = graph.get_last_node();
    if (&stream != stream.capture->origin) stream.capture->unjoined.push_back(&stream);
}

void emulator::finish(CUstream name) {
    CUstream_st& stream = stream_named(name);
    require_not_captured(stream.capture);
    require_safe_to_call();
    run(append(stream, nullptr));
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
    return call([&] {
        *stream = new CUstream_st{current_context(), flags == CU_STREAM_DEFAULT};
        current_context()->streams.push_back(*stream);
    });
}

CUresult cuStreamDestroy(CUstream stream) {
    return call([&] {
        // Its work goes on, and the legacy stream still waits for that if it blocks.
        if (stream->is_blocking && !is_blocked_by_capture(stream->context->legacy))
            append(stream->context->legacy, nullptr);
        stream->context->orphaned_tasks.push_back(stream->last);
        std::erase(stream->context->streams, stream);
        delete stream;
    });
}

CUresult cuStreamSynchronize(CUstream stream) {
    return call([&] { finish(stream); });
}

CUresult cuStreamQuery(CUstream name) {
    return call([&] {
        const CUstream_st& stream = stream_named(name);
        require_not_captured(stream.capture);
        if (stream.last && !stream.last->is_done) throw DriverError{CUDA_ERROR_NOT_READY};
    });
}

CUresult cuCtxSynchronize() {
    return call([&] {
        CUctx_st& context = *current_context();
        for (CUstream stream : context.streams) require_not_captured(stream->capture);
        for (const TaskRef& task : std::exchange(context.orphaned_tasks, {})) run(task);
        for (CUstream stream : context.streams) run(stream->last);
        run(context.legacy.last);
    });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
    return call([&] { *context = stream->context; });
}

CUresult cuStreamWaitEvent(CUstream name, CUevent event, unsigned) {
    return call([&] {
        CUstream_st& stream = stream_named(name);
        if (!event->capture && !stream.capture) {
            append(stream, nullptr, event->task);
            return;
        }
        require(event->capture && (!stream.capture || stream.capture == event->capture) && name,
                CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "a wait cannot cross the edge of a capture");
        require(event->capture->origin, CUDA_ERROR_INVALID_VALUE, "the event's capture has ended");
        stream.capture = event->capture;
        if (&stream == stream.capture->origin) std::erase(stream.capture->unjoined, event->captured_on);
    });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
    return call([&] { *event = new CUevent_st{current_context(), !(flags & CU_EVENT_DISABLE_TIMING)}; });
}

CUresult cuEventDestroy(CUevent event) {
    return call([&] { delete event; });
}

CUresult cuEventRecord(CUevent event, CUstream name) {
    return call([&] {
        CUstream_st& stream = stream_named(name);
        require(event->context == stream.context, CUDA_ERROR_INVALID_HANDLE, "the event is of another context");
        event->capture = stream.capture;
        event->captured_on = &stream;
        if (stream.capture) return;
        event->time = std::make_shared<Clock::time_point>();
        event->task = append(stream, [time = event->time] { *time = Clock::now(); });
    });
}

CUresult cuEventQuery(CUevent event) {
    return call([&] {
        require_not_captured(event->capture);
        if (!event->task || event->task->is_done) return;
        // The work is done by the next time, so that a host that polls comes to an end.
        run(event->task);
        throw DriverError{CUDA_ERROR_NOT_READY};
    });
}

CUresult cuEventSynchronize(CUevent event) {
    return call([&] {
        require_not_captured(event->capture);
        require_safe_to_call();
        run(event->task);
    });
}

#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
    return call([&] {
        require(start->is_timed && end->is_timed && start->task && end->task, CUDA_ERROR_INVALID_HANDLE,
                "both events must be timed and recorded");
        require(start->task->is_done && end->task->is_done, CUDA_ERROR_NOT_READY, "both events must be done");
        *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
    return call([&] { std::swap(*mode, capture_mode); });
}
