#pragma once

#include "codegen/cpu/analysis/axis_order.h"
#include "runtime/core/backend.h"
#include "runtime/core/row_task.h"
#include "runtime/core/specialization_cache.h"
#include "runtime/cpu/autotuner.h"

namespace weft::cpu {

/// One kernel on the CPU: machine code for each specialization that its launches have needed.
class Executable final : public runtime::Executable {
public:
    /// `kernel` is in SSA form.
    Executable(ir::Kernel kernel, runtime::CodeOptions options);

    void prepare() override;
    void prepare(const runtime::Dispatch& dispatch) override;
    std::shared_ptr<const void> select_code(const runtime::Dispatch& dispatch) override;
    void run(const runtime::Dispatch& dispatch) override;

    /// Describes a launch whose code has been selected; see `cpu::create_row_task`.
    std::optional<runtime::RowTask> create_row_task(const runtime::Dispatch& dispatch) const;

    /// Compiles the default specialization as far as `output`, without loading it.
    Compiled compile_default(Output output) const;

private:
    using Grid = llvm::SmallVector<int32_t, ir::max_rank>;

    /// The code that runs a launch, and what follows from the launch's arguments.
    struct DispatchPlan {
        Autotuner* autotuner = nullptr;
        Grid grid;
        int64_t thread_count = 0;
        std::optional<int> interchanged_axis;
        /// The memory that the launch may update atomically.
        llvm::SmallVector<ir::ByteRange, 4> updated_ranges;
    };

    struct PlannedLaunch {
        std::string arguments;
        Grid grid;
        DispatchPlan plan;
    };

    Compiled compile(const ir::Specialization& specialization, ir::GuardPredicate is_satisfied,
                     const Strategy& strategy, Output output, Autotuner::OnPlanned on_planned = {}) const;
    std::unique_ptr<CompiledKernel> load(const ir::Specialization& specialization, ir::GuardPredicate is_satisfied,
                                         const Strategy& strategy, Autotuner::OnPlanned on_planned = {}) const;
    Autotuner& get_autotuner(const ir::Specialization& specialization, ir::GuardPredicate is_satisfied,
                             bool privatizes_atomics, bool is_large);
    DispatchPlan select_variant(const runtime::Dispatch& dispatch);
    DispatchPlan get_plan(const runtime::Dispatch& dispatch);
    bool can_privatize() const { return !kernel_.options.deterministic && !updated_arrays_.empty(); }
    static Launch create_launch(const DispatchPlan& plan, const runtime::Dispatch& dispatch);
    void run_plan(const DispatchPlan& plan, const runtime::Dispatch& dispatch) const;

    ir::Kernel kernel_;
    runtime::CodeOptions options_;
    std::vector<ir::ArrayArgument> arrays_;
    /// The written arrays, if the kernel has atomics.
    std::vector<ir::ArrayArgument> updated_arrays_;

    runtime::Mutex mutex_;  ///< Guards the next three.
    /// The last few distinct launches, so that a repeated launch need not be examined again.
    std::array<PlannedLaunch, 4> recent_launches_;
    size_t planned_launch_count_ = 0;
    std::optional<AxisOrder> axis_order_;

    /// Last, since its background tasks use the members above.
    runtime::SpecializationCache<runtime::SizeVariants<Autotuner>> specializations_;
};

}  // namespace weft::cpu
