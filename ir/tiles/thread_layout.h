#pragma once

#include <array>

#include "ir/core/tile_ops.h"
#include "ir/tiles/block_target.h"

namespace weft::ir::tiles {

/// Which thread of a GPU block owns each element of a tile. A thread owns `chunk_count` chunks of `vector_length`
/// consecutive elements. Element `n` of chunk `c` is its slot `c * vector_length + n`.
struct ThreadLayout {
    enum class Kind : uint8_t {
        Cyclic,  ///< Consecutive threads own consecutive chunks of the flattened tile, round after round.
        Grid,    ///< A grid of threads repeats over a matrix, so that each owns the product of some rows and columns.
        Fragments,  ///< A grid of warps partitions a matrix into the accumulator fragments of tensor cores.
    };

    Kind kind = Kind::Cyclic;
    int block_dim = 1;
    /// A cyclic layout has one row.
    int rows = 1, columns = 1;
    int vector_length = 1;
    /// The extents of the grid of threads or warps.
    int grid_rows = 1, grid_columns = 1;

    static ThreadLayout make_cyclic(int element_count, int vector_length, int block_dim);
    /// Returns the layout of the result of `matmul`, or nothing if the result does not fit in the threads' registers.
    static std::optional<ThreadLayout> choose_for(const MatMulOp& matmul, const BlockTarget& target);

    int get_chunk_count() const;
    int get_slot_count() const { return get_chunk_count() * vector_length; }

    /// Whether thread `lane` has a chunk number `chunk`.
    Value emit_is_active(Builder& b, Value lane, Value chunk) const;
    /// Returns the indices of the first element of a chunk in a shape of `extents`, which has as many elements as the
    /// tile. `chunk` must be a constant unless the layout is cyclic.
    Values emit_indices(Builder& b, Value lane, Value chunk, llvm::ArrayRef<int> extents) const;

    // For the layouts of matrices.
    /// Returns the first row and column of the thread `lane` in a grid layout, or of its warp in a fragment layout.
    std::array<Value, 2> emit_origin(Builder& b, Value lane) const;
    /// Returns the rows and columns from a thread's first element to the one in `slot`.
    std::array<int, 2> get_slot_offset(int slot) const;

    bool operator==(const ThreadLayout&) const = default;
};

/// Returns the extents of the `ForAll` `loop`, or none unless all are positive constants.
llvm::SmallVector<int, 4> get_constant_extents(const Function& fn, const Op& loop);

/// Division and remainder of i32 values that are not negative.
Value emit_quotient(Builder& b, Value dividend, Value divisor);
Value emit_remainder(Builder& b, Value dividend, Value divisor);

}  // namespace weft::ir::tiles
