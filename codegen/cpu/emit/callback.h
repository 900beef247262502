#pragma once

#include "codegen/cpu/emit/simd_builder.h"

namespace weft::cpu {

/// Emits a call of the `ir::Callback` whose address is the first of `operands`. `mask` is null for scalar code.
void emit_callback(SimdBuilder& b, llvm::ArrayRef<llvm::Value*> operands, llvm::Value* mask, llvm::Value* scratch,
                   uint64_t scratch_bytes);

}  // namespace weft::cpu
