// Stream capture, with conditional nodes.
#include "runtime/core/errors.h"
#include "runtime/cuda/graph.h"
#include "runtime/cuda/graph_kernels.h"
#include "runtime/cuda/stream.h"

namespace weft::cuda {
namespace {

/// An earlier driver may run a graph's first node before the stream's preceding work, unless that node is a kernel.
constexpr int first_version_with_ordered_roots = 13000;

class ExternalGraph final : public runtime::DeviceGraph {
public:
    void launch(runtime::Stream&) override {
        runtime::throw_argument_error(
            "the graph of an external capture can be launched only by the library that began the capture");
    }
};

class Capture;
/// The capture that this thread has begun or joined, or null.
thread_local Capture* thread_capture = nullptr;

class Capture final : public runtime::StreamCapture {
public:
    Capture(std::shared_ptr<Stream> stream, bool is_external) : stream_(std::move(stream)), context_(stream_->context) {
        const Context::Guard guard(context_);
        state_ = stream_->get_capture_state();
        if (is_external) {
            if (!state_) runtime::throw_argument_error("an external capture needs a stream that is being captured");
            thread_capture = this;
            return;
        }
        if (state_)
            runtime::throw_argument_error("the stream is already being captured; join that capture as an external one");
        const bool needs_root_kernel = get_driver_version() < first_version_with_ordered_roots;
        if (needs_root_kernel) get_graph_kernels(context_);
        own_state_ = std::make_unique<CaptureState>(ReportChannel::create(context_), false);
        state_ = own_state_.get();
        driver().begin_capture(stream_->handle(), CaptureMode::Relaxed);
        register_state();
        if (needs_root_kernel) launch_graph_kernel(context_, stream_->handle(), "do_nothing");
        thread_capture = this;
    }

    ~Capture() override {
        if (thread_capture == this) thread_capture = nullptr;
        try {
            const Context::Guard guard(context_);
            if (own_state_ && capture_id_) driver().destroy_graph(stop());
        } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): an invalidated capture has no graph.
        }
        context_.reclaim();
    }

    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;

    std::shared_ptr<runtime::Stream> get_stream() override { return stream_; }

    std::shared_ptr<runtime::DeviceGraph> end() override {
        thread_capture = nullptr;
        const Context::Guard guard(context_);
        join_branches();
        if (!own_state_) return std::make_shared<ExternalGraph>();
        const GraphHandle graph = stop();
        return std::make_shared<Graph>(context_, graph, std::move(own_state_), has_conditionals_);
    }

    void add_if(const Array& condition, const std::function<void()>& on_true,
                const std::function<void()>& on_false) override {
        if (!on_true && !on_false) return;
        const uint64_t handle = create_handle();
        stream_->retain(condition);
        if (!on_true || !on_false) {
            launch("set_branch_condition", handle, condition.data(), static_cast<bool>(on_true));
            return add_conditional_node(handle, ConditionalKind::If, on_true ? on_true : on_false);
        }
        // One node with two bodies would need CUDA 12.8.
        const uint64_t else_handle = create_handle();
        launch("set_branch_conditions", handle, else_handle, condition.data());
        add_conditional_node(handle, ConditionalKind::If, on_true);
        add_conditional_node(else_handle, ConditionalKind::If, on_false);
    }

    void add_while(const Array& condition, const std::function<void()>& body) override {
        const uint64_t handle = create_handle();
        const auto set_condition = [&] {
            launch("set_loop_condition", handle, state_->report_channel->get_buffer(), condition.data());
            for (const std::shared_ptr<ReportChannel>& channel : state_->get_child_channels())
                launch("end_loop_after_fault", handle, channel->get_buffer());
        };
        stream_->retain(condition);
        set_condition();
        add_conditional_node(handle, ConditionalKind::While, [&] {
            body();
            set_condition();
        });
    }

    /// Makes `stream` a branch that starts at the present end of the capture, unless it is being captured.
    void add_branch(Stream& stream) {
        if (&stream.context != &context_ || stream.handle() == legacy_stream || stream.handle() == stream_->handle())
            return;
        const std::optional<uint64_t> capture_id = context_.get_capture_id(stream.handle());
        if (!capture_id) order(*stream_, stream);
        const auto is_same = [&](const std::shared_ptr<Stream>& branch) { return branch.get() == &stream; };
        if (llvm::none_of(branches_, is_same)) branches_.push_back(stream.shared_from_this());
    }

private:
    void order(const Stream& earlier, const Stream& later) const {
        const DriverEvent event(context_, EventKind::Untimed);
        event.record(earlier.handle());
        event.hold_back(context_, later.handle());
    }

