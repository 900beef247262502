#include <llvm/Support/SaveAndRestore.h>

#include "ir/analysis/ranges.h"
#include "ir/core/op_views.h"
#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/uniformity.h"

namespace weft::ir::tiles {
namespace {

using enum Opcode;

/// The maximum depth of an expression of the lane that is recomputed in the new loop.
constexpr int max_expression_depth = 10;

class LaneLoopCollapser : public Rewriter {
public:
    LaneLoopCollapser(const Function& from, Builder& into, const Specialization& specialization, int block_dim)
        : Rewriter(from, into), uniformity_(from, specialization), ranges_(from), block_dim_(block_dim) {}

private:
    /// `for index in range(start, stop, block_dim)`, where `start` is `first + lane`.
    struct BlockStrideLoop {
        Value start, stop;
        /// No value if it is zero.
        Value first;
        const Op* index;
    };

    void rewrite(const Op& op) override {
        if (&op == index_op_) return bind(op.result(), index_);
        if (is_per_lane_ || op.regions.empty()) return is_per_lane_ ? copy_in_lane(op) : copy(op);
        const bool is_convergent = op.code != ForAll && (find_collective(op) || uniformity_.keeps_lanes_together(op));
        if (is_convergent) return copy(op);
        const llvm::SaveAndRestore per_lane(is_per_lane_, true);
        if (op.code == ForAll || !op.results.empty() || !(op.code == Loop ? collapse_loop(op) : collapse_branch(op)))
            copy(op);
    }

    void copy_in_lane(const Op& op) { op.code == LaneId&& lane_ ? bind(op.result(), lane_) : copy(op); }

    bool collapse_loop(const Op& op) {
        const std::optional<BlockStrideLoop> loop = match_block_stride_loop(LoopOp{op});
        const Values captured = loop ? get_captured_values(source, op) : Values{};
        if (!loop || !can_recompute(captured)) return false;
        const Value first = loop->first ? map(loop->first) : b.i32(0), size = b.i32(block_dim_);
        emit_lane_loop(b.sub(b.max(map(loop->stop), first), first), [&](Value position) {
            const llvm::SaveAndRestore index_op(index_op_, loop->index);
            index_ = b.add(first, position);
            run_in_lane(captured, emit_remainder(b, position, size),
                        [&] { inline_region(op.regions[0], emit_quotient(b, position, size)); });
        });
        return true;
    }

    /// Handles `if lane == 0` and `if lane < count`, also as terms of a conjunction, and their negations with `else`.
    bool collapse_branch(const Op& op) {
        const bool is_negated = op.regions[0].ops.empty();
        if (!op.regions[is_negated ? 0 : 1].ops.empty()) return false;
        const Op* guard = find_lane_guard(op.operands[0], is_negated);
        const Values captured = guard ? get_captured_values(source, op) : Values{};
        if (!guard || !can_recompute(captured)) return false;
        const bool is_first_lane = guard->code == Eq || guard->code == Ne;
        const Value limit = is_first_lane ? b.i32(1) : map(guard->operands[is_negated ? 0 : 1]);
        emit_lane_loop(b.min(b.max(limit, b.i32(0)), b.i32(block_dim_)), [&](Value position) {
            const llvm::SaveAndRestore known(guard_, guard);
            run_in_lane(captured, is_first_lane ? b.i32(0) : position, [&] { copy(op); });
        });
        return true;
    }

    /// Returns a comparison that limits the lanes in which `condition` is true, or false if `is_negated`.
    const Op* find_lane_guard(Value condition, bool is_negated) const {
        const Op* op = source.definition(condition);
        if (!op || op->operands.size() != 2) return nullptr;
        const Value left = op->operands[0], right = op->operands[1];
        if (op->code == (is_negated ? Or : And)) {
            const Op* guard = find_lane_guard(left, is_negated);
            return guard ? guard : find_lane_guard(right, is_negated);
        }
        if (op->code == (is_negated ? Ne : Eq)) return is_lane(left) && is_constant(right, 0) ? op : nullptr;
        if (is_negated) return op->code == Le && is_lane(right) && uniformity_.is_uniform(left) ? op : nullptr;
        return op->code == Lt && is_lane(left) && uniformity_.is_uniform(right) ? op : nullptr;
    }

