#include <llvm/Support/SaveAndRestore.h>

#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/core/typed_value.h"
#include "ir/tiles/lane_ownership.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/points_to.h"
#include "ir/tiles/uniformity.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

constexpr const char* unequal_message =
    "the lanes of the block pass different values to this operation, which needs one";

class UniformityCheckInserter : public Rewriter {
public:
    UniformityCheckInserter(const Function& from, Builder& into, const Specialization& specialization, int block_dim)
        : Rewriter(from, into),
          uniformity_(from, specialization),
          aliases_(from, specialization),
          ownership_(from),
          is_tiled_(specialization.blocks == BlockLayout::Tiled),
          block_dim_(block_dim) {}

private:
    void rewrite(const Op& op) override {
        const Op* collective = find_collective(op);
        if (!collective) {
            if (is_diverged_ || op.regions.empty() || uniformity_.keeps_lanes_together(op)) return copy(op);
            if (!may_need_barrier(op)) return copy_diverged(op);
            return op.code == If ? version_branch(op) : version_loop(op);
        }
        const auto make_uniform_here = [&](Value old, const char* message) {
            b.location = collective->location;
            return make_uniform(old, message);
        };
        Op fresh = remap_operands(op);
        if (op.code == ForAll || op.code == MatMul) {
            const llvm::SaveAndRestore inside(is_diverged_, true);
            const Values captured = get_captured_values(source, op), own = map(captured);
            Values shared;
            for (const Value value : captured) shared.push_back(make_uniform_here(value, unequal_message));
            bind(captured, shared);
            copy(op);
            return bind(captured, own);
        }
        if (!op.regions.empty()) fresh.operands[0] = make_uniform_here(op.operands[0], unreached_message);
        for (const Region& inner : op.regions) {
            fresh.regions.push_back(b.region(source.types(inner.params), [&](ValueList params) {
                const size_t outer = checked_.size();
                Values yields = inline_region(inner, params);
                if (op.code == Loop && !uniformity_.is_uniform(inner.yields[0])) {
                    b.location = collective->location;
                    // Lanes may leave the last iteration in different ways, since no collective op follows.
                    if (is_counted(source, op))
                        yields[0] = b.and_(yields[0], b.ne(b.add(params[0], b.i32(1)), fresh.operands[0]));
                    yields[0] = check_against_first_lane(yields[0], unreached_message);
                }
                checked_.resize(outer);
                return yields;
            }));
        }
        bind(op.results, b.emit(std::move(fresh), source.types(op.results)));
    }

    /// Whether lanes that take one path through the branch or loop `op` could communicate through a tile in it.
    bool may_need_barrier(const Op& op) const {
        if (op.code == If && selects_one_lane(op.operands[0])) return false;
        const std::vector<TileAccess> accesses = aliases_.accesses(op);
        const bool repeats = op.code == Loop || llvm::any_of(op.regions, [](const Region& arm) {
                                 return any_op(arm, [](const Op& inner) { return inner.code == Loop; });
                             });
        return llvm::any_of(accesses, [&](const TileAccess& one) {
            return llvm::any_of(accesses, [&](const TileAccess& other) {
                return (one.op != other.op || repeats) && ownership_.conflict_across_lanes(one, other);
            });
        });
    }

    /// Whether `condition` is `lane == 0`, on which no two lanes agree.
    bool selects_one_lane(Value condition) const {
        const Op* comparison = source.defined_by(condition, Eq);
        return comparison && source.defined_by(comparison->operands[0], LaneId) &&
               source.constant(comparison->operands[1]) == Constant{Scalar::I32, 0};
    }

    void copy_diverged(const Op& op) {
        const llvm::SaveAndRestore diverged(is_diverged_, true);
        copy(op);
    }

    /// Emits a vote on the path through `op`. If it is unanimous, the lanes run a version that may contain barriers.
    void version_branch(const Op& op) {
        const Value own = map(op.operands[0]), first = broadcast_first_lane(own);
        const Value vote = TileStorage::of(Scalar::Bool, 1, "a vote of the lanes").allocate(b);
        store(b, vote, make_scalar_value(b, b.boolean(true)));
        b.if_then(b.ne(own, first), [&] { store(b, vote, make_scalar_value(b, b.boolean(false))); });
        emit_barrier(b);
        const auto together = [&] {
            bind(op.operands[0], first);
            copy(op);
            bind(op.operands[0], own);
            return map(op.results);
        };
        bind(op.results, b.if_else(load(b, vote, Scalar::Bool).value(), together,
                                   [&] { return copy_diverged(op), map(op.results); }));
    }

