#pragma once

#include <llvm/ADT/DenseSet.h>

#include "runtime/core/background_task.h"
#include "runtime/graph/graph.h"

namespace weft::runtime {

/// Builds a command list from one thread's work. On the CPU each operation is a command. A GPU's stream captures the
/// operations itself, and each run of them between host commands becomes one `DeviceSegment`.
class GraphBuilder final : public CaptureTarget {
public:
    /// Makes this the thread's active capture.
    GraphBuilder(Device& on, bool is_external);
    /// Discards the capture, unless it has finished.
    ~GraphBuilder() override;
    GraphBuilder(const GraphBuilder&) = delete;
    GraphBuilder& operator=(const GraphBuilder&) = delete;

    /// This thread's active capture, or null.
    static GraphBuilder* get_active() { return static_cast<GraphBuilder*>(active_capture); }

    bool is_deferring() const override { return device.is_host || is_forced_to_defer_; }
    void begin_deferring(std::string_view operation) override;
    void end_deferring() noexcept override;
    void add_launch(const LaunchState& launch) override;
    void add_host_command(Command command) override;
    void add_write(const Array& array) override;
    void add_graph(const std::shared_ptr<const GraphState>& graph);
    /// Calls `work`, whose operations no tape records when they are replayed.
    void add_unrecorded(const Command& work);
    void add_if(const Array& condition, const Command& on_true, const Command& on_false);
    void add_while(const Array& condition, const Command& body);

    void pause();
    void resume();
    /// Ends the capture, and compiles the launches that it holds on every core.
    std::shared_ptr<const GraphState> finish();

private:
    struct CpuLaunch;

    void require_active() const;
    /// A native capture of the host's, or of a conditional body, cannot be split into segments.
    void require_interruptible(std::string_view operation) const;
    void begin_segment();
    void end_segment();
    CommandList capture_body(const Command& body);

    bool is_external_;
    bool is_paused_ = false;
    CommandList commands_;
    std::vector<std::shared_ptr<CpuLaunch>> cpu_launches_;
    llvm::DenseSet<const Executable*> compiled_executables_;
    bool is_hidden_from_tapes_ = false;
    bool is_forced_to_defer_ = false;
    /// Why `end_deferring` could not resume the capture.
    std::exception_ptr error_;

    /// Null on the CPU.
    std::unique_ptr<StreamCapture> stream_capture_;
    std::optional<StreamScope> stream_scope_;
    std::shared_ptr<DeviceSegment> segment_;
    /// How many conditional bodies enclose the work that is being captured.
    int body_depth_ = 0;
};

/// Waits for the device of `condition`, and returns whether its first element is not zero.
bool read_condition(const Array& condition);

}  // namespace weft::runtime
