#include "codegen/cpu/analysis/grid_coloring.h"

#include <llvm/ADT/MapVector.h>

#include "codegen/cpu/analysis/schedule.h"
#include "ir/analysis/thread_disjointness.h"

namespace weft::cpu {

GridColoring find_colorable_updates(const ir::Function& entry, const ir::Specialization& specialization,
                                    const LaneAnalysis& lanes) {
    // Chunks are at least this long, and a launch needs many of them.
    constexpr int64_t max_stencil_radius = 16;
    if (!any_op(entry.body, [](const ir::Op& op) { return op.mode == ir::AtomicMode::Deferred; })) return {};
    const ir::AliasAnalysis aliases(entry, specialization);
    llvm::MapVector<uint32_t, std::vector<ir::Access>> updates;
    walk(entry.body, [&](const ir::Op& op) {
        if (op.mode != ir::AtomicMode::Deferred) return;
        const ir::UnderlyingObject object = aliases.get_object(op.operands[0]);
        updates[object.base.id].push_back({&op, object, true});
    });
    // Such updates are better reduced in registers.
    const auto is_uniform = [&](const ir::Access& update) { return lanes.shape(update.op->operands[0]).is_uniform(); };
    const ir::ThreadDisjointnessAnalysis disjointness(entry, specialization, aliases);
    GridColoring coloring;
    for (const auto& [array, accesses] : updates) {
        const std::optional<int64_t> radius = disjointness.get_stencil_radius(accesses);
        if (!radius || *radius > max_stencil_radius || llvm::any_of(accesses, is_uniform)) continue;
        coloring.arrays.push_back({array});
        coloring.stencil_radius = std::max<int32_t>(coloring.stencil_radius, *radius);
    }
    coloring.covers_all_updates = coloring.arrays.size() == updates.size();
    return coloring;
}

}  // namespace weft::cpu
