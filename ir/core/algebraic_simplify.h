#pragma once

#include "ir/core/builder.h"

namespace weft::ir {

/// Algebraic simplification: a cheaper value that equals `code` applied to `operands` for all inputs, NaN and signed
/// zero included, or no value. A commutative op has its constant operand last.
Value apply_identities(Builder& b, Opcode code, ValueList operands);

}  // namespace weft::ir
