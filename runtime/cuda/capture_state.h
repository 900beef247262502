#pragma once

#include "runtime/cuda/report_channel.h"

namespace weft::cuda {

/// All that a graph's nodes refer to, collected while a stream is captured. Any thread may use it.
class CaptureState {
public:
    CaptureState(std::shared_ptr<ReportChannel> report_channel, bool is_external)
        : report_channel(std::move(report_channel)), is_external(is_external) {}

    /// The state that is registered for `capture_id`. For a capture that the host began, the first call creates one
    /// that reports to `report_channel`. It is never destroyed, since Weft cannot tell when the host drops its graph.
    static CaptureState& get(uint64_t capture_id, const std::shared_ptr<ReportChannel>& report_channel);
    /// Whether any capture that Weft began is under way.
    static bool has_own_captures();

    const std::shared_ptr<ReportChannel> report_channel;
    /// Whether the host began the capture, and so keeps its arrays alive itself.
    const bool is_external;

    /// Until `unregister_capture`, `get` returns this object for `capture_id`.
    void register_capture(uint64_t capture_id);
    void unregister_capture(uint64_t capture_id) const;

    void retain(std::shared_ptr<const void> resource);
    /// Notes that the graph contains another, whose kernels report to `channel`.
    void add_child_channel(const std::shared_ptr<ReportChannel>& channel);
    std::vector<std::shared_ptr<ReportChannel>> get_child_channels();

private:
    std::mutex mutex_;
    std::vector<std::shared_ptr<const void>> resources_;
    std::vector<std::shared_ptr<ReportChannel>> child_channels_;
};

}  // namespace weft::cuda
