#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

// The compiler is recursive, and a host's threads may have small stacks.
namespace weft::runtime {

/// Whether the calling thread's stack has the capacity that source at the nesting limits needs.
bool has_sufficient_stack();

/// Calls `work` on the calling thread, but on a separate, large stack, and throws what it threw.
void run_on_large_stack(llvm::function_ref<void()> work);

}  // namespace weft::runtime
