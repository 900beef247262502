#pragma once

#include "codegen/cpu/analysis/lane_analysis.h"
#include "ir/launch/specialization.h"

namespace weft::cpu {

/// Grid coloring, for arrays that each thread updates only near its own index along the grid's first axis, as the
/// adjoint of a stencil does. If adjacent chunks of the grid never run concurrently, their `Deferred` atomics are plain
/// updates.
struct GridColoring {
    /// The data pointers of the arrays.
    ir::Values arrays;
    /// Threads further apart than this along the first axis share no element, unless an index wraps. Only threads
    /// within this distance of the start can wrap an index.
    int32_t stencil_radius = 0;
    /// Whether `arrays` has every array with deferred updates.
    bool covers_all_updates = false;
};

GridColoring find_colorable_updates(const ir::Function& entry, const ir::Specialization& specialization,
                                    const LaneAnalysis& lanes);

}  // namespace weft::cpu
