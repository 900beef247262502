#pragma once

#include <llvm/ADT/SmallPtrSet.h>

#include "codegen/cpu/analysis/grid_coloring.h"
#include "codegen/cpu/analysis/row_locks.h"
#include "codegen/cpu/strategy.h"
#include "codegen/cpu/target.h"
#include "ir/diagnostics/diagnostic.h"
#include "ir/passes/pipeline.h"

namespace weft::cpu {

/// How a kernel's threads are run.
struct Schedule {
    int width = 1;
    LaneLayout layout = LaneLayout::Single;
    /// If the kernel runs a block at a time.
    int block_dim = 0;
    /// A loop may wait for another thread, which therefore must not be a lane of the same vector.
    bool has_spin_loop = false;
    /// Whether one worker runs all threads, so that no atomic needs a locked instruction.
    bool has_one_worker = false;
    /// The strategy with every choice resolved, and the autotuning candidates.
    Strategy strategy;
    std::vector<Strategy> candidates;
    /// The kernel has so few gathers that compile time allows the longer, faster code for each.
    bool is_short = false;
    /// Likewise for its privatized atomics.
    bool unrolls_updates = false;
    GridColoring coloring;
    RowLocks row_locks = RowLocks();
    /// The stores that are emitted as non-temporal.
    llvm::SmallPtrSet<const ir::Op*, 4> nontemporal_stores;
    /// What was chosen and why, and the accesses that are slow.
    std::vector<ir::Diagnostic> remarks;
};

/// Implements `ir::TargetInfo::prefers_scalar_loop`.
bool prefers_scalar_loop(const ir::Function& body, const CpuTarget& processor);

/// Chooses the vector width for a lowered kernel by its estimated cost, unless `requested` names a safe one.
Schedule choose_schedule(const ir::Lowered& lowered, const ir::Specialization& specialization,
                         const CpuTarget& processor, const Strategy& requested);

}  // namespace weft::cpu
