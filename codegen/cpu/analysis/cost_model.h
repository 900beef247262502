#pragma once

#include "codegen/cpu/analysis/lane_analysis.h"
#include "codegen/cpu/target.h"

namespace weft::cpu {

/// Rough cycles for one thread alone, and for one register of 32-bit lanes.
struct Cost {
    double scalar = 0, vector = 0;
};

/// Assumes that data is in the cache, and that loops of unknown length are short.
Cost estimate_cost(const ir::Function& fn, const LaneAnalysis& lanes, const CpuTarget& processor);

/// The estimated cycles of the longest chain of dependent ops that differ between lanes. Counts a loop's body once.
int estimate_critical_path(const ir::Function& fn, const LaneAnalysis& lanes);

}  // namespace weft::cpu
