#pragma once

#include "ir/autodiff/reverse/reverse.h"

// Gradients of kernels whose lanes work together on tiles. Each tile has a shadow tile of gradients, so the adjoint of
// every tile builtin follows from those of loads, stores, sums and products.
//
// The forward kernel saves nothing. The backward kernel runs the block again, copying a tile before each op that
// changes it, and reaches the state before an iteration from checkpoints. Whatever of this no adjoint needs is dead
// code. A running sum needs none.
namespace weft::ir::autodiff {

/// Leaves only what the rest can differentiate: calls are inlined as by `flatten`, tiles are not carried by loops,
/// and each reduction of floats that is not a sum is a tree of ordinary loops.
Function normalize_tile_kernel(const Kernel& kernel, const Specialization& specialization);

/// The primal as an ordinary function.
Function write_block_forward(const Analysis& analysis);

struct BlockBackward {
    Function fn;
    /// See `Derivative::block_bytes`.
    int64_t block_bytes = 0;
};

/// Adds the memories that it reads to `read_by_adjoint`. Throws `CompileError` if it needs what cannot be computed
/// again.
BlockBackward write_block_backward(const Analysis& analysis, AdjointGenerator& generator, const KernelOptions& options,
                                   int grid_rank, llvm::DenseSet<const AliasClass*>& read_by_adjoint);

}  // namespace weft::ir::autodiff
