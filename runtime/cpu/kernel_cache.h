#pragma once

#include "codegen/cpu/compile.h"

namespace weft::cpu {

/// Like `compile` to an object, through the disk cache. The key is the kernel's IR before the passes, so a hit runs
/// neither them nor LLVM. A kernel that has native functions or line tables is cached by its LLVM IR instead.
Compiled compile_with_cache(const ir::Kernel& kernel, const ir::Specialization& specialization,
                            ir::GuardPredicate is_satisfied, const CpuTarget& processor, const Strategy& strategy,
                            CompileOptions options);

}  // namespace weft::cpu
