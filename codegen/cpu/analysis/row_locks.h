#pragma once

#include "codegen/cpu/analysis/lane_analysis.h"

namespace weft::cpu {

/// The atomics that take a lock, each with the index of the row that the lock protects.
using RowLocks = llvm::DenseMap<const ir::Op*, ir::Value>;

/// Finds the hardware atomics of a kernel's entry that can share one lock for a whole vector instead of running a
/// locked instruction for each lane. That is so for an array if each atomic on it stays within one row, its index on
/// the first axis, which all lanes share, as in `a[world, lane] += x`.
RowLocks find_row_locks(const ir::Function& fn, const ir::Specialization& specialization, const LaneAnalysis& lanes);

}  // namespace weft::cpu