    /// Splits `op` into the iterations that all lanes run, which may contain barriers, and each lane's remaining ones.
    void version_loop(const Op& op) {
        const Region& body = op.regions[0];
        const Value count = map(op.operands[0]);
        const auto run_body = [&](Value iteration, ValueList carried) {
            Values params{iteration};
            llvm::append_range(params, carried);
            return inline_region(body, params);
        };
        // The first loop also carries the number of its iterations, and whether the lane would run another.
        Values state = map(ValueList(op.operands).drop_front());
        state.append({b.i32(0), b.boolean(true)});
        const Value common_count = uniformity_.is_uniform(op.operands[0]) ? count : reduce_min_across_lanes(count);
        state = b.loop(common_count, state, [&](Value iteration, ValueList carried) {
            Values yields = run_body(iteration, carried.drop_back(2));
            const Value continues = yields[0];
            yields.append({b.add(iteration, b.i32(1)), continues});
            if (!uniformity_.is_uniform(body.yields[0])) yields[0] = reduce_min_across_lanes(continues);
            return yields;
        });
        const Value continues = state.pop_back_val(), first = state.pop_back_val();
        const llvm::SaveAndRestore diverged(is_diverged_, true);
        const auto run_remainder = [&] {
            return b.loop(
                is_counted(source, op) ? b.sub(count, first) : count, state,
                [&](Value iteration, ValueList carried) { return run_body(b.add(first, iteration), carried); });
        };
        bind(op.results, b.if_else(continues, run_remainder, [&] { return state; }));
    }

    /// Returns the minimum of the bool or unsigned i32 `own` over the active lanes.
    Value reduce_min_across_lanes(Value own) {
        const TileStorage storage = TileStorage::of(Scalar::U32, block_dim_, "a vote of the lanes");
        const Value votes = storage.allocate(b);
        b.store(storage.element(b, votes, emit_lane_id(b, block_dim_)), storage.scalars, b.convert(own, Scalar::U32));
        const Values minimum = emit_reduce_all(
            b, is_tiled_ ? b.i32(block_dim_) : emit_active_lane_count(b, block_dim_),
            b.constant(Constant::highest(Scalar::U32)),
            [&](ValueList at) { return b.load(storage.element(b, votes, at[0]), storage.scalars); },
            [&](ValueList left, ValueList right) { return Values{b.min(left[0], right[0])}; });
        return b.convert(minimum[0], b.type(own));
    }

    Value broadcast_first_lane(Value own) {
        const Value cell = TileStorage::of(b.type(own), 1, "a value that the lanes share").allocate(b);
        b.if_then(b.eq(emit_lane_id(b, block_dim_), b.i32(0)), [&] { store(b, cell, make_scalar_value(b, own)); });
        emit_barrier(b);
        return load(b, cell, b.type(own)).value();
    }

    Value make_uniform(Value old, const char* message) {
        if (uniformity_.is_uniform(old)) return map(old);
        const auto found = llvm::find_if(checked_, [&](const auto& pair) { return pair.first == old; });
        if (found != checked_.end()) return found->second;
        const Value shared = broadcast_and_check(old, message);
        checked_.emplace_back(old, shared);
        return shared;
    }

    Value broadcast_and_check(Value old, const char* message) {
        // A pointer that is loaded from memory could alias anything, so the address is rebuilt from its operands.
        if (const Op* step = source.defined_by(old, ElementPtr)) {
            Values in;
            for (const Value operand : step->operands) in.push_back(make_uniform(operand, message));
            return b.element(in[0], in[1], in[2]);
        }
        return check_against_first_lane(map(old), message);
    }

    Value check_against_first_lane(Value own, const char* message) {
        const Value first = broadcast_first_lane(own);
        const Scalar bits = integer_type(size_of(b.type(own)), false);
        b.check(b.eq(b.bitcast(own, bits), b.bitcast(first, bits)), message);
        return first;
    }

    const Uniformity uniformity_;
    const TilePointsTo aliases_;
    const LaneOwnership ownership_;
    bool is_tiled_;
    int block_dim_;
    bool is_diverged_ = false;
    /// The old values that the enclosing regions have checked, each with its new uniform value.
    std::vector<std::pair<Value, Value>> checked_;
};

}  // namespace

Function insert_uniformity_checks(const Function& fn, const Specialization& specialization, int block_dim) {
    return rewrite_with<UniformityCheckInserter>(fn, specialization, block_dim);
}

}  // namespace weft::ir::tiles
