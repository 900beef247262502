#pragma once

#include "ir/launch/arguments.h"

namespace weft::ir {

/// What decorators, module options and the host decide about one kernel.
struct KernelOptions {
    bool checked = true;  ///< Whether bad indices, integer division by zero and failed assertions fault.
    bool deterministic = false;
    bool fuse_multiply_add = true;
    bool enable_backward = true;
    /// The lanes of a block, if the kernel uses tiles or barriers, and otherwise zero.
    int block_dim = 0;
};

/// The unit of compilation: a function without results, run once for each thread, and whatever it calls.
struct Kernel {
    FunctionRef entry;
    KernelOptions options;
    /// The files that its locations point into. Null if it has no locations, or if its creator keeps the files alive.
    std::shared_ptr<const SourceFiles> sources;
};

}  // namespace weft::ir
