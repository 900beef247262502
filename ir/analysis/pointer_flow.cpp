#include "ir/analysis/pointer_flow.h"

#include "ir/core/op_views.h"

namespace weft::ir {
namespace {

using enum Opcode;

void collect_flow(const Function& fn, const Region& region, PointerFlow& flow) {
    const auto is_pointer = [&](Value value) { return fn.type(value) == Scalar::Ptr; };
    const auto connect = [&](ValueList targets, ValueList sources) {
        for (size_t n = 0; n < targets.size(); ++n) {
            if (is_pointer(targets[n])) flow.edges.push_back({targets[n], sources[n]});
        }
    };
    for (const Op* op : region.ops) {
        const LoopOp loop{*op};
        if (op->code == Loop) connect(loop.get_carried_values(), loop.get_initial_values());
        for (const Region& inner : op->regions) collect_flow(fn, inner, flow);
        switch (op->code) {
            case ElementPtr: flow.edges.push_back({op->result(), op->operands[0], true}); break;
            case Select:
                for (const int choice : {1, 2}) connect(op->results, op->operands[choice]);
                break;
            case If:
                for (const Region& arm : op->regions) connect(op->results, arm.yields);
                break;
            case Loop:
                connect(loop.get_carried_values(), loop.get_next_values());
                connect(op->results, loop.get_carried_values());
                break;
            case Store: llvm::copy_if(AccessOp{*op}.get_values(), std::back_inserter(flow.stored), is_pointer); break;
            default: llvm::copy_if(op->results, std::back_inserter(flow.origins), is_pointer);
        }
    }
}

}  // namespace

PointerFlow::PointerFlow(const Function& fn) { collect_flow(fn, fn.body, *this); }

}  // namespace weft::ir
