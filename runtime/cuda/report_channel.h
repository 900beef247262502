#pragma once

#include <map>

#include "codegen/cuda/abi.h"
#include "runtime/cuda/loaded_program.h"

namespace weft::cuda {

using Output = std::function<void(std::string_view)>;

/// What kernels have printed and how they faulted, ready for the host.
struct KernelReports {
    std::vector<std::pair<Output, std::string>> printed;
    std::optional<ir::Diagnostic> fault;
    /// Keeps the fault's location valid.
    std::shared_ptr<const LoadedProgram> faulting_program;
};

/// The host's side of a `ReportBuffer`. Each stream has one, and each graph. Every member needs a `Context::Guard`.
class ReportChannel {
public:
    static std::shared_ptr<ReportChannel> create(Context& context);
    /// Waits for all work in `context`, and adds the contents of all its channels to `reports`.
    static void collect_all(Context& context, KernelReports& reports);

    /// The device address of the buffer.
    const void* get_buffer() const { return buffer_.get(); }

    /// Hold this lock while enqueuing a launch that writes to the buffer, so that `collect` cannot reset the buffer
    /// concurrently.
    std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }

    /// Points `range` at the buffer; needs the lock. A range that is `recorded` in a graph may run at any time.
    void register_launch(LaunchRange& range, const std::shared_ptr<const LoadedProgram>& program, const Output& output,
                         bool recorded);

    /// The number of ranges registered so far.
    uint64_t get_launch_count();
    /// Whether any of them may yet report.
    bool has_pending_launches();
    /// Adds the buffer's contents to `reports`, given that the first `finished` ranges have ended. Unless the buffer is
    /// empty, it first calls `wait`, which must wait for the other ranges.
    void collect(uint64_t finished, const std::function<void()>& wait, KernelReports& reports);

private:
    struct PendingLaunch {
        std::shared_ptr<const LoadedProgram> program;
        Output output;
        /// It may report until this many ranges have finished.
        uint64_t until = 0;
    };

    explicit ReportChannel(Context& context);

    void transfer(void* to, const void* from, size_t bytes) const;
    void read_prints(uint64_t words, KernelReports& reports) const;
    void read_fault(const ReportBuffer& buffer, KernelReports& reports) const;
    ReportBuffer make_empty_buffer() const;

    Context& context_;
    std::shared_ptr<std::byte> buffer_, has_reports_, prints_;

    std::mutex mutex_;
    uint64_t launch_count_ = 0;
    std::map<uint32_t, PendingLaunch> by_program_;
    /// Only the ranges that print.
    std::map<uint32_t, PendingLaunch> by_launch_id_;
};

}  // namespace weft::cuda
