#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/tiles/lane_ownership.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/points_to.h"
#include "ir/tiles/uniformity.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

class BarrierInserter : public Rewriter {
public:
    BarrierInserter(const Function& from, Builder& into, const Specialization& specialization)
        : Rewriter(from, into), aliases_(from, specialization), uniformity_(from, specialization), ownership_(from) {}

private:
    struct PendingAccess {
        TileAccess access;
        /// Whether a collective op makes the access. The kernel itself orders the lanes' own accesses to arrays.
        bool is_shared;
    };
    using PendingAccesses = std::vector<PendingAccess>;

    void rewrite(const Op& op) override {
        if (is_inside_) return copy(op);
        if (op.code == Barrier) return synchronize();
        const PendingAccesses own = get_accesses(op);
        if (needs_barrier(own)) synchronize();
        const bool is_control = op.code == If || op.code == Loop;
        if (is_control && uniformity_.keeps_lanes_together(op)) return descend(op, own);
        is_inside_ = true;
        copy(op);
        is_inside_ = false;
        llvm::append_range(pending_, own);
    }

    void descend(const Op& op, const PendingAccesses& own) {
        // The pending accesses conflict with nothing in the regions.
        PendingAccesses after = std::exchange(pending_, {});
        Op fresh = remap_operands(op);
        for (const Region& inner : op.regions) {
            fresh.regions.push_back(b.region(source.types(inner.params), [&](ValueList params) {
                // `allocate_shared_memory` ends the live ranges of earlier tiles at any barrier, so one must end an
                // iteration.
                Values yields = inline_region(inner, params);
                const bool makes_tiles =
                    any_op(inner, [](const Op& each) { return each.code == Tile && !each.immediate; });
                const bool touches_tiles =
                    llvm::any_of(pending_, [](const PendingAccess& t) { return t.access.tiles.any(); });
                if (op.code == Loop && (needs_barrier(own) || (makes_tiles && touches_tiles))) synchronize();
                return yields;
            }));
            llvm::append_range(after, std::exchange(pending_, {}));
        }
        pending_ = std::move(after);
        bind(op.results, b.emit(std::move(fresh), source.types(op.results)));
    }

    PendingAccesses get_accesses(const Op& op) const {
        PendingAccesses all;
        const bool is_shared = find_collective(op);
        for (const TileAccess& access : aliases_.accesses(op)) {
            const Op* tile = access.address ? get_underlying_tile(source, access.address) : nullptr;
            const bool is_in_registers = tile && tile->immediate;
            if (!is_in_registers && access.op->code != AsyncCopy) all.push_back({access, is_shared});
        }
        return all;
    }

    bool needs_barrier(const PendingAccesses& next) const {
        return llvm::any_of(next, [&](const PendingAccess& later) {
            return llvm::any_of(pending_, [&](const PendingAccess& earlier) {
                return ownership_.conflict_across_lanes(earlier.access, later.access) ||
                       ((earlier.is_shared || later.is_shared) && earlier.access.conflicts_outside_tiles(later.access));
            });
        });
    }

    void synchronize() {
        emit_barrier(b);
        pending_.clear();
    }

    const TilePointsTo aliases_;
    const Uniformity uniformity_;
    const LaneOwnership ownership_;
    /// The accesses since the last barrier.
    PendingAccesses pending_;
    bool is_inside_ = false;
};

}  // namespace

Function insert_barriers(const Function& fn, const Specialization& specialization) {
    return rewrite_with<BarrierInserter>(fn, specialization);
}

}  // namespace weft::ir::tiles
