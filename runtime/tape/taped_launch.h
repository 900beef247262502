#pragma once

#include "runtime/kernel/launch.h"
#include "runtime/tape/array_buffers.h"
#include "runtime/tape/derivative.h"
#include "runtime/tape/step.h"

namespace weft::runtime {

/// Bytes on a device, which only ever grow.
struct Buffer {
    std::shared_ptr<std::byte> memory;
    size_t size = 0;

    /// Growing discards the contents and zeroes the memory.
    std::byte* reserve(Device& device, size_t bytes);
};

/// What the launches of one tape on one device use in turn.
struct Scratch {
    Buffer saved, frames, counters, race_records, ranges;
    uint32_t epoch = 0;

    size_t size() const { return saved.size + frames.size + counters.size + race_records.size + ranges.size; }
};

/// One launch on a tape, with what it has saved.
class TapedLaunch final : public Step {
public:
    /// Throws `CompileError` if the launch needs a gradient and has none. `scratch` must outlive the object.
    TapedLaunch(LaunchState launch, Scratch& scratch);

    /// Makes the launch save the elements that its adjoint reads from each array that satisfies `is_volatile`, if they
    /// take much less memory than that array. The array then need not be preserved.
    void save_sparse_reads(llvm::function_ref<bool(const Array&)> is_volatile);
    /// Compiles all that the other methods would.
    void prepare();
    void run_forward();
    void run_again() override;
    void run_backward() override;
    /// Runs the backward pass without a recorded forward pass, whether or not the host has launched the kernel.
    void run_backward_alone();

    /// Makes `run_backward` compute the saved values again, from the inputs as they then are.
    void mark_inputs_changed() { has_changed_inputs_ = true; }

    std::string describe() const override;
    std::unique_ptr<Step> rebind(ArrayMap map) const override;
    bool has_adjoint() const { return derivative_ != nullptr; }
    size_t get_saved_bytes() const override { return saved_.size + frames_.size; }
    void discard_saved_values() { saved_ = frames_ = {}; }

private:
    /// Bytes of the loop stack: the maximum of one thread, and the sum over all threads.
    struct StackCapacity {
        int64_t max_thread_bytes = 0, total = 0;
    };

    /// The variant of `executable` for the arguments that the step has with `workspace`.
    struct SelectedCode {
        const Executable* executable = nullptr;
        ir::autodiff::Workspace workspace{};
        std::shared_ptr<const void> code;
    };

    const Kernel& kernel() const { return launch_.kernel; }
    std::vector<Array> find_arrays(bool ir::autodiff::BufferUsage::* property) const;
    /// Chooses the derivative for `buffers_`, and fills in the lists of arrays.
    void differentiate();
    void choose_derivative(ir::autodiff::LoopStackLayout layout);
    void record(Buffer& saved, Buffer& frames);
    void run_backward_kernels();
    /// Records with at least `capacity`, which it updates, and returns the capacity that was needed.
    StackCapacity record_with_capacity(StackCapacity& capacity, Buffer& saved, Buffer& frames,
                                       const LaunchOptions& options);
    void allocate_race_records();
    void run_recording(Buffer& saved, const LaunchOptions& options);
    /// The derived kernels' arguments, in `block_`.
    Dispatch dispatch(const LaunchOptions& options);

    /// Runs `executable` with `arguments`, which differ between calls only in the workspace.
    void run_kernel(Executable& executable, Dispatch arguments, bool is_backward = false);

    LaunchState launch_;
    Scratch& scratch_;
    int64_t threads_;
    LaunchBuffers buffers_;
    ir::autodiff::Request request_;
    /// Null if the launch writes nothing that has gradients.
    const LoadedDerivative* derivative_ = nullptr;
    ir::autodiff::Workspace workspace_{};
    Buffer saved_, frames_;
    bool has_changed_inputs_ = false;
    std::vector<std::byte> block_;
    /// Of the last forward and the last backward kernel.
    std::array<SelectedCode, 2> selected_code_;
};

}  // namespace weft::runtime
