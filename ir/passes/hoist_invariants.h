#pragma once

#include "ir/launch/specialization.h"

namespace weft::ir {

/// Loop-invariant code motion. Bounds checks and loads are hoisted too, under a guard that the loop runs at least once;
/// LLVM would not hoist an op that can fault. Needs SSA form.
Function hoist_invariants(const Function& fn, const Specialization& specialization);

}  // namespace weft::ir
