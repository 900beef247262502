#include "codegen/cpu/analysis/row_locks.h"

#include "ir/analysis/alias.h"

namespace weft::cpu {
namespace {

/// Returns the index of `address` on the first axis of `array`, or no value if later steps may leave that row.
ir::Value find_row_index(const ir::Function& fn, ir::Value address, const ir::ArrayArgument& array) {
    const int rank = array.type.rank();
    const ir::ValueList parts = ir::ValueList(fn.body.params).drop_front(array.first_scalar);
    const ir::ValueList strides = parts.slice(1 + rank, rank);
    for (const ir::Op* step; (step = fn.defined_by(address, ir::Opcode::ElementPtr)); address = step->operands[0]) {
        const ir::Value stride = step->operands[2];
        if (step->operands[0] == parts[0]) return stride == strides[0] ? step->operands[1] : ir::Value{};
        if (!fn.constant(stride) && !llvm::is_contained(strides.drop_front(), stride)) break;
    }
    return {};
}

}  // namespace

RowLocks find_row_locks(const ir::Function& fn, const ir::Specialization& specialization, const LaneAnalysis& lanes) {
    const ir::AliasAnalysis aliases(fn, specialization);
    llvm::DenseMap<ir::AliasAnalysis::AliasSet, llvm::SmallVector<const ir::Op*>> updates;
    walk(fn.body, [&](const ir::Op& op) {
        if (op.code != ir::Opcode::Atomic && op.code != ir::Opcode::Call) return;
        aliases.for_each_access(op, [&](ir::UnderlyingObject object, bool writes) {
            if (writes) updates[aliases.get_alias_set(object)].push_back(&op);
        });
    });
    RowLocks locks;
    if (updates.contains(ir::AliasAnalysis::unknown_alias_set)) return locks;
    for (const ir::ArrayArgument& array : get_array_arguments(fn)) {
        if (array.type.array_kind() != ir::ArrayKind::Plain ||
            !(specialization.fact(array.first_scalar) & ir::Specialization::distinct_elements))
            continue;
        const auto ops = updates.lookup(aliases.get_alias_set(aliases.get_object(fn.body.params[array.first_scalar])));
        const auto is_in_uniform_row = [&](const ir::Op* op) {
            if (op->code != ir::Opcode::Atomic || op->mode != ir::AtomicMode::Hardware) return false;
            const ir::Value row = find_row_index(fn, op->operands[0], array);
            return row && lanes.shape(row).is_uniform();
        };
        const auto has_varying_address = [&](const ir::Op* op) { return !lanes.shape(op->operands[0]).is_uniform(); };
        if (!llvm::all_of(ops, is_in_uniform_row) || llvm::none_of(ops, has_varying_address)) continue;
        for (const ir::Op* op : ops) locks[op] = find_row_index(fn, op->operands[0], array);
    }
    return locks;
}

}  // namespace weft::cpu
