#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// The constraint graph of a points-to analysis: how pointers flow between the values of a function in SSA form.
/// The alias analyses differ in what they propagate along it.
struct PointerFlow {
    explicit PointerFlow(const Function& fn);

    /// `to` may have the value of `from`, through a select, a branch or a loop.
    struct Edge {
        Value to;
        /// May be a constant, such as the null pointer of an unset variable.
        Value from;
        /// Whether an `ElementPtr` adds an offset on the way.
        bool is_offset = false;
    };

    /// In program order, so that a propagation converges in few rounds.
    std::vector<Edge> edges;
    /// The other pointers that ops define: allocations, loads, casts and calls. In program order.
    Values origins;
    /// The pointers that are stored to memory.
    Values stored;
};

}  // namespace weft::ir
