#include "ir/analysis/racing_updates.h"

#include <llvm/ADT/MapVector.h>

#include "ir/analysis/same_location.h"
#include "ir/analysis/spin_loops.h"
#include "ir/analysis/uniformity.h"
#include "ir/core/op_views.h"

namespace weft::ir {
namespace {

using enum Opcode;

/// Limits the recursion over conditions, which share subexpressions.
constexpr int max_depth = 8;

UniformityAnalysis analyze_axis(const Function& fn, uint32_t axis) {
    const auto classify = [&](const Op& op, const UniformityAnalysis&) -> std::optional<LaneShape> {
        if (op.code == Tid && op.immediate == axis) return LaneShape::make_affine(1);
        const bool is_source = op.code == Atomic || op.code == Call || op.code == Alloca || is_collective(op.code);
        return is_source ? std::optional(varying_shape) : std::nullopt;
    };
    return {fn, {.classify = classify}};
}

/// Finds the updates that race between threads whose coordinates differ only along one axis.
class AxisRaceFinder {
public:
    AxisRaceFinder(const Function& fn, const AliasAnalysis& aliases, const SpinLoopInfo& spin_loops, uint32_t axis)
        : fn_(fn), aliases_(aliases), spin_loops_(spin_loops), uses_(count_uses(fn)), values_(analyze_axis(fn, axis)) {}

    std::vector<const Op*> find_stores() {
        visit(fn_.body);
        std::erase_if(stores_, [&](const Op* store) {
            return llvm::none_of(loads_, [&](const Op* load) { return access_same_location(fn_, *load, *store); });
        });
        return stores_;
    }

private:
    void visit(const Region& region) {
        for (const Op* op : region.ops) {
            may_hold_lock_ |= op->code == Atomic && !has_arithmetic(op->atomic) && uses_[op->result().id] > 0;
            if (may_hold_lock_) return;
            if (op->code == Loop) {
                visit(LoopOp{*op}.get_body());
                may_hold_lock_ |= spin_loops_.loops.contains(op);
            }
            if (op->code == If) {
                const IfOp branch{*op};
                if (!selects_one_thread(branch.get_condition(), true)) visit(branch.get_then_region());
                if (!selects_one_thread(branch.get_condition(), false)) visit(branch.get_else_region());
            }
            if (op->code != Load && op->code != Store) continue;
            const Value address = AccessOp{*op}.get_address();
            if (values_.is_uniform(address) && !aliases_.is_read_only(address))
                (op->code == Load ? loads_ : stores_).push_back(op);
        }
    }

    /// Whether at most one thread along the axis sees that `condition` equals `outcome`.
    bool selects_one_thread(Value condition, bool outcome, int depth = 0) const {
        const Op* op = fn_.definition(condition);
        if (!op || depth == max_depth || op->operands.empty()) return false;
        const Value left = op->operands.front(), right = op->operands.back();
        if (op->code == Not) return selects_one_thread(left, !outcome, depth + 1);
        if (op->code == (outcome ? And : Or))
            return selects_one_thread(left, outcome, depth + 1) || selects_one_thread(right, outcome, depth + 1);
        if (op->code == If && op->results.size() == 1) {
            // A short-circuit `and` or `or`.
            const Value lazy = op->regions[outcome ? 0 : 1].yields[0], other = op->regions[outcome ? 1 : 0].yields[0];
            return (other == left || fn_.constant(other) == Constant{Scalar::Bool, !outcome}) &&
                   (selects_one_thread(left, outcome, depth + 1) || selects_one_thread(lazy, outcome, depth + 1));
        }
        if (op->code == (outcome ? Eq : Ne))
            return (is_unique(left) && values_.is_uniform(right)) || (is_unique(right) && values_.is_uniform(left));
        if (op->code != Lt && op->code != Le) return false;
        // `i < 1` or `i <= 0`, or the negation of `0 < i` or `1 <= i`.
        const bool is_strict = (op->code == Lt) == outcome;
        return is_unique(outcome ? left : right) &&
               fn_.constant(outcome ? right : left) == Constant{Scalar::I32, is_strict};
    }

    /// Whether `value` is a coordinate along the axis, or an index that an atomic counter has returned.
    bool is_unique(Value value) const {
        return values_.get_shape(value).kind == LaneShape::Affine || fn_.defined_by(value, Atomic);
    }

    const Function& fn_;
    const AliasAnalysis& aliases_;
    const SpinLoopInfo& spin_loops_;
    std::vector<uint32_t> uses_;
    UniformityAnalysis values_;
    std::vector<const Op*> loads_, stores_;
    bool may_hold_lock_ = false;
};

}  // namespace

std::vector<const Op*> find_racing_updates(const Function& entry, const AliasAnalysis& aliases, bool has_blocks) {
    const auto loads_modifiable = [&](const Op& op) {
        return op.code == Load && !aliases.is_read_only(op.operands[0]);
    };
    bool has_candidates = false;
    walk(entry.body, [&](const Op& op) { has_candidates |= loads_modifiable(op); });
    if (!has_candidates) return {};

    const int axis_count = aliases.get_specialization().grid_rank - has_blocks;
    const SpinLoopInfo spin_loops(entry, aliases);
    llvm::MapVector<const Op*, int> racing_axis_counts;
    for (int axis = 0; axis < axis_count; ++axis) {
        for (const Op* store : AxisRaceFinder(entry, aliases, spin_loops, axis).find_stores())
            ++racing_axis_counts[store];
    }
    std::vector<const Op*> stores;
    for (const auto [store, count] : racing_axis_counts) {
        // The threads of a row often set its flag if it is not set, and their order does not matter.
        const bool sets_flag =
            llvm::all_of(AccessOp{*store}.get_values(), [&](Value value) { return entry.constant(value); });
        if (count == axis_count || !sets_flag) stores.push_back(store);
    }
    return stores;
}

}  // namespace weft::ir
