#pragma once

#include "ir/analysis/alias.h"

namespace weft::ir {

/// Finds the loops of a function in SSA form in which a thread may be waiting for another thread. This defines the
/// memory model's progress guarantee on every device.
///
/// A spin loop is one that *polls* memory that other threads may modify, and whose exit depends on modifiable memory.
/// Atomics and calls poll in any loop that can exit early. A load polls only in a loop without a trip count, and not if
/// every iteration advances its index or overwrites its location. Memory that is read-only, or private to the thread,
/// is never polled.
struct SpinLoopInfo {
    SpinLoopInfo(const Function& fn, const AliasAnalysis& aliases);

    llvm::DenseSet<const Op*> loops;
    /// The loads that poll in those loops. Each must read memory again in every iteration.
    llvm::DenseSet<const Op*> loads;
};

/// Whether a kernel's entry has a spin loop, or passes modifiable shared memory to a function that has one.
bool has_spin_loop(const Function& entry, const AliasAnalysis& aliases);

}  // namespace weft::ir
