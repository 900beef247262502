#include "runtime/graph/capture.h"

#include <llvm/Support/SaveAndRestore.h>

#include "runtime/array/array.h"
#include "runtime/core/errors.h"
#include "runtime/core/profile.h"
#include "runtime/core/recorder.h"
#include "runtime/cpu/executable.h"
#include "runtime/graph/row_schedule.h"
#include "runtime/kernel/launch.h"
#include "weft/async.h"

namespace weft::runtime {

/// A launch with its arguments as they were captured, and with its code selected.
struct GraphBuilder::CpuLaunch {
    CpuLaunch(LaunchState captured, bool is_hidden)
        : launch(std::move(captured)), dispatch(create_dispatch(launch)), is_hidden_from_tapes(is_hidden) {}

    /// With the default stream, since the graph may outlive the current one.
    static Dispatch create_dispatch(const LaunchState& launch) {
        const Dispatch current = launch.dispatch();
        return {current.arguments, current.grid, current.options, current.stream.device.default_stream()};
    }

    void prepare() const {
        const std::string name = ProfileScope::is_profiling() ? launch.get_profile_name() : "";
        const ProfileScope profile(ProfileEvent::Kind::Compile, name, dispatch.stream);
        executable.prepare(dispatch);
    }

    void select_code() {
        code = executable.select_code(dispatch);
        dispatch.selected_code = code.get();
    }

    void run() const {
        if (!get_active_recorder()) return launch.run(executable, dispatch);
        const llvm::SaveAndRestore tape(recording_tape, is_hidden_from_tapes ? nullptr : recording_tape);
        launch.record_or_run(dispatch);
    }

    std::optional<RowTask> create_row_task() const {
        const auto* code_of_cpu = dynamic_cast<const cpu::Executable*>(&executable);
        return code_of_cpu ? code_of_cpu->create_row_task(dispatch) : std::nullopt;
    }

