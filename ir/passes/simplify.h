#pragma once

#include "ir/launch/specialization.h"

namespace weft::ir {

/// Control-flow simplification, on top of the builder's: folds a branch whose condition an enclosing branch decides,
/// if-converts a branch over a few pure ops, and fully unrolls short loops of constant trip count. If `checked` is
/// false, removes every check. Needs SSA form.
Function simplify(const Function& fn, bool checked = true);

/// Runs `simplify` on a kernel's entry, with constants for the strides, index pointers and grid axes that
/// `specialization` fixes.
Function specialize(const Function& entry, const Specialization& specialization, bool checked = true);

}  // namespace weft::ir
