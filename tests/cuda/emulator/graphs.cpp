// Stream capture, and graphs with conditional and child nodes.
#include <algorithm>

#include "driver.h"

using namespace emulator;

struct CUgraphExec_st {
    std::shared_ptr<const CUgraph_st> graph;
    TaskRef last;
};

namespace {

constexpr int first_version_with_ordered_roots = 13000;

void begin_capture(CUstream name, CUstreamCaptureMode mode, CUgraph graph, CUgraphNode dependency) {
    static cuuint64_t capture_count = 0;
    CUstream_st& stream = stream_named(name);
    require(&stream == name, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured");
    require(!stream.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is being captured already");
    stream.capture =
        std::make_shared<Capture>(++capture_count, &stream, mode, graph ? graph : new CUgraph_st, dependency);
}

CUgraphNode get_only_node(const CUgraphNode* nodes, size_t count) {
    require(count <= 1, CUDA_ERROR_NOT_SUPPORTED, "only one dependency is emulated");
    return count == 0 ? nullptr : nodes[0];
}

CUgraphNode add_node(CUgraph graph, CUgraphNode dependency, CUgraphNode_st node) {
    require(dependency == graph->get_last_node(), CUDA_ERROR_INVALID_VALUE,
            "a node does not depend on the graph's last node");
    return graph->nodes.emplace_back(std::make_shared<CUgraphNode_st>(std::move(node))).get();
}

}  // namespace

CUresult cuStreamBeginCapture(CUstream name, CUstreamCaptureMode mode) {
    return call([&] { begin_capture(name, mode, nullptr, nullptr); });
}

CUresult cuStreamBeginCaptureToGraph(CUstream name, CUgraph graph, const CUgraphNode* dependencies,
                                     const CUgraphEdgeData*, size_t count, CUstreamCaptureMode mode) {
    return call([&] { begin_capture(name, mode, graph, get_only_node(dependencies, count)); });
}

CUresult cuStreamEndCapture(CUstream name, CUgraph* graph) {
    return call([&] {
        const std::shared_ptr<Capture> capture = stream_named(name).capture;
        require(capture && capture->origin == name, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED,
                "no capture began on the stream");
        capture->origin = nullptr;
        for (CUstream stream : current_context()->streams) {
            if (stream->capture == capture) stream->capture = nullptr;
        }
        *graph = nullptr;
        // The host has no handle of a failed capture's graph. This list keeps leak checkers from reporting it.
        static auto& failed_graphs = *new std::vector<CUgraph>;
        const bool is_joined = capture->unjoined.empty() && capture->dependency == capture->graph->get_last_node();
        if (capture->is_invalid || !is_joined) failed_graphs.push_back(capture->graph);
        if (capture->is_invalid) throw DriverError{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED};
        if (!is_joined) throw DriverError{CUDA_ERROR_STREAM_CAPTURE_UNJOINED};
        *graph = capture->graph;
    });
}

// The form that CUDA 12 and 13 both export.
extern "C" CUresult cuStreamGetCaptureInfo_v2(CUstream name, CUstreamCaptureStatus* status, cuuint64_t* number,
                                              CUgraph* graph, const CUgraphNode** dependencies, size_t* count) {
    return call([&] {
        const CUstream_st& stream = stream_named(name);
        if (is_blocked_by_capture(stream)) throw DriverError{CUDA_ERROR_STREAM_CAPTURE_IMPLICIT};
        *status = !stream.capture              ? CU_STREAM_CAPTURE_STATUS_NONE
                  : stream.capture->is_invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                               : CU_STREAM_CAPTURE_STATUS_ACTIVE;
        if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
        if (number) *number = stream.capture->number;
        if (graph) *graph = stream.capture->graph;
        if (dependencies) *dependencies = &stream.capture->dependency;
        if (count) *count = stream.capture->dependency ? 1 : 0;
    });
}

CUresult cuStreamUpdateCaptureDependencies(CUstream name, CUgraphNode* dependencies, const CUgraphEdgeData*,
                                           size_t count, unsigned flags) {
    return call([&] {
        const CUstream_st& stream = stream_named(name);
        require(stream.capture && flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES, CUDA_ERROR_ILLEGAL_STATE,
                "expected a captured stream whose dependencies are replaced");
        stream.capture->dependency = get_only_node(dependencies, count);
    });
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext context, unsigned,
                                        unsigned flags) {
    return call([&] {
        require(context == current_context() && flags == 0, CUDA_ERROR_INVALID_VALUE,
                "expected a handle of the current context without a default value");
        *handle = reinterpret_cast<uintptr_t>(graph->conditions.emplace_back(std::make_shared<unsigned>(0xcd)).get());
    });
}

CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, const CUgraphEdgeData*,
                        size_t count, CUgraphNodeParams* parameters) {
    return call([&] {
        CUDA_CONDITIONAL_NODE_PARAMS& conditional = parameters->conditional;
        require(parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL && conditional.size == 1 &&
                    conditional.ctx == current_context(),
                CUDA_ERROR_NOT_SUPPORTED, "only conditional nodes with one body are emulated");
        const auto condition = std::ranges::find(graph->conditions, conditional.handle, [](const auto& value) {
            return reinterpret_cast<uintptr_t>(value.get());
        });
        require(condition != graph->conditions.end(), CUDA_ERROR_INVALID_VALUE, "the handle is of another graph");
        const auto body = std::make_shared<CUgraph_st>();
        const auto run = [body, value = *condition, repeats = conditional.type == CU_GRAPH_COND_TYPE_WHILE] {
            for (bool is_first = true; *value && (repeats || is_first); is_first = false) body->run();
        };
        *node = add_node(graph, get_only_node(dependencies, count), {run, false, body, body.get()});
        conditional.phGraph_out = &(*node)->body_handle;
    });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                                  CUgraph child) {
    return call([&] {
        require(child->conditions.empty(), CUDA_ERROR_NOT_SUPPORTED, "a child graph cannot have conditional nodes");
        *node = add_node(graph, get_only_node(dependencies, count), {[clone = *child] { clone.run(); }});
    });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
    return call([&] {
        current_context();
        *executable = new CUgraphExec_st{std::make_shared<const CUgraph_st>(*graph)};
    });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream name) {
    return call([&] {
        CUstream_st& stream = stream_named(name);
        require_not_captured(stream.capture);
        const auto& nodes = executable->graph->nodes;
        // An older driver may run a first node that is no kernel before the stream's earlier work.
        const bool starts_early =
            get_driver_version() < first_version_with_ordered_roots && !nodes.empty() && !nodes[0]->is_kernel;
        if (starts_early) nodes[0]->run();
        const auto work = [graph = executable->graph, starts_early] {
            for (size_t index = starts_early; index < graph->nodes.size(); ++index) graph->nodes[index]->run();
        };
        executable->last = append(stream, work, executable->last);
    });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
    return call([&] {
        require(!nodes, CUDA_ERROR_NOT_SUPPORTED, "only counting nodes is emulated");
        *count = graph->nodes.size();
    });
}

CUresult cuGraphDestroy(CUgraph graph) {
    return call([&] { delete graph; });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    return call([&] { delete executable; });
}
