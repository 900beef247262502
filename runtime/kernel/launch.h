#pragma once

#include "ir/core/descriptor.h"
#include "runtime/array/value.h"
#include "runtime/kernel/kernel.h"

namespace weft::runtime {

struct LaunchState {
    explicit LaunchState(const Kernel& of) : LaunchState(of, of.state().variant()) {}
    /// `code` is a variant of the kernel, or one that is derived from it.
    LaunchState(Kernel of, const Variant& code)
        : kernel(std::move(of)), variant(code), arguments(code.argument_block) {}

    Kernel kernel;
    const Variant& variant;
    ValueState arguments;
    /// With the lanes of a tiled launch as its last axis.
    llvm::SmallVector<int32_t, ir::max_rank> grid;

    /// With the source location, since the kernels that factories create often share a name.
    std::string get_profile_name(bool is_backward = false) const;
    /// On this thread's current stream.
    Dispatch dispatch() const;
    /// Offers the launch to the tapes, and runs it unless one of them has.
    void record_or_run(const Dispatch& with) const;
    /// Runs the kernel's code, or code derived from it, and throws the API's errors.
    void run(Executable& executable, const Dispatch& with, bool is_backward = false) const;
};

}  // namespace weft::runtime
