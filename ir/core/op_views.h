#pragma once

#include "ir/core/function.h"

// Typed views that name the operands, regions and results of an op.
namespace weft::ir {

/// A `Load`, `Store` or `Atomic`.
struct AccessOp {
    const Op& op;

    Value get_address() const { return op.operands[0]; }
    /// The values that a store writes, or that a load or atomic returns: one for each of `op.offsets`.
    ValueList get_values() const { return op.code == Opcode::Store ? ValueList(op.operands).drop_front() : op.results; }
};

struct IfOp {
    const Op& op;

    Value get_condition() const { return op.operands[0]; }
    const Region& get_then_region() const { return op.regions[0]; }
    const Region& get_else_region() const { return op.regions[1]; }
};

/// The lists of initial, carried and next values are parallel to `op.results`.
struct LoopOp {
    const Op& op;

    Value get_count() const { return op.operands[0]; }
    const Region& get_body() const { return op.regions[0]; }
    Value get_iteration() const { return get_body().params[0]; }
    /// The bool that the body yields, which ends the loop if it is false.
    Value get_continue_condition() const { return get_body().yields[0]; }
    ValueList get_initial_values() const { return ValueList(op.operands).drop_front(); }
    ValueList get_carried_values() const { return ValueList(get_body().params).drop_front(); }
    ValueList get_next_values() const { return ValueList(get_body().yields).drop_front(); }
};

}  // namespace weft::ir
