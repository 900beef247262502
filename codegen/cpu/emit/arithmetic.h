#pragma once

#include "codegen/cpu/emit/simd_builder.h"

namespace weft::cpu {

/// Emits a legalized arithmetic op on `operands` that are all scalars or all vectors; only a select may have a scalar
/// condition with vector choices. `from` is the type of the last operand, and `to` that of the result. No operand of an
/// inactive lane can make it trap.
llvm::Value* emit_arithmetic(SimdBuilder& b, ir::Opcode code, ir::Scalar from, ir::Scalar to,
                             llvm::ArrayRef<llvm::Value*> operands);

}  // namespace weft::cpu
