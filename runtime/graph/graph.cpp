#include "runtime/graph/graph.h"

#include <llvm/Support/SaveAndRestore.h>

#include "runtime/array/array.h"
#include "runtime/core/errors.h"
#include "runtime/core/profile.h"
#include "runtime/core/recorder.h"
#include "runtime/graph/capture.h"
#include "weft/async.h"

namespace weft {

using runtime::GraphBuilder;
using runtime::throw_argument_error;

namespace {

Graph capture_work(const Device& device, const std::function<void()>& work) {
    if (runtime::recording_tape) throw_argument_error("a graph cannot be captured while a tape is recording");
    const Capture capture(device);
    work();
    return capture.end();
}

/// Validates `condition`, and returns this thread's capture, or null.
GraphBuilder* find_capture_for_condition(const Array& condition) {
    const Type element = condition.element();
    if (element.kind() != Type::Kind::Scalar || condition.size() == 0) {
        throw_argument_error("invalid condition {} of shape {}; expected an array of scalars with at least one element",
                             condition.type().name(), to_string(condition.shape()));
    }
    const runtime::Device& device = *runtime::require_strided_array(condition, "take a condition from").device;
    GraphBuilder* const builder = GraphBuilder::get_active();
    if (builder && &builder->device != &device)
        throw_argument_error("the condition is on {}, but the graph is for {}", device.name, builder->device.name);
    if (builder && !device.is_host && element != Scalar::Int32)
        throw_argument_error("invalid condition {}; a GPU graph expects int32", condition.type().name());
    return builder;
}

}  // namespace

void runtime::DeviceSegment::launch(Device& device) const {
    if (recording_tape) throw_argument_error("a graph cannot be launched while a tape is recording");
    if (get_active_recorder()) run_commands(announcements);
    const ProfileScope profile(ProfileEvent::Kind::Graph, "(graph)", device.stream());
    graph->launch(device.stream());
}

void runtime::GraphState::replay() const {
    try {
        run_commands(commands);
    } catch (...) {
        run_commands(failure_handlers);
        throw;
    }
}

Capture::Capture(const Device& device, bool is_external)
    : Handle(std::make_shared<GraphBuilder>(device.state(), is_external)) {}

void Capture::pause() const { state().pause(); }
void Capture::resume() const { state().resume(); }
Graph Capture::end() const { return Graph(state().finish()); }

Graph::Graph(const Device& device, const std::function<void()>& work) : Graph(capture_work(device, work)) {}

void Graph::launch() const {
    if (GraphBuilder* builder = GraphBuilder::get_active()) return builder->add_graph(state().shared_from_this());
    state().replay();
}

void run_if(const Array& condition, const std::function<void()>& on_true, const std::function<void()>& on_false) {
    if (GraphBuilder* builder = find_capture_for_condition(condition))
        return builder->add_if(condition, on_true, on_false);
    if (const std::function<void()>& branch = runtime::read_condition(condition) ? on_true : on_false) branch();
}

void run_while(const Array& condition, const std::function<void()>& body) {
    if (!body) throw_argument_error("a loop needs a body");
    if (GraphBuilder* builder = find_capture_for_condition(condition)) return builder->add_while(condition, body);
    while (runtime::read_condition(condition)) body();
}

void run_unrecorded(const std::function<void()>& work) {
    const llvm::SaveAndRestore<runtime::TapeState*> no_tape(runtime::recording_tape, nullptr);
    const llvm::SaveAndRestore no_captured_tape(runtime::is_capturing_recording, false);
    GraphBuilder* const builder = GraphBuilder::get_active();
    builder ? builder->add_unrecorded(work) : work();
}

void run_on_host(std::function<void()> work) {
    runtime::active_capture ? runtime::active_capture->add_dynamic_command(std::move(work)) : work();
}

}  // namespace weft
