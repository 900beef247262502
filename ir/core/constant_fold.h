#pragma once

#include <span>

#include "ir/core/op_info.h"

namespace weft::ir {

/// Constant folding: evaluates an arithmetic op other than `Convert` and `Bitcast`, on valid operands that are not
/// halves. This is the reference semantics of each op. Library math may differ from a device's in the last digit.
Constant fold(Opcode code, std::span<const Constant> operands);

/// The identity element of the arithmetic atomic `op`: the operand that leaves every element unchanged.
Constant get_atomic_identity(AtomicOp op, Scalar type);

}  // namespace weft::ir
