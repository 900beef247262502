#pragma once

#include <llvm/ADT/SmallBitVector.h>

#include "ir/analysis/alias.h"
#include "ir/analysis/pointer_flow.h"

namespace weft::ir::tiles {

/// The objects that a pointer may point to.
struct PointsToSet {
    /// Indexed like `TilePointsTo::tiles`.
    llvm::SmallBitVector tiles;
    bool elsewhere = false;
    bool null = false;
    /// Whether the pointer may have a nonzero offset in its tile.
    bool inside = false;

    bool operator==(const PointsToSet&) const = default;
};

/// One memory access of an op.
struct TileAccess {
    const Op* op;
    /// No value for a call.
    Value address;
    bool writes;
    llvm::SmallBitVector tiles;
    /// Empty if only tiles are accessed.
    std::optional<AliasAnalysis::AliasSet> group;

    /// Whether the order of this access and `other` may matter, to a tile or to other memory.
    bool conflicts_in_tile(const TileAccess& other) const {
        return is_order_dependent(other) && tiles.anyCommon(other.tiles);
    }
    bool conflicts_outside_tiles(const TileAccess& other) const;
    bool conflicts_with(const TileAccess& other) const {
        return conflicts_in_tile(other) || conflicts_outside_tiles(other);
    }

private:
    bool is_order_dependent(const TileAccess& other) const;
};

/// Points-to analysis of the tiles of an inlined function in SSA form.
class TilePointsTo {
public:
    TilePointsTo(const Function& fn, const Specialization& specialization);

    const PointsToSet& targets(Value pointer) const { return targets_[pointer.id]; }
    /// Returns the accesses of `op` and of the ops in its regions.
    std::vector<TileAccess> accesses(const Op& op) const;

    /// The `Tile` ops in program order.
    std::vector<const Op*> tiles;
    /// The objects that pointers stored in memory may point to.
    PointsToSet stored;

private:
    void propagate(const PointerFlow& flow);
    void merge(PointsToSet& into, Value from);
    void merge(PointsToSet& into, const PointsToSet& from);
    void collect(const Op& op, std::vector<TileAccess>& found) const;

    const Function& fn_;
    AliasAnalysis memory_;
    std::vector<PointsToSet> targets_;
    bool changed_ = true;
};

}  // namespace weft::ir::tiles
