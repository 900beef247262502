#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// Legalization: expands the cases that the IR defines and the hardware does not, so that every back end can emit
/// each op as one instruction or C operator, with identical results. Afterwards:
/// - an integer `Div` or `Rem` never has a zero divisor, and never overflows;
/// - a shift count is less than the width;
/// - a `Convert` from a float to an integer is only used where the value fits;
/// - nothing converts to or from bfloat16, which is only loaded, stored, selected, bitcast and updated atomically;
/// - a float `Rem` is only reached for huge quotients, if the machine has fused multiply-add;
/// - an `Fma` is a product and a sum, if it has not;
/// - a `ThreadPrivate` atomic is a load and a store.
Function legalize(const Function& fn, bool has_fma);

/// The new content of an element after an atomic, as a function of (old, value) or, for a swap, (old, expected,
/// value). It is legalized. A back end emits it where the machine lacks the atomic.
Function build_atomic_update(AtomicOp op, Scalar type);

}  // namespace weft::ir
