#pragma once

#include "weft/module.h"

namespace weft {

/// Parses the file at `path`, and returns false if its syntax rules out any kernel. That is much quicker than
/// `compile_file`, which also initializes the packages that the file imports. Throws as `compile_file` does.
WEFT_API bool may_define_kernels(const std::string& path);

/// Returns a note for each kernel in the file of `module` that is defined inside a function or a class and that
/// `Module::kernel_names` does not reach, because only host code creates it.
WEFT_API std::vector<Diagnostic> find_nested_kernels(const Module& module);

}  // namespace weft