    const LaunchState launch;
    Executable& executable = *launch.variant.executable;
    Dispatch dispatch;
    bool is_hidden_from_tapes;
    std::shared_ptr<const void> code;
    /// Only for the first launch of each kernel, since a second would occupy a thread by waiting for the first.
    std::optional<BackgroundTask> compilation;
};

bool read_condition(const Array& condition) {
    const ir::Scalar scalar = condition.state().type.element().scalar();
    const size_t size = ir::size_of(scalar);
    uint64_t bits = 0;
    Stream& stream = condition.state().device->stream();
    stream.copy({reinterpret_cast<std::byte*>(&bits), condition.state().data(), size});
    stream.synchronize();
    const uint64_t sign_bit = ir::is_float(scalar) ? uint64_t{1} << (8 * size - 1) : 0;
    return (bits & ~sign_bit) != 0;
}

GraphBuilder::GraphBuilder(Device& on, bool is_external) : CaptureTarget(on), is_external_(is_external) {
    if (active_capture) throw_argument_error("this thread is already capturing a graph");
    begin_segment();
    active_capture = this;
}

GraphBuilder::~GraphBuilder() {
    if (active_capture == this) active_capture = nullptr;
}

void GraphBuilder::begin_segment() {
    if (is_forced_to_defer_) return;
    stream_capture_ = device.stream().begin_capture(is_external_);
    if (!stream_capture_) return;
    segment_ = std::make_shared<DeviceSegment>();
    stream_scope_.emplace(weft::Stream(stream_capture_->get_stream()));
}

void GraphBuilder::end_segment() {
    if (!stream_capture_) return;
    stream_scope_.reset();
    segment_->graph = std::exchange(stream_capture_, nullptr)->end();
    if (segment_->graph) commands_.emplace_back([segment = segment_, &gpu = device] { segment->launch(gpu); });
}

void GraphBuilder::add_launch(const LaunchState& launch) {
    if (device.is_host) {
        const auto captured = cpu_launches_.emplace_back(std::make_shared<CpuLaunch>(launch, is_hidden_from_tapes_));
        if (compiled_executables_.insert(&captured->executable).second)
            captured->compilation.emplace([&first = *captured] { first.prepare(); });
        commands_.emplace_back(
            RowCommand{[captured] { captured->run(); }, [captured] { return captured->create_row_task(); }});
        return;
    }
    if (is_deferring())
        return add_host_command([captured = Launch(std::make_shared<LaunchState>(launch))] { captured.run(); });
    launch.run(*launch.variant.executable, launch.dispatch());
    segment_->announcements.emplace_back([launch] { installed_recorder.load()->run_launch(launch); });
}

void GraphBuilder::add_write(const Array& array) {
    segment_->announcements.emplace_back(
        [array] { installed_recorder.load()->before_overwrite(array, nullptr, nullptr); });
}

void GraphBuilder::require_active() const {
    if (active_capture != this) throw_argument_error("the capture has ended or is paused, or another thread began it");
}

void GraphBuilder::require_interruptible(std::string_view operation) const {
    if (is_deferring() || (body_depth_ == 0 && !is_external_)) return;
    throw_argument_error("{} is not possible in {} on {}", operation,
                         is_external_ ? "an external capture" : "the body of a conditional", device.name);
}

void GraphBuilder::pause() {
    require_active();
    require_interruptible("pausing the capture");
    end_segment();
    active_capture = nullptr;
    is_paused_ = true;
}

void GraphBuilder::resume() {
    if (!is_paused_) throw_argument_error("the capture is not paused");
    if (active_capture) throw_argument_error("this thread is already capturing a graph");
    begin_segment();
    active_capture = this;
    is_paused_ = false;
}

void GraphBuilder::add_host_command(Command command) {
    require_interruptible("work on the host");
    end_segment();
    if (is_hidden_from_tapes_) command = std::bind_front(run_unrecorded, std::move(command));
    commands_.push_back(std::move(command));
    begin_segment();
}

void GraphBuilder::begin_deferring(std::string_view operation) {
    require_interruptible(operation);
    end_segment();
    is_forced_to_defer_ = true;
}

void GraphBuilder::end_deferring() noexcept {
    is_forced_to_defer_ = false;
    try {
        begin_segment();
    } catch (const Error&) {
        error_ = std::current_exception();
    }
}

void GraphBuilder::add_graph(const std::shared_ptr<const GraphState>& graph) {
    if (is_deferring() || !graph->only_segment || &graph->device != &device)
        return add_dynamic_command([graph] { graph->replay(); });
    graph->only_segment->graph->launch(device.stream());
    segment_->announcements.emplace_back([graph] { run_commands(graph->only_segment->announcements); });
}

void GraphBuilder::add_unrecorded(const Command& work) {
    const llvm::SaveAndRestore is_hidden(is_hidden_from_tapes_, true);
    work();
}

CommandList GraphBuilder::capture_body(const Command& body) {
    const llvm::SaveAndRestore outer_commands(commands_, CommandList());
    ++dynamic_command_count;
    if (body) body();
    ++dynamic_command_count;
    return schedule_rows(std::move(commands_));
}

void GraphBuilder::add_if(const Array& condition, const Command& on_true, const Command& on_false) {
    const llvm::SaveAndRestore depth(body_depth_, body_depth_ + 1);
    if (stream_capture_) return stream_capture_->add_if(condition, on_true, on_false);
    CommandList true_commands = capture_body(on_true), false_commands = capture_body(on_false);
    commands_.emplace_back([condition, on_true = std::move(true_commands), on_false = std::move(false_commands)] {
        run_commands(read_condition(condition) ? on_true : on_false);
    });
}

void GraphBuilder::add_while(const Array& condition, const Command& body) {
    const llvm::SaveAndRestore depth(body_depth_, body_depth_ + 1);
    if (stream_capture_) return stream_capture_->add_while(condition, body);
    CommandList body_commands = capture_body(body);
    commands_.emplace_back([condition, body = std::move(body_commands)] {
        while (read_condition(condition)) run_commands(body);
    });
}

std::shared_ptr<const GraphState> GraphBuilder::finish() {
    require_active();
    if (body_depth_ > 0) throw_argument_error("a capture cannot end inside the body of a conditional");
    if (is_forced_to_defer_) throw_argument_error("a capture cannot end before a recording that began during it");
    if (error_) std::rethrow_exception(error_);
    active_capture = nullptr;
    const bool has_only_segment = stream_capture_ && commands_.empty();
    end_segment();
    translate_compile_errors([&] {
        for (const auto& captured : cpu_launches_) {
            if (captured->compilation) captured->compilation->try_run();
        }
        for (const auto& captured : cpu_launches_) {
            captured->compilation ? captured->compilation->finish() : captured->prepare();
            captured->select_code();
        }
    });
    cpu_launches_.clear();
    return std::make_shared<const GraphState>(device, schedule_rows(std::move(commands_)), std::move(failure_handlers),
                                              has_only_segment && segment_->graph ? segment_ : nullptr);
}

}  // namespace weft::runtime
