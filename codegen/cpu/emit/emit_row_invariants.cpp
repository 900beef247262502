// Loop-invariant code motion out of the loop over the threads of a row.

#include "codegen/cpu/analysis/row_limit.h"
#include "codegen/cpu/emit/emitter.h"

namespace weft::cpu {
namespace {

using enum ir::Opcode;

/// Beyond this many hoisted ops, the address of a constant row costs no more to compute than to reload from the stack.
/// Hoisting them all would make register allocation quadratic in the length of the kernel.
constexpr size_t max_ops_before_constant_row = 64;

}  // namespace

void Emitter::start_row(const Threads& threads) {
    threads_ = threads;
    mask_ = threads.mask;
    // A fault that came earlier would lose what a thread prints before it.
    hoist_from(fn_.body, !any_op(fn_.body, [](const ir::Op& op) { return op.code == Print; }),
               count_ops(fn_.body) <= max_hoisting_kernel_ops);
    fault_exits_.clear();
}

llvm::Value* Emitter::emit_row_limit() {
    if (context_.schedule.layout == LaneLayout::Flat) return nullptr;
    // A check that was hoisted from an arm is reported only if the arm runs.
    const auto is_hoisted = [&](const ir::Op& op) {
        return done_for_row_.contains(&op) && llvm::is_contained(fn_.body.ops, &op);
    };
    const ir::Value limit = find_row_limit(fn_, threads_.coordinates.size() - 1, is_hoisted);
    return limit ? get_emitted_value(limit) : nullptr;
}

/// A branch may not be taken, so from its arms comes only what cannot fault or trap.
void Emitter::hoist_from(const ir::Region& region, bool may_fault, bool enters_branches) {
    const bool always_runs = &region == &fn_.body;
    const size_t fixed_axes = context_.schedule.layout == LaneLayout::Flat ? 0 : threads_.coordinates.size() - 1;
    const auto can_move = [&](const ir::Op& op) {
        if (op.code == Tid) return op.immediate < fixed_axes;
        if (op.code == BoundsCheck) return may_fault;
        const bool is_constant_row =
            op.code == ElementPtr && fn_.constant(op.operands[1]) && !fn_.constant(op.operands[2]);
        if (is_constant_row && done_for_row_.size() >= max_ops_before_constant_row) return false;
        if (is_pure(op.code)) return always_runs || (op.code != Div && op.code != Rem && !is_library_math(op.code));
        const bool is_repeatable = op.code == Load ? analyses_.aliases.is_read_only(op.operands[0]) : op.code == Check;
        return is_repeatable && always_runs && may_fault;
    };
    for (const ir::Op* op : region.ops) {
        if (op->code == If && enters_branches) {
            for (const ir::Region& arm : op->regions) hoist_from(arm, may_fault, true);
        }
        if (!can_move(*op) ||
            !llvm::all_of(op->operands, [&](ir::Value operand) { return get_emitted_value(operand); }))
            continue;
        done_for_row_.insert(op);
        if (op->code != BoundsCheck || always_runs || op->has(ir::OpFlag::Unchecked)) {
            emit(*op);
            // LLVM would turn a bool into a mask again for each vector.
            if (mask_ && enters_branches && op->results.size() == 1 && fn_.type(op->result()) == ir::Scalar::Bool)
                row_masks_[op->result().id] = get_vector(op->result());
            continue;
        }
        llvm::Value *extent = get_emitted_value(op->operands[1]),
                    *position = wrapped_index(*op, get_emitted_value(op->operands[0]), extent);
        llvm::Value* is_outside = b.CreateICmpUGE(position, b.CreateZExt(extent, position->getType()));
        define(op->results, b.CreateTrunc(position, b.getInt32Ty()));
        RowChecks& checks = row_checks_[&region];
        checks.any_fails = checks.any_fails ? b.CreateOr(checks.any_fails, is_outside) : is_outside;
        checks.each.emplace_back(op, is_outside);
    }
}

void Emitter::check_row(const ir::Region& arm) {
    const auto found = row_checks_.find(&arm);
    if (found == row_checks_.end()) return;
    const auto report = [&] {
        for (const auto& [op, fails] : found->second.each)
            emit_fault_if(*op, fails, get_emitted_value(op->operands[0]), get_emitted_value(op->operands[1]));
    };
    b.if_then(found->second.any_fails, report, SimdBuilder::BranchWeight::Unlikely);
}

}  // namespace weft::cpu
