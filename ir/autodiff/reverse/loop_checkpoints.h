#pragma once

#include <llvm/ADT/DenseSet.h>

#include "ir/core/builder.h"

// Binomial checkpointing (Griewank's schedule): reverses a loop with a fixed number of saved states. With 16 of them,
// each iteration runs again once in a loop of up to 17 iterations, and at most r times in one of C(16 + r, r): twice
// for 153, five times for 20,349 and eight times for 735,471.
namespace weft::ir::autodiff {

/// A loop to reverse. Its state is its carried values and the tiles that `save_tiles` and `restore_tiles` copy.
struct ReversibleLoop {
    Value trip_count;
    ValueList initial_state;
    int slot_count = 0;
    /// Accept an i32 below `slot_count`.
    llvm::function_ref<void(Value slot)> save_tiles, restore_tiles;
    /// Runs one iteration, and returns the next state.
    llvm::function_ref<Values(Value iteration, ValueList state)> advance;
    /// Runs the adjoint of one iteration, and returns the next adjoints.
    llvm::function_ref<Values(Value iteration, ValueList state, ValueList adjoints)> reverse;
};

/// The number of checkpoints for a loop that carries `state_count` values.
int choose_slot_count(const Function& fn, Value trip_count, size_t state_count);

/// Calls `loop.reverse` for each iteration from the last, and returns the final adjoints.
Values emit_reversed_loop(Builder& b, const ReversibleLoop& loop, ValueList adjoints);

/// If the tiles of `checkpoints` that the backward kernel `fn` still has are too large for shared memory, moves them to
/// the block's row of `Workspace::saved`. Returns the size of that row in bytes.
int64_t spill_checkpoints(Function& fn, const llvm::DenseSet<const Op*>& checkpoints, int block_dim, int grid_rank);

}  // namespace weft::ir::autodiff
