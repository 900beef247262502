// Selecting the schedule. atomic_strategies.cpp has the rest of the plan.
#include "codegen/cuda/plan.h"

#include "ir/analysis/spin_loops.h"

namespace weft::cuda {
namespace {

using enum ir::Opcode;
using ir::Op;

/// An op by which the threads of a block may work together, so that each must be a thread of the GPU.
bool is_cooperative(const Op& op) { return op.callee && op.callee->info.native; }

/// How many hardware atomics one run of a region can reach: 0, 1, or more.
int count_hardware_atomics(const ir::Region& region) {
    int count = 0;
    for (const Op* op : region.ops) {
        if (op->code == If) {
            count += std::max(count_hardware_atomics(op->regions[0]), count_hardware_atomics(op->regions[1]));
        } else if (op->code == Loop || op->code == Call) {
            count += ir::any_op(op->callee ? op->callee->body : op->regions[0], is_hardware_atomic) ? 2 : 0;
        } else {
            count += is_hardware_atomic(*op);
        }
    }
    return count;
}

/// Whether each thread's only hardware atomic adds to an integer counter that nothing else touches.
bool has_only_ordered_counters(const ir::Function& entry, const ir::AliasAnalysis& memory) {
    if (count_hardware_atomics(entry.body) > 1) return false;
    std::vector<const Op*> counters;
    llvm::SmallDenseSet<ir::AliasAnalysis::AliasSet, 8> others;
    ir::walk(entry.body, [&](const Op& op) {
        if (is_hardware_atomic(op)) return counters.push_back(&op);
        memory.for_each_access(op, [&](ir::UnderlyingObject root, bool) { others.insert(memory.get_alias_set(root)); });
    });
    return llvm::all_of(counters, [&](const Op* op) {
        const ir::UnderlyingObject root = memory.get_object(op->operands[0]);
        const ir::Scalar type = entry.type(op->result());
        return op->atomic == ir::AtomicOp::Add && op->results.size() == 1 && is_integer(type) &&
               size_of(type) == size_of(entry.type(counters[0]->result())) && root &&
               memory.get_parameter_index(root) &&
               llvm::none_of(others, [&](auto group) { return memory.may_alias(group, memory.get_alias_set(root)); });
    });
}

}  // namespace

KernelPlan::KernelPlan(const ir::Kernel& kernel, const ir::Specialization& specialization,
                       const ir::AliasAnalysis& memory, const SizeSpecialization* sizes)
    : has_cooperative_threads(kernel.options.block_dim > 0 || ir::any_op(kernel.entry->body, is_cooperative)),
      divisibility(*kernel.entry, specialization) {
    const ir::Function& entry = *kernel.entry;
    if (!ir::any_op(entry.body, [](const Op& op) { return op.code == Atomic; })) return;
    const bool needs_own_threads = has_cooperative_threads || has_spin_loop(entry, memory);
    if (kernel.options.deterministic && ir::any_op(entry.body, is_hardware_atomic))
        select_ordered_schedule(entry, memory, needs_own_threads);
    if (schedule == Schedule::Serial) return;
    select_atomic_strategies(kernel, specialization, memory, sizes, schedule == Schedule::Direct && !needs_own_threads);
}

void KernelPlan::find_block_turn(const ir::Function& entry) {
    for (const Op* op : entry.body.ops) {
        const auto is_ordered = [](const Op& each) {
            return each.code == Atomic && each.mode == ir::AtomicMode::Hardware;
        };
        const bool has_atomic =
            is_ordered(*op) || (op->callee && ir::any_op(op->callee->body, is_ordered)) ||
            llvm::any_of(op->regions, [&](const ir::Region& region) { return ir::any_op(region, is_ordered); });
        if (!has_atomic) continue;
        if (!turn_first_op) turn_first_op = op;
        turn_last_op = op;
        schedule = Schedule::OrderedBlocks;
    }
}

void KernelPlan::select_ordered_schedule(const ir::Function& entry, const ir::AliasAnalysis& memory,
                                         bool needs_own_threads) {
    if (ir::any_op(entry.body, is_cooperative)) {
        throw ir::CompileError({.location = entry.info.location,
                                .message = "deterministic mode cannot order the atomics of a kernel whose threads "
                                           "may work together in a block",
                                .category = ir::DiagnosticCategory::Determinism});
    }
    const auto add_remark = [&](const char* text) {
        remarks.push_back({ir::Severity::Remark, entry.info.location, text});
    };
    if (has_cooperative_threads) {
        find_block_turn(entry);
        if (schedule != Schedule::Direct)
            add_remark("blocks run their atomics one after another, since their order matters");
    } else if (!needs_own_threads && has_only_ordered_counters(entry, memory)) {
        schedule = Schedule::OrderedBlocks;
        add_remark("blocks update the counter in order, by a chained scan");
    } else {
        schedule = Schedule::Serial;
        add_remark("the threads run one after another, since the order of their atomics matters");
    }
}

}  // namespace weft::cuda
