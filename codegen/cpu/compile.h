#pragma once

#include <functional>

#include "codegen/cpu/abi.h"
#include "codegen/cpu/strategy.h"
#include "codegen/cpu/target.h"
#include "ir/analysis/grid_bounds.h"
#include "ir/analysis/thread_disjointness.h"
#include "ir/launch/specialization.h"

namespace weft::cpu {

/// The host's implementation of a native function. It receives the address of each argument and of the result.
using HostCall = std::function<void(const void* const* arguments, void* result)>;
/// Returns an empty function if the host defines none of that name.
using BindHost = std::function<HostCall(const ir::FunctionInfo&)>;

/// What the runtime must know to call a kernel's code.
struct KernelLayout {
    ir::FaultSites faults;
    std::vector<DeferredArray> deferred_arrays;
    /// The functions that `WorkerFrame::call_host` indexes.
    std::vector<HostCall> host_calls;
    size_t scratch_bytes = 0;
    Strategy strategy;
    /// The other strategies that the autotuner should try.
    std::vector<Strategy> candidates;
    /// The conditions that a launch must satisfy, since the code assumes them.
    std::vector<ir::SizeGuard> size_guards;
    /// If not zero, a worker must be given whole blocks.
    int block_dim = 0;
    /// One worker must run all threads.
    bool has_one_worker = false;
    /// If set, threads within this distance along the first axis must not run concurrently; see `GridColoring`.
    std::optional<int32_t> stencil_radius;
    /// Whether the code uses `WorkerFrame::row_locks`.
    bool has_row_locks = false;
    /// A thread may wait for another.
    bool has_spin_loop = false;
    bool is_deterministic = false;
    /// Nothing if the kernel may access memory other than its array arguments.
    std::optional<std::vector<ir::ArrayUse>> array_uses;
    /// An estimated upper bound on the time of one thread; infinite if it depends on the arguments.
    float nanoseconds_per_thread = 0;
};

enum class Output { Ir, Llvm, Assembly, Object };

struct Compiled {
    /// Text, or a relocatable object that defines `entry_symbol`.
    std::string code;
    KernelLayout layout;
    std::vector<ir::Diagnostic> remarks;
};

/// Returns the result of `produce`, possibly cached from an earlier call with the same `key`.
using CodeCache = std::string (*)(std::string_view key, const std::function<std::string()>& produce);

struct CompileOptions {
    CodeCache cache = nullptr;
    bool emit_line_tables = false;
    BindHost bind_host;
    /// Called once the layout is complete, before the generation of machine code, which takes most of the time.
    std::function<void(KernelLayout&)> on_planned;
};

/// Compiles a kernel in SSA form as far as `output`. Thread-safe.
Compiled compile(const ir::Kernel& kernel, const ir::Specialization& specialization, ir::GuardPredicate is_satisfied,
                 const CpuTarget& processor, const Strategy& requested, Output output,
                 const CompileOptions& options = {});

/// One entry point of an object that runs without Weft's runtime, and so defers no atomics.
struct StandaloneKernel {
    std::string symbol;
    ir::Kernel kernel;
    ir::Specialization specialization;
    int width;
    KernelLayout layout;  ///< Filled in.
};

std::string compile_standalone(std::span<StandaloneKernel> kernels, const CpuTarget& processor, bool emit_line_tables);

}  // namespace weft::cpu