    std::optional<BlockStrideLoop> match_block_stride_loop(LoopOp loop) const {
        if (source.constant(loop.get_continue_condition()) != Constant{Scalar::Bool, 1}) return std::nullopt;
        const Op* distance = match_range_length(loop.get_count());
        if (!distance || !uniformity_.is_uniform(distance->operands[0])) return std::nullopt;
        BlockStrideLoop found{.start = distance->operands[1], .stop = distance->operands[0]};
        if (!is_lane(found.start)) {
            const Op* sum = source.defined_by(found.start, Add);
            if (!sum || llvm::none_of(sum->operands, [&](Value term) { return is_lane(term); })) return std::nullopt;
            found.first = sum->operands[is_lane(sum->operands[0]) ? 1 : 0];
            const bool cannot_overflow = ranges_.range(found.first).within({0, INT32_MAX - block_dim_});
            if (!uniformity_.is_uniform(found.first) || !cannot_overflow) return std::nullopt;
        }
        const auto is_offset = [&](Value value) {
            const Op* product = source.defined_by(value, Mul);
            return product && product->operands[0] == loop.get_iteration() &&
                   is_constant(product->operands[1], block_dim_);
        };
        for (const Op* op : loop.get_body().ops) {
            if (op->code == Add && llvm::is_contained(op->operands, found.start) &&
                llvm::any_of(op->operands, is_offset))
                found.index = op;
        }
        return found;
    }

    /// Returns `stop - start`, if `count` is `Builder::range_length(start, stop, block_dim)`.
    const Op* match_range_length(Value count) const {
        const Op* choice = source.defined_by(count, Select);
        const auto [quotient, increment] = split_constant_addend(source, choice ? choice->operands[1] : count);
        const Op* converted = source.defined_by(quotient, Convert);
        const Op* division = converted ? source.definition(converted->operands[0]) : nullptr;
        if (increment != 1 || !division || source.type(converted->operands[0]) != Scalar::U32) return nullptr;
        const auto size = static_cast<unsigned>(block_dim_);
        const bool divides = division->code == Div ? is_constant(division->operands[1], size)
                                                   : division->code == Shr && std::has_single_bit(size) &&
                                                         is_constant(division->operands[1], std::countr_zero(size));
        const Op* dividend = divides ? source.defined_by(division->operands[0], Convert) : nullptr;
        if (!dividend || source.type(dividend->operands[0]) != Scalar::I32) return nullptr;
        const auto [difference, decrement] = split_constant_addend(source, dividend->operands[0]);
        const Op* distance = source.defined_by(difference, Sub);
        if (decrement != -1 || !distance) return nullptr;
        const Value stop = distance->operands[0], start = distance->operands[1];
        if (!choice) return ranges_.is_below(start, stop) ? distance : nullptr;
        const Op* test = source.defined_by(choice->operands[0], Lt);
        return test && test->operands == Values{start, stop} && is_constant(choice->operands[2], 0) ? distance
                                                                                                    : nullptr;
    }

    bool is_lane(Value value) const { return source.defined_by(value, LaneId) != nullptr; }

    bool is_constant(Value value, int64_t number) const {
        const std::optional<Constant> constant = source.constant(value);
        return constant && constant->as_int() == number;
    }

    /// Whether each of `values` is uniform, or an expression of the lane and of uniform values.
    bool can_recompute(ValueList values, int depth = 0) const {
        return llvm::all_of(values, [&](Value value) {
            if (uniformity_.is_uniform(value)) return true;
            const Op* op = source.definition(value);
            return op && is_expression(op->code) && depth < max_expression_depth &&
                   can_recompute(op->operands, depth + 1);
        });
    }

    void emit_lane_loop(Value count, llvm::function_ref<void(Value)> body) {
        Op loop{.code = ForAll, .flags = OpFlag::OverLanes, .operands = {count}};
        loop.regions.push_back(b.region(Scalar::I32, [&](ValueList at) {
            body(at[0]);
            return Values{};
        }));
        loop.regions.emplace_back();
        b.emit(std::move(loop), {});
    }

    /// Runs `body` with the values that `captured` has in `lane`, and then restores their mapping.
    void run_in_lane(ValueList captured, Value lane, llvm::function_ref<void()> body) {
        const llvm::SaveAndRestore current(lane_, lane);
        llvm::SmallDenseMap<uint32_t, Value> outer;
        const auto recompute = [&](this const auto& self, ValueList values) -> void {
            for (const Value value : values) {
                if (uniformity_.is_uniform(value) || !outer.try_emplace(value.id, map(value)).second) continue;
                const Op& op = *source.definition(value);
                self(op.operands);
                &op == guard_ ? bind(value, b.boolean(op.code == Eq || op.code == Lt)) : copy_in_lane(op);
            }
        };
        recompute(captured);
        body();
        for (const auto& [id, value] : outer) bind(Value{id}, value);
    }

    const Uniformity uniformity_;
    const RangeAnalysis ranges_;
    int block_dim_;
    bool is_per_lane_ = false;
    // The state of the loop that is being emitted.
    Value lane_, index_;
    const Op* index_op_ = nullptr;
    const Op* guard_ = nullptr;
};

}  // namespace

Function collapse_lane_loops(const Function& fn, const Specialization& specialization, int block_dim) {
    return rewrite_with<LaneLoopCollapser>(fn, specialization, block_dim);
}

}  // namespace weft::ir::tiles
