#pragma once

#include "ir/analysis/ranges.h"
#include "ir/tiles/points_to.h"

namespace weft::ir::tiles {

/// Finds accesses to a tile that need no barrier between them because they index the same axis by the lane, modulo the
/// number of lanes: `t[lane]`, or `t[k, i]` for `i in range(lane, n, block_dim)`.
class LaneOwnership {
public:
    explicit LaneOwnership(const Function& fn);

    /// Whether the order of `first` in one lane and `second` in another may matter to a tile.
    bool conflict_across_lanes(const TileAccess& first, const TileAccess& second) const;

private:
    /// The step of an address whose index is congruent to the lane.
    struct LaneStep {
        int64_t stride, lane_count;
        /// The bytes that the step can span.
        int64_t span;
        /// The greatest common divisor of the address's larger strides, or 0 if it has none.
        int64_t outer_stride;
    };

    std::optional<LaneStep> find_lane_step(Value address) const;
    /// Returns the number of lanes if `index` is the lane plus a multiple of that number, and otherwise 0.
    int64_t get_lane_modulus(Value index) const;

    const Function& fn_;
    RangeAnalysis ranges_;
    /// The iteration numbers of the loops.
    llvm::DenseSet<uint32_t> iterations_;
};

}  // namespace weft::ir::tiles
