#pragma once

#include "ir/analysis/grid_bounds.h"
#include "ir/launch/fault.h"
#include "ir/passes/pipeline.h"
#include "ir/tiles/passes.h"

namespace weft::cuda {

/// How the grid's threads are mapped to GPU threads.
enum class Schedule : uint8_t {
    /// One GPU thread for each.
    Direct,
    /// A grid-stride loop in a limited number of blocks, which privatize deferred atomics in registers and shared
    /// memory.
    GridStride,
    /// As `Direct`, with a chained scan over the blocks, so that an atomic counter advances in thread order.
    OrderedBlocks,
    /// One GPU thread runs them all, in order.
    Serial,
};

/// An array argument whose deferred atomics go through a `ReductionTarget`.
struct ReductionArray {
    ir::ArrayArgument array;
    ir::Scalar type;
    ir::AtomicOp op;
    /// The kernel that adds its bins to the array afterwards, if it is summed reproducibly. It accepts the target.
    std::string finalize_kernel;
    /// Whether each block accumulates the updates in a copy in its shared memory.
    bool is_copied = false;
};

/// The text of a `@wp.func_native`, which only NVRTC can check. NVRTC's messages name it `label`.
struct NativeText {
    std::string label;
    ir::Location location;
};

struct PrintSite {
    std::string format;
    size_t value_count;
};

/// A kernel as CUDA C++, and what the host must know to launch it. The source suits every architecture.
/// The entry's parameters are a `LaunchRange`; a pointer to two zeroed words if the schedule is `OrderedBlocks`; a
/// `ReductionTarget` for each of `reductions`; and `arguments`.
struct Program {
    std::string source;
    std::string entry;
    Schedule schedule = Schedule::Direct;
    int block_dim = 0;
    /// Whether the code cannot observe its blocks, so that the host may launch smaller ones than `block_dim`.
    bool has_variable_block_dim = false;
    /// The shared memory that the kernel itself needs. The copies of `reductions` follow it.
    uint32_t shared_bytes = 0;
    /// The part of `shared_bytes` that holds tiles.
    ir::tiles::SharedMemoryUsage tiles;
    /// Whether the code has loops to unroll, local arrays or foreign text. If not, the IR's passes and ptxas leave
    /// NVRTC's own optimiser nothing to gain.
    bool needs_optimizer = false;
    std::vector<ReductionArray> reductions;
    /// The offsets of those parts of the argument block that the kernel uses.
    std::vector<uint32_t> arguments;

    ir::FaultSites faults;
    std::vector<PrintSite> prints;
    std::vector<NativeText> natives;
    std::vector<ir::Diagnostic> remarks;
};

/// How a launch's sizes compare, which is all that its code knows of them. The default suits any launch.
struct SizeSpecialization {
    /// The `first_scalar` of each array that a block's shared memory has capacity to copy.
    llvm::SmallVector<uint32_t, 4> copied;
    /// The extents that are at least the grid's, so that the index needs no check.
    llvm::SmallVector<ir::SizeGuard, 8> covered;

    bool operator==(const SizeSpecialization&) const = default;
};

/// A kernel that is lowered for one specialization. Throws `ir::CompileError` for one past a limit of CUDA.
class KernelGenerator {
public:
    KernelGenerator(const ir::Kernel& prepared, ir::Specialization specialization, int block_dim);

    /// The arrays and guards that a `SizeSpecialization` selects from.
    const std::vector<ReductionArray>& copyable() const { return copyable_; }
    llvm::ArrayRef<ir::SizeGuard> grid_bounds() const { return size_guards_; }

    Program generate(const SizeSpecialization& sizes) const;

private:
    ir::Specialization specialization_;
    ir::Lowered lowered_;
    int block_dim_;
    std::vector<ReductionArray> copyable_;
    std::vector<ir::SizeGuard> size_guards_;
};

}  // namespace weft::cuda
