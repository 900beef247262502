#include "ir/analysis/divisibility.h"
#include "ir/analysis/ranges.h"
#include "ir/core/tile_ops.h"
#include "ir/tiles/distributor.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/points_to.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// Copies the body of a one-dimensional `ForAll` into a function of the values that it captures.
class BodyOutliner : public Rewriter {
public:
    using Rewriter::Rewriter;

    void outline(const Op& loop, int lane_count) {
        for (const Value value : get_captured_values(source, loop)) bind(value, b.parameter(source.type(value)));
        inline_region(loop.regions[0], emit_lane_id(b, lane_count));
    }
};

class VectorDistributor : public Distributor {
public:
    VectorDistributor(const Function& from, Builder& into, const Specialization& specialization,
                      const BlockTarget& block_target)
        : Distributor(from, into, block_target),
          aliases_(from, specialization),
          divisibility_(from, specialization),
          ranges_(from) {}

private:
    void rewrite(const Op& op) override {
        if (op.code != ForAll) return copy(op);
        const Values terms = distribute(op, {}, map(get_identities(op)));
        set_lane_base(op, b.i32(0));
        if (!terms.empty()) bind(op.results, reduce_across_lanes(op, terms));
    }

    void set_lane_base(const Op& loop, Value first) {
        if (!loop.has(OpFlag::OverLanes)) return;
        if (ranges_.range(loop.operands[0]).high > target.block_dim)
            first = emit_remainder(b, first, b.i32(target.block_dim));
        b.emit({.code = SetLaneBase, .operands = {first}}, {});
    }

    /// Emits the loops over the axes after `indices`, and vectorizes the last.
    Values distribute(const Op& loop, Values indices, ValueList initial) {
        const ValueList extents = get_extents(loop);
        if (indices.size() == extents.size()) return combine(loop, initial, inline_region(loop.regions[0], indices));
        const Value extent = map(extents[indices.size()]);
        indices.emplace_back();
        const auto step = [&](Value index, ValueList terms) {
            indices.back() = index;
            return distribute(loop, indices, terms);
        };
        if (indices.size() < extents.size()) return repeat(extent, initial, step);
        if (is_faster_as_scalar_loop(loop)) {
            return repeat(extent, initial, [&](Value index, ValueList terms) {
                set_lane_base(loop, index);
                return step(index, terms);
            });
        }
        const int width = target.vector_width;
        const Value lane = emit_lane_id(b, width);
        const std::optional<Constant> count = source.constant(extents.back());
        if (count && count->as_int() > width && count->as_int() % width != 0 && is_idempotent(loop)) {
            // The last vector overlaps the one before it, so that none needs a mask.
            const int last_start = static_cast<int>(count->as_int()) - width;
            return repeat(b.i32(last_start / width + 2), initial, [&](Value round, ValueList terms) {
                return step(b.add(b.min(b.mul(round, b.i32(width)), b.i32(last_start)), lane), terms);
            });
        }
        if (!count && divisibility_.get_divisor(extents.back()) % width == 0) {
            return repeat(emit_quotient(b, extent, b.i32(width)), initial, [&](Value round, ValueList terms) {
                const Value first = b.mul(round, b.i32(width));
                set_lane_base(loop, first);
                return step(b.add(first, lane), terms);
            });
        }
        return distribute_cyclically(extent, lane, b.i32(width), initial, step,
                                     [&](Value first) { set_lane_base(loop, first); });
    }

    /// Whether the op takes effect once for each lane of the vector, even if its operands are uniform.
    static bool runs_in_each_lane(const Op& op) {
        return op.code == Atomic || op.code == Alloca || op.code == Print || op.code == Call || op.code == Routine;
    }

    bool is_faster_as_scalar_loop(const Op& loop) const {
        if (target.vector_width == 1 || !loop.has(OpFlag::OverLanes) || any_op(loop.regions[0], runs_in_each_lane))
            return false;
        if (ranges_.range(loop.operands[0]).high <= 1) return true;
        if (!target.prefers_scalar_loop) return false;
        Function body;
        {
            Builder builder(body);
            BodyOutliner(source, builder).outline(loop, target.vector_width);
        }
        return target.prefers_scalar_loop(body);
    }

    /// Whether running an iteration twice has the same effect as running it once.
    bool is_idempotent(const Op& loop) const {
        if (loop.has(OpFlag::OverLanes) || !loop.results.empty() || any_op(loop.regions[0], runs_in_each_lane))
            return false;
        const std::vector<TileAccess> accesses = aliases_.accesses(loop);
        return llvm::none_of(accesses, [&](const TileAccess& read) {
            return !read.writes &&
                   llvm::any_of(accesses, [&](const TileAccess& other) { return read.conflicts_with(other); });
        });
    }

    Values reduce_across_lanes(const Op& loop, Values terms) {
        if (target.vector_width == 1) return terms;
        for (int distance = target.vector_width / 2; distance > 0; distance /= 2)
            terms = combine(loop, terms, shuffle_all(terms, distance));
        return shuffle_all(terms, 0);
    }

    const TilePointsTo aliases_;
    const DivisibilityAnalysis divisibility_;
    const RangeAnalysis ranges_;
};

}  // namespace

Function distribute_over_vector(const Function& fn, const Specialization& specialization, const BlockTarget& target) {
    return rewrite_with<VectorDistributor>(fn, specialization, target);
}

}  // namespace weft::ir::tiles
