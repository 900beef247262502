#include "ir/analysis/spin_loops.h"

#include "ir/analysis/same_location.h"
#include "ir/analysis/thread_disjointness.h"
#include "ir/analysis/uniformity.h"
#include "ir/core/op_views.h"

namespace weft::ir {
namespace {

using enum Opcode;

bool may_exit_early(const Function& fn, const Op& op) {
    if (op.code != Loop || fn.constant(LoopOp{op}.get_continue_condition())) return false;
    // The lanes of a block run a loop with collective ops together, so if it is counted, none can starve another.
    return !is_counted(fn, op) || !any_op(op.regions[0], [](const Op& inner) { return is_collective(inner.code); });
}

/// Whether the innermost index of `address` is an induction variable of `loop`, so that no iteration repeats it.
bool is_advancing(const Function& fn, LoopOp loop, Value address) {
    const Op* element = fn.defined_by(address, ElementPtr);
    if (!element) return false;
    const Op* check = fn.defined_by(element->operands[1], BoundsCheck);
    const Value index = split_constant_addend(fn, (check ? check->operands[0] : element->operands[1])).first;
    for (const auto [carried, next] : llvm::zip(loop.get_carried_values(), loop.get_next_values())) {
        if (index == carried) return next != carried && split_constant_addend(fn, next).first == carried;
    }
    return false;
}

/// Whether the bool `value` must be `expected` in an iteration that takes arm `arm` of `branch`.
bool is_implied(const Function& fn, Value value, bool expected, IfOp branch, size_t arm, int depth = 0) {
    constexpr int max_depth = 6;
    if (const std::optional<Constant> literal = fn.constant(value)) return (literal->bits != 0) == expected;
    if (value == branch.get_condition()) return (arm == 0) == expected;
    const Op* op = fn.definition(value);
    if (!op || depth == max_depth) return false;
    const auto implies = [&](Value operand, bool outcome) {
        return is_implied(fn, operand, outcome, branch, arm, depth + 1);
    };
    if (op->code == Not) return implies(op->operands[0], !expected);
    if (op->code == (expected ? Or : And))
        return implies(op->operands[0], expected) || implies(op->operands[1], expected);
    if (op->code != If) return false;
    const size_t index = llvm::find(op->results, value) - op->results.begin();
    return (implies(op->operands[0], true) && implies(op->regions[0].yields[index], expected)) ||
           (implies(op->operands[0], false) && implies(op->regions[1].yields[index], expected));
}

/// Whether each path through `region` stores to the location of `load` or leaves `loop`. Another thread's write could
/// then be overwritten unseen, so the loop cannot be waiting for it.
bool always_overwrites(const Function& fn, LoopOp loop, const Region& region, const Op& load) {
    return llvm::any_of(region.ops, [&](const Op* op) {
        if (op->code == Store) {
            const auto is_stored = [&](uint32_t offset) { return llvm::is_contained(op->offsets, offset); };
            return llvm::all_of(load.offsets, is_stored) && access_same_location(fn, *op, load);
        }
        const auto is_covered = [&](size_t arm) {
            return is_implied(fn, loop.get_continue_condition(), false, IfOp{*op}, arm) ||
                   always_overwrites(fn, loop, op->regions[arm], load);
        };
        return op->code == If && is_covered(0) && is_covered(1);
    });
}

/// Classifies the memory that ops access.
class SharingQuery {
public:
    SharingQuery(const Function& fn, const AliasAnalysis& aliases) : fn_(fn), aliases_(aliases) {}

    /// Whether `op` accesses memory that any thread may modify, the current one included.
    bool accesses_modifiable(const Op& op) const {
        return any_object(op, [](UnderlyingObject) { return true; });
    }

    /// Whether `op` accesses memory that another thread may modify with no barrier in between.
    bool accesses_shared(const Op& op) {
        const auto is_shared = [&](UnderlyingObject object) {
            return object.space != AddressSpace::Stack && (object.space != AddressSpace::Shared || op.code == Atomic);
        };
        if (!any_object(op, is_shared)) return false;
        if (!is_access(op.code)) return true;
        if (!disjointness_) disjointness_.emplace(fn_, aliases_.get_specialization(), aliases_);
        return !disjointness_->is_thread_private(op);
    }

private:
    bool any_object(const Op& op, llvm::function_ref<bool(UnderlyingObject)> predicate) const {
        bool is_found = false;
        aliases_.for_each_access(op, [&](UnderlyingObject object, bool) {
            is_found |= !aliases_.is_read_only(aliases_.get_alias_set(object)) && predicate(object);
        });
        return is_found;
    }

    const Function& fn_;
    const AliasAnalysis& aliases_;
    std::optional<ThreadDisjointnessAnalysis> disjointness_;
};

}  // namespace

SpinLoopInfo::SpinLoopInfo(const Function& fn, const AliasAnalysis& aliases) {
    std::vector<const Op*> candidates;
    walk(fn.body, [&](const Op& op) {
        if (may_exit_early(fn, op)) candidates.push_back(&op);
    });
    SharingQuery sharing(fn, aliases);
    llvm::DenseSet<const Op*> reads;
    for (const Op* loop : candidates) {
        walk(LoopOp{*loop}.get_body(), [&](const Op& op) {
            if (!op.results.empty() && sharing.accesses_modifiable(op)) reads.insert(&op);
        });
    }
    if (reads.empty()) return;

    // A value is uniform here if it does not depend on those reads.
    const auto classify = [&](const Op& op, const UniformityAnalysis&) {
        return reads.contains(&op) ? std::optional(varying_shape) : std::nullopt;
    };
    const UniformityAnalysis dependence(fn, {.classify = classify});
    const std::vector<uint32_t> uses = count_uses(fn);
    for (const Op* candidate : candidates) {
        const LoopOp loop{*candidate};
        if (dependence.is_uniform(loop.get_continue_condition())) continue;
        walk(loop.get_body(), [&](const Op& op) {
            if (!reads.contains(&op) || llvm::none_of(op.results, [&](Value result) { return uses[result.id]; }))
                return;
            if (op.code == Load && (is_counted(fn, loop.op) || is_advancing(fn, loop, op.operands[0]))) return;
            if (!sharing.accesses_shared(op) || (op.code == Load && always_overwrites(fn, loop, loop.get_body(), op)))
                return;
            loops.insert(candidate);
            if (op.code == Load) loads.insert(&op);
        });
    }
}

bool has_spin_loop(const Function& entry, const AliasAnalysis& aliases) {
    if (!SpinLoopInfo(entry, aliases).loops.empty()) return true;
    SharingQuery sharing(entry, aliases);
    llvm::DenseSet<const Function*> callees;
    walk(entry.body, [&](const Op& op) {
        if (op.code == Call && sharing.accesses_shared(op)) callees.insert_range(get_call_graph_postorder(*op.callee));
    });
    const Specialization unspecialized;
    return llvm::any_of(callees, [&](const Function* callee) {
        return !SpinLoopInfo(*callee, AliasAnalysis(*callee, unspecialized)).loops.empty();
    });
}

}  // namespace weft::ir
