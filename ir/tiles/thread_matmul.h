#pragma once

#include "ir/tiles/thread_layout.h"

namespace weft::ir::tiles {

/// Whether `emit_thread_matmul` can read `operand`, whose address is a multiple of `alignment`, for a result in
/// `layout`.
bool is_readable_operand(const MatrixView& operand, int alignment, const ThreadLayout& layout);

/// Adds the product of the operands of `matmul` to `sums`, which are the slots of the active thread `lane` in `layout`.
/// Returns the new sums.
Values emit_thread_matmul(Builder& b, const MatMulOp& matmul, const ThreadLayout& layout, Value lane, ValueList sums);

}  // namespace weft::ir::tiles
