#include "ir/passes/color_stack_slots.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/MapVector.h>

#include <algorithm>

#include "ir/core/op_views.h"

namespace weft::ir {
namespace {

/// The positions of the first and last access, in program order.
struct LiveRange {
    const Op* alloca = nullptr;
    Scalar type = Scalar::Bool;
    size_t first = 0, last = 0;
};

class LiveRangeFinder {
public:
    LiveRangeFinder(const Function& fn, llvm::ArrayRef<Op*> allocas) : fn_(fn) {
        for (const Op* alloca : allocas) roots_[alloca->result().id] = alloca;
        visit(fn.body);
    }

    /// In ascending order of `first`.
    llvm::MapVector<const Op*, LiveRange> ranges;

private:
    void visit(const Region& region) {
        for (const Op* op : region.ops) {
            const size_t position = ++position_;
            const Op* alloca = op->operands.empty() ? nullptr : roots_.lookup(op->operands[0].id);
            if (alloca && op->code == Opcode::ElementPtr) roots_[op->result().id] = alloca;
            if (alloca && is_access(op->code)) {
                const LiveRange range{alloca, fn_.type(AccessOp{*op}.get_values()[0]), position};
                ranges.try_emplace(alloca, range).first->second.last = position;
            }
            for (const Region& inner : op->regions) visit(inner);
            if (op->code != Opcode::Loop) continue;
            for (LiveRange& range : ranges.values()) {
                if (range.first < position && range.last > position) range.last = position_;
            }
        }
    }

    const Function& fn_;
    llvm::DenseMap<uint32_t, const Op*> roots_;
    size_t position_ = 0;
};

}  // namespace

void color_stack_slots(Function& fn, llvm::ArrayRef<Op*> allocas) {
    std::vector<LiveRange> slots;
    llvm::DenseMap<uint32_t, Value> replacements;
    for (const LiveRange& range : LiveRangeFinder(fn, allocas).ranges.values()) {
        const auto slot = std::ranges::find_if(slots, [&](const LiveRange& other) {
            return other.last < range.first && other.type == range.type &&
                   other.alloca->immediate == range.alloca->immediate;
        });
        if (slot == slots.end()) {
            slots.push_back(range);
            continue;
        }
        slot->last = range.last;
        replacements[range.alloca->result().id] = slot->alloca->result();
    }
    llvm::erase_if(fn.body.ops,
                   [&](const Op* op) { return op->code == Opcode::Alloca && replacements.contains(op->result().id); });
    walk_mutable(fn.body, [&](Op& op) {
        if (!op.operands.empty()) op.operands[0] = replacements.lookup_or(op.operands[0].id, op.operands[0]);
    });
}

}  // namespace weft::ir