    /// Makes the captured stream wait for its branches. A failure shows when the capture ends.
    void join_branches() noexcept try {
        const std::optional<uint64_t> capture_id = context_.get_capture_id(stream_->handle());
        for (const std::shared_ptr<Stream>& branch : std::exchange(branches_, {})) {
            if (capture_id && context_.get_capture_id(branch->handle()) == capture_id) order(*branch, *stream_);
        }
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch)
    }

    template <class... Arguments>
    void launch(const char* kernel, const Arguments&... arguments) {
        const Context::Guard guard(context_);
        join_branches();
        launch_graph_kernel(context_, stream_->handle(), kernel, arguments...);
    }

    void register_state() {
        capture_id_ = context_.get_capture_id(stream_->handle());
        if (capture_id_) state_->register_capture(*capture_id_);
    }

    /// Ends the driver's capture, and returns the graph that it was adding to.
    GraphHandle stop() {
        join_branches();
        if (capture_id_) state_->unregister_capture(*std::exchange(capture_id_, std::nullopt));
        GraphHandle graph = nullptr;
        const Result result = driver().end_capture.attempt(stream_->handle(), &graph);
        // After a failure in a body, the driver does not say who owns the enclosing graphs, so they are leaked.
        if (failure_ == Result::Success) failure_ = result;
        check(failure_, "cuStreamEndCapture");
        return graph;
    }

    /// Continues the capture in `graph`, after `dependency` unless that is null. The stream stays the same, so that
    /// the work of other libraries in a conditional body is captured too.
    void switch_graph(GraphHandle graph, NodeHandle dependency) {
        const Context::Guard guard(context_);
        stop();
        driver().begin_capture_to_graph(stream_->handle(), graph, dependency ? &dependency : nullptr, nullptr,
                                        dependency ? 1 : 0, CaptureMode::Relaxed);
        register_state();
    }

    uint64_t create_handle() {
        const Context::Guard guard(context_);
        uint64_t handle = 0;
        driver().create_condition(&handle, CapturePosition(stream_->handle()).graph, context_.handle(), 0, 0);
        return handle;
    }

    void add_conditional_node(uint64_t handle, ConditionalKind kind, const std::function<void()>& body) {
        GraphHandle outer = nullptr;
        NodeHandle node = nullptr;
        {
            const Context::Guard guard(context_);
            const CapturePosition position(stream_->handle());
            outer = position.graph;
            ConditionalNode parameters{.handle = handle, .kind = kind, .context = context_.handle()};
            driver().add_node(&node, outer, position.dependencies.data(), nullptr, position.dependencies.size(),
                              &parameters);
            driver().update_capture_dependencies(stream_->handle(), &node, nullptr, 1, DependencyUpdate::Replace);
            has_conditionals_ = true;
            switch_graph(parameters.bodies[0], nullptr);
        }
        try {
            body();
        } catch (...) {
            if (failure_ == Result::Success) switch_graph(outer, node);
            // A loop whose body is incomplete might never end.
            failure_ = Result::CaptureInvalidated;
            throw;
        }
        switch_graph(outer, node);
    }

    std::shared_ptr<Stream> stream_;
    Context& context_;
    std::vector<std::shared_ptr<Stream>> branches_;
    CaptureState* state_ = nullptr;
    /// Null if the capture is external or has ended.
    std::unique_ptr<CaptureState> own_state_;
    std::optional<uint64_t> capture_id_;
    Result failure_ = Result::Success;
    bool has_conditionals_ = false;
};

}  // namespace

void Stream::join_thread_capture() {
    if (thread_capture) thread_capture->add_branch(*this);
}

std::unique_ptr<runtime::StreamCapture> Stream::begin_capture(bool is_external) {
    // The legacy stream cannot be captured. Its substitute is non-blocking, so that other threads can go on using it.
    const bool needs_substitute = handle() == legacy_stream && !is_external;
    return std::make_unique<Capture>(
        needs_substitute ? create(device, context, StreamKind::NonBlocking) : shared_from_this(), is_external);
}

}  // namespace weft::cuda
