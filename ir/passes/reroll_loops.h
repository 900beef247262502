#pragma once

#include "ir/launch/specialization.h"

namespace weft::ir {

/// Loop rerolling. Keeps large vectors and matrices in stack buffers, and replaces their straight-line code by loops:
/// loads, stores, element-wise ops, transposes, the results of branches and loops, and each `MatrixProduct`. Machine
/// code generation takes most of a compilation, and its time then does not grow with the size of such values.
/// Every scalar is computed by the same ops as before, so results keep their bits. Needs legalized IR.
Function reroll_loops(Function fn, const Specialization& specialization, bool has_fma);

}  // namespace weft::ir
