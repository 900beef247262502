#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include "codegen/cuda/program.h"
#include "ir/analysis/alias.h"
#include "ir/analysis/divisibility.h"

namespace weft::cuda {

inline bool is_hardware_atomic(const ir::Op& op) {
    return op.code == ir::Opcode::Atomic && op.mode != ir::AtomicMode::Deferred;
}

/// How an atomic in a kernel's entry is emitted. The default is one hardware atomic.
struct AtomicStrategy {
    /// The thread accumulates its updates in registers first, since the address never changes.
    bool accumulates = false;
    /// The index in `KernelPlan::reductions` of the array that is updated.
    std::optional<size_t> reduction;
    /// Whether the updates go to the block's copy of the array, and whether to its bins.
    bool is_copied = false;
    bool is_binned = false;
    /// Whether the updates go through the function of `define_deferred_atomic`.
    bool is_deferred = false;
    bool is_ordered_counter = false;
};

/// How a lowered kernel's threads and atomics are laid on the GPU.
struct KernelPlan {
    /// If `sizes` is null, every array may be copied.
    /// Throws `ir::CompileError` if deterministic mode cannot be honored.
    KernelPlan(const ir::Kernel& kernel, const ir::Specialization& specialization, const ir::AliasAnalysis& memory,
               const SizeSpecialization* sizes);

    /// Whether the kernel has tiles, barriers or native functions, by which it can observe its blocks.
    bool has_cooperative_threads;
    Schedule schedule = Schedule::Direct;
    std::vector<ReductionArray> reductions;
    llvm::DenseMap<const ir::Op*, AtomicStrategy> atomic_strategies;
    ir::DivisibilityAnalysis divisibility;
    std::vector<ir::Diagnostic> remarks;
    /// In a kernel with tiles and `OrderedBlocks`, the ops of the entry's body that the blocks run one after another.
    const ir::Op *turn_first_op = nullptr, *turn_last_op = nullptr;

private:
    /// For deterministic mode, in a kernel whose hardware atomics must run in the order of the threads.
    void select_ordered_schedule(const ir::Function& entry, const ir::AliasAnalysis& memory, bool needs_own_threads);
    void find_block_turn(const ir::Function& entry);
    /// Changes the schedule to `GridStride` if `may_stride` and a strategy needs it.
    void select_atomic_strategies(const ir::Kernel& kernel, const ir::Specialization& specialization,
                                  const ir::AliasAnalysis& memory, const SizeSpecialization* sizes, bool may_stride);
};

}  // namespace weft::cuda
