#include "codegen/cpu/analysis/interleaved_locals.h"

#include "ir/core/op_views.h"

namespace weft::cpu {

using enum ir::Opcode;

llvm::DenseMap<uint32_t, int> find_interleaved_locals(const ir::Function& fn) {
    constexpr int unused = 0, ineligible = -1;
    llvm::DenseMap<uint32_t, uint32_t> roots;
    llvm::DenseMap<uint32_t, int> sizes;
    const auto note = [&](ir::Value pointer, int size) {
        const auto root = roots.find(pointer.id);
        if (root == roots.end()) return;
        int& common_size = sizes[root->second];
        common_size = common_size == unused || common_size == size ? size : ineligible;
    };
    walk(fn.body, [&](const ir::Op& op) {
        if (op.code == Alloca) roots[op.result().id] = op.result().id;
        if (op.code == ElementPtr && roots.contains(op.operands[0].id)) {
            const uint32_t root = roots[op.operands[0].id];
            roots[op.result().id] = root;
        }
        if (op.code == Load || op.code == Store) {
            for (const ir::Value value : ir::AccessOp{op}.get_values()) note(op.operands[0], size_of(fn.type(value)));
        }
        const bool takes_address = op.code == ElementPtr || op.code == Load || op.code == Store;
        for (const ir::Value operand : ir::ValueList(op.operands).drop_front(takes_address)) note(operand, ineligible);
    });
    const auto escape = [&](const ir::Region& region) {
        for (const ir::Value value : region.yields) note(value, ineligible);
    };
    if (!roots.empty()) walk(fn.body, [&](const ir::Op& op) { llvm::for_each(op.regions, escape); });
    escape(fn.body);

    llvm::DenseMap<uint32_t, int> interleaved;
    for (const auto& [pointer, root] : roots) {
        if (sizes[root] > 0) interleaved[pointer] = sizes[root];
    }
    return interleaved;
}

}  // namespace weft::cpu
