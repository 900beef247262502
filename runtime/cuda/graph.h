#pragma once

#include "runtime/core/backend.h"
#include "runtime/cuda/capture_state.h"

namespace weft::cuda {

/// The graph that a stream is being captured into, and the nodes that its next work will depend on.
struct CapturePosition {
    /// Throws `DeviceError` if the capture has been invalidated. Needs a `Context::Guard`.
    explicit CapturePosition(StreamHandle stream);

    GraphHandle graph = nullptr;
    std::vector<NodeHandle> dependencies;
};

/// An instantiated CUDA graph, with all that its nodes refer to.
class Graph final : public runtime::DeviceGraph, public std::enable_shared_from_this<Graph> {
public:
    /// Takes ownership of `graph`. Needs a `Context::Guard`.
    Graph(Context& context, GraphHandle graph, std::unique_ptr<CaptureState> state, bool has_conditionals);

    void launch(runtime::Stream& stream) override;

private:
    void add_as_child(StreamHandle stream, CaptureState& parent);

    Context& context_;
    std::unique_ptr<CaptureState> state_;
    std::shared_ptr<OpaqueGraph> graph_;
    bool has_conditionals_;
    /// The graph's own channel, and those of its child graphs.
    std::vector<std::shared_ptr<ReportChannel>> report_channels_;
    /// Launches of one graph run in order, so the end of the last is the end of all.
    std::shared_ptr<DriverEvent> last_launch_;
    std::shared_ptr<OpaqueGraphExec> executable_;
};

}  // namespace weft::cuda
