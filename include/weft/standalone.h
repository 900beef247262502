#pragma once

#include "weft/kernel.h"

namespace weft {

/// CPU kernels that a C or C++ program can link with no Weft and no LLVM: only SLEEF, if they use its math.
struct Standalone {
    std::string object;  ///< A relocatable ELF file.
    /// Defines `PREFIX_KERNEL(extents..., arguments..., fault)` for each kernel, and a type for each argument.
    std::string header;
};

/// A kernel's grid has as many extents as its `wp.tid()` gives, or `grid_rank` if that is more.
/// The processor and debugging options are the first kernel's.
WEFT_API Standalone compile_standalone(const std::vector<Kernel>& kernels, const std::string& prefix,
                                       int grid_rank = 1);

}  // namespace weft
