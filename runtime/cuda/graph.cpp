#include "runtime/cuda/graph.h"

#include "runtime/core/errors.h"
#include "runtime/cuda/stream.h"

namespace weft::cuda {

CapturePosition::CapturePosition(StreamHandle stream) {
    CaptureStatus status{};
    const NodeHandle* nodes = nullptr;
    size_t node_count = 0;
    driver().capture_info(stream, &status, nullptr, &graph, &nodes, &node_count);
    if (status != CaptureStatus::Active) check(Result::CaptureInvalidated, "cuStreamGetCaptureInfo_v2");
    dependencies.assign(nodes, nodes + node_count);
}

Graph::Graph(Context& context, GraphHandle graph, std::unique_ptr<CaptureState> state, bool has_conditionals)
    : context_(context),
      state_(std::move(state)),
      graph_(graph, [](GraphHandle dropped) { driver().destroy_graph.attempt(dropped); }),
      has_conditionals_(has_conditionals),
      report_channels_(state_->get_child_channels()),
      last_launch_(std::make_shared<DriverEvent>(context, EventKind::Untimed)) {
    report_channels_.insert(report_channels_.begin(), state_->report_channel);
    GraphExecHandle instance = nullptr;
    driver().instantiate_graph(&instance, graph, 0);
    executable_ = {instance, [&context](GraphExecHandle dropped) {
                       context.defer_destruction([=] { driver().destroy_graph_exec(dropped); });
                   }};
}

void Graph::launch(runtime::Stream& stream) {
    auto& gpu_stream = static_cast<Stream&>(stream);
    const Context::Guard guard(context_);
    if (CaptureState* parent = gpu_stream.get_capture_state()) return add_as_child(gpu_stream.handle(), *parent);
    {
        const auto lock = state_->report_channel->lock();
        driver().launch_graph(executable_.get(), gpu_stream.handle());
        last_launch_->record(gpu_stream.handle());
    }
    for (const std::shared_ptr<ReportChannel>& channel : report_channels_)
        gpu_stream.add_pending_graph({channel, [event = last_launch_] { event->synchronize(); }});
}

void Graph::add_as_child(StreamHandle stream, CaptureState& parent) {
    if (has_conditionals_)
        runtime::throw_argument_error("CUDA cannot nest a graph that has conditionals in another graph");
    const CapturePosition position(stream);
    NodeHandle node = nullptr;
    driver().add_child_graph(&node, position.graph, position.dependencies.data(), position.dependencies.size(),
                             graph_.get());
    driver().update_capture_dependencies(stream, &node, nullptr, 1, DependencyUpdate::Replace);
    parent.retain(shared_from_this());
    for (const std::shared_ptr<ReportChannel>& channel : report_channels_) parent.add_child_channel(channel);
}

}  // namespace weft::cuda
