#pragma once

#include <atomic>
#include <functional>

#include "weft/device.h"
#include "weft/error.h"

namespace weft {

/// What debuggers and profilers are told about a kernel.
enum class Debugging {
    None,
    Lines,  ///< Its code has line tables, for gdb or, on a GPU, for Nsight and compute-sanitizer.
    Perf,  ///< It is also written to a jitdump file under `$JITDUMPDIR` or the home directory, for `perf inject --jit`.
};

/// How a kernel is compiled and run. Write only what differs: `kernel.with({.threads = 4})`.
struct LaunchOptions {
    /// The maximum number of CPU workers; 0 means every core that the process may use.
    int threads = 0;
    /// The same bits on every run and at any number of threads. The source can ask for this too.
    bool deterministic = false;
    /// Leaves out the checks of indices, integer division and assertions.
    bool unchecked = false;
    /// As `wp.launch_tiled`: the grid counts blocks, and a last axis of `block_dim` lanes is added.
    bool tiled = false;
    /// Threads in a block, from 1 to 1024.
    int block_dim = 256;
    /// CPU lanes that run together: a power of two up to 64, or 0 to let Weft choose.
    int width = 0;
    /// What to generate code for, such as `x86-64-v3` or `sm_90`. Empty means the device itself.
    std::string processor;
    /// Receives what the kernel prints, in place of standard output.
    std::function<void(std::string_view)> output;
    /// Another thread or a signal handler may set this flag to end a CPU launch with `Cancelled`.
    std::shared_ptr<const std::atomic<bool>> cancel;
    Debugging debugging = Debugging::None;
    /// Detects data races between the threads of a CPU launch. A launch that has any runs to its end, and then throws
    /// a `KernelFault` with one diagnostic for each pair of conflicting source locations.
    bool check_races = false;
    /// If set, races do not throw. This receives each pair of locations once, on the thread that launches the kernel.
    std::function<void(const Diagnostic&)> on_race;
};

struct Parameter {
    std::string name;
    /// None if the parameter is generic, so that each launch's argument decides.
    std::optional<Type> type;
};

enum class Listing { Ir, Llvm, Assembly, Cuda, Ptx, Cubin };

/// A kernel with its grid and arguments, checked and packed once to be run many times. It keeps its arrays alive.
/// Threads may share one as long as none calls `set`.
class WEFT_API Launch : public Handle<runtime::LaunchState> {
public:
    using Handle::Handle;

    /// Compiles what `run` would, and runs nothing.
    void prepare() const;
    /// Compiles the kernels that recording this launch on a tape and its backward pass need.
    void prepare_backward() const;
    /// Throws `KernelFault` if a thread faults; on a GPU, the next synchronisation does.
    void run() const;
    /// The backward pass of this launch alone, seeded by what its arrays' gradients hold. A kernel that overwrites
    /// what its adjoint needs is rejected: use a `Tape` for it.
    void run_adjoint() const;

    /// Replaces an argument or, with a dotted name such as `model.gravity`, one field of a struct argument.
    void set(std::string_view parameter, const Argument& argument) const;
    void set_grid(const Shape& grid) const;
};

/// A kernel of a module, on a device, with options. Nothing is compiled until something needs it; whatever does may
/// throw `CompileError`.
class WEFT_API Kernel : public Handle<const runtime::KernelState> {
public:
    using Handle::Handle;

    const std::string& name() const;
    Device device() const;
    const LaunchOptions& options() const;
    const std::vector<Parameter>& parameters() const;

    /// The same kernel with other options, or on another device. Compiled code is shared where it can be.
    Kernel with(LaunchOptions options) const;
    Kernel on(const Device& device) const;

    /// A generic kernel with a type for each parameter. A launch does this by itself, from its arguments' types.
    Kernel instantiate(const std::vector<Type>& types) const;
    /// The kernel itself or, if it is generic, each instance that the source declares with `wp.overload`.
    std::vector<Kernel> instances() const;

    /// Runs one thread for each point of the grid.
    template <class... Arguments>
    void launch(const Shape& grid, const Arguments&... arguments) const {
        bind(grid, arguments...).run();
    }
    template <class... Arguments>
    void launch_adjoint(const Shape& grid, const Arguments&... arguments) const {
        bind(grid, arguments...).run_adjoint();
    }
    template <class... Arguments>
    Launch bind(const Shape& grid, const Arguments&... arguments) const {
        return bind_all(grid, std::array<Argument, sizeof...(Arguments)>{Argument(arguments)...});
    }
    Launch bind_all(const Shape& grid, std::span<const Argument> arguments) const;

    /// Compiles for the default launch: contiguous arrays that do not overlap.
    void prepare() const;
    /// The generated code for the default launch. `kind` selects the back end, and no GPU is needed.
    std::string listing(Listing kind) const;
    /// Like `listing`, for the kernels that a tape would run if every array of floats had gradients. A cubin
    /// contains only the backward kernel.
    std::string backward_listing(Listing kind) const;
    /// The array parameters whose elements it may change. A struct's are named as `model.mass`.
    std::vector<std::string> written() const;
    /// The front end's warnings about the source.
    std::vector<Diagnostic> warnings() const;
    /// Optimization remarks, such as how each atomic is implemented.
    std::vector<Diagnostic> remarks() const;
};

}  // namespace weft
