#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// Inline expansion of float32 `Exp` and `Log`, by range reduction and a minimax polynomial, for a CPU with fused
/// multiply-add. A call of the math library would spill every vector register and serialize independent evaluations.
/// The expansions are branch-free, have an error below 1 ulp and return C's special values. Accepts and returns legal
/// IR.
Function expand_math(const Function& fn);

}  // namespace weft::ir
