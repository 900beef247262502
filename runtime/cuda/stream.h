#pragma once

#include "runtime/core/backend.h"
#include "runtime/cuda/capture_state.h"

namespace weft::cuda {

/// Work that reports to another channel than the stream's own, and a function that waits for it.
struct PendingGraphLaunch {
    std::shared_ptr<ReportChannel> report_channel;
    std::function<void()> wait;
};

class Stream final : public runtime::Stream, public std::enable_shared_from_this<Stream> {
public:
    Stream(runtime::Device& device, Context& context, std::shared_ptr<OpaqueStream> handle,
           std::shared_ptr<ReportChannel> report_channel);
    ~Stream() override;
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    /// A new stream of Weft's own.
    static std::shared_ptr<Stream> create(runtime::Device& device, Context& context, StreamKind kind);
    /// The current stream of a device that must be a GPU for `purpose`, such as "a graph".
    static Stream& current(runtime::Device& device, std::string_view purpose);

    Context& context;
    StreamHandle handle() const { return handle_.get(); }

    void copy(const runtime::Transfer& transfer) override;
    void fill(std::byte* to, std::span<const std::byte> pattern, size_t count) override;
    void wait(runtime::Stream& other) override;
    void synchronize() override;
    void* native() const override { return handle(); }
    void retain(const Array& array) override;
    bool copy_elements(const Array& to, const Array& from) override;
    std::shared_ptr<const runtime::DeviceEvent> record_event() override;
    std::unique_ptr<runtime::StreamCapture> begin_capture(bool is_external) override;

    /// Zeroed memory for this stream's work.
    std::shared_ptr<std::byte> allocate(size_t bytes);
    /// The capture that records the work queued next, or null. Calls `join_thread_capture`.
    CaptureState* get_capture_state();
    /// If this thread is capturing another stream of this GPU, makes this stream a branch of that capture, so that its
    /// work is recorded too. This and `get_capture_state` need a `Context::Guard`.
    void join_thread_capture();
    const std::shared_ptr<ReportChannel>& report_channel() const { return report_channel_; }
    /// Makes the next synchronization report `pending` too.
    void add_pending_graph(PendingGraphLaunch pending);
    /// Follows a wait: frees what it can, writes the text of `reports` and throws their fault.
    void finish_synchronization(const KernelReports& reports);

private:
    void copy_rows(const runtime::Transfer& transfer, const PointerAttributes& to, const PointerAttributes& from);

    std::shared_ptr<OpaqueStream> handle_;
    std::shared_ptr<ReportChannel> report_channel_;
    std::mutex mutex_;
    std::vector<PendingGraphLaunch> pending_graphs_;
};

}  // namespace weft::cuda
