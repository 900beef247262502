#include "ir/tiles/uniformity.h"

#include "ir/core/tile_ops.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// Finds the loads and stores at which a lane may hold a lock, and so has its own view of memory: those after an
/// atomic whose result is used, up to the next collective op.
struct LockedAccesses {
    std::vector<uint32_t> uses;
    llvm::DenseSet<const Op*> ops;
    bool may_hold_lock = false;

    void visit(const Region& region) {
        for (const Op* op : region.ops) {
            if (is_collective(op->code)) {
                may_hold_lock = false;
                continue;
            }
            if (may_hold_lock && is_access(op->code)) ops.insert(op);
            for (const Region& inner : op->regions) visit(inner);
            may_hold_lock |= op->code == Atomic && llvm::any_of(op->results, [&](Value old) { return uses[old.id]; });
        }
    }
};

bool is_divergence_source(const Op& op, const Specialization& specialization) {
    if (op.code == Tid)
        return specialization.blocks == BlockLayout::Flat || std::cmp_equal(op.immediate + 1, specialization.grid_rank);
    return op.code == LaneId || op.code == Alloca || op.code == Atomic || op.code == Print || op.code == Call;
}

}  // namespace

Uniformity::Uniformity(const Function& fn, const Specialization& specialization)
    : values_(analyze(fn, specialization)) {}

UniformityAnalysis Uniformity::analyze(const Function& fn, const Specialization& specialization) {
    LockedAccesses locked{count_uses(fn)};
    locked.visit(fn.body);
    const auto has_collective = [](const Op& op) { return find_collective(op) != nullptr; };
    const auto classify = [&](const Op& op, const UniformityAnalysis& values) -> std::optional<LaneShape> {
        if (is_collective(op.code)) return uniform_shape;
        const auto varies = [&](Value value) { return !values.is_uniform(value); };
        const auto has_per_lane_work = [&](const Region& region) {
            return llvm::any_of(region.yields, varies) ||
                   llvm::any_of(region.ops, [&](const Op* inner) { return per_lane_.contains(inner); });
        };
        const bool is_per_lane = is_divergence_source(op, specialization) || locked.ops.contains(&op) ||
                                 llvm::any_of(op.operands, varies) || llvm::any_of(op.regions, has_per_lane_work);
        if (!is_per_lane || has_collective(op)) return std::nullopt;
        per_lane_.insert(&op);
        return varying_shape;
    };
    return {fn, {.classify = classify, .is_convergent = has_collective}};
}

UniformityAnalysis analyze_vector_lanes(const Function& fn) {
    const auto classify = [&](const Op& op, const UniformityAnalysis&) -> std::optional<LaneShape> {
        if (op.code == LaneId) return LaneShape::make_affine(1);
        if (op.code == Shuffle) return fn.constant(op.operands[1])->bits == 0 ? uniform_shape : varying_shape;
        return op.code == Alloca || op.code == Atomic || op.code == Call ? std::optional(varying_shape) : std::nullopt;
    };
    return {fn, {.classify = classify}};
}

}  // namespace weft::ir::tiles
