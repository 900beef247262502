#pragma once

#include "ir/diagnostics/diagnostic.h"
#include "ir/tiles/thread_layout.h"

// The passes that lower block ops to loops that a back end can emit. Each accepts the entry of a kernel in SSA form, in
// which the functions that contain block ops are inlined.
namespace weft::ir::tiles {

/// Runs the passes below in order, and calls `after` on each result. The remaining block ops are `LaneId`,
/// `ActiveLaneCount`, `Tile` and `Shuffle`; with threads also `Barrier` and the ops of tensor cores and asynchronous
/// copies; on a vector also `Extent` and `SetLaneBase`, and `Tid` is then that of the block's first thread.
Function lower_blocks(Function entry, const Specialization& specialization, const KernelOptions& options,
                      const TargetInfo& device, Function (*after)(const char*, Function));

/// Throws `CompileError` for a collective op inside a `ForAll`, and for a `view_copy` that a write makes differ from
/// its view while both are in use. Removes the `view_copy` marks.
void check_tile_uses(Function& fn);

/// Bufferization. A `Tile` op has one address, but a variable may hold the tile of an earlier iteration. Such a
/// variable gets its own buffer, into which each iteration copies. An unset variable gets a tile of zeros. Throws
/// `CompileError` if a variable with a buffer may also hold a view.
Function bufferize_loop_carried_tiles(const Function& fn);

constexpr const char* unreached_message = "only some lanes of the block reach this operation, which needs all of them";

/// Lets the first lane run the collective ops of a divergent branch if they work on single elements, as in
/// `if lane == 0: wp.tile_atomic_add(total, wp.tile_sum(t))`.
Function run_in_first_lane(const Function& fn, const Specialization& specialization, int block_dim);

/// Register blocking: lowers each `MatMul` to `ForAll`s that keep a block of the result in registers. A `MatMul` whose
/// result has a `ThreadLayout` remains, with operands that `distribute_over_threads` can read.
Function lower_matmul(const Function& fn, const Specialization& specialization, const BlockTarget& target);

/// Loop fusion: merges `ForAll`s of one shape that have no dependence between different indices, so that
/// `eliminate_redundant_loads` and `remove_dead_code` can remove the intermediate tiles.
Function fuse_loops(const Function& fn, const Specialization& specialization);

/// Array padding: lengthens the rows of the tiles that a warp reads by columns, to avoid shared memory bank conflicts.
Function pad_rows(const Function& fn);

/// Where a collective op needs a uniform value and the analysis cannot prove one, broadcasts the first lane's value and
/// checks the others against it. A branch or loop in which lanes may communicate through a tile is versioned, so that
/// it can have barriers for as long as the lanes take one path.
Function insert_uniformity_checks(const Function& fn, const Specialization& specialization, int block_dim);

/// Software pipelining: a loop that loads the operands of a `MatMul` from read-only arrays copies them asynchronously,
/// `stage_count - 1` iterations ahead, into a ring of `stage_count` buffers. Inserts the barriers that the copies need.
Function pipeline_loads(const Function& fn, const Specialization& specialization, int stage_count);

/// Chooses the `ThreadLayout` of each `MatMul` and each `ForAll` of constant shape. A tile whose users all access only
/// the elements that they own is promoted to registers, and shares their layout. Returns the layouts, and sets the
/// `immediate` of each such op to one more than the index of its layout.
std::vector<ThreadLayout> assign_layouts(Function& fn, const Specialization& specialization, const BlockTarget& target);

/// Inserts a `Barrier` between conflicting accesses of different lanes, in uniform control flow.
Function insert_barriers(const Function& fn, const Specialization& specialization);

/// Loop collapsing, for a tiled launch: turns `for i in range(lane, n, block_dim)`, `if lane < n` and `if lane == 0`
/// into a `ForAll` over only the indices that do any work. Index `i` of such a loop stands for lane `i % block_dim`, so
/// its indices must run in ascending order, in vectors whose width divides `block_dim`. The kernel has no spin loop.
Function collapse_lane_loops(const Function& fn, const Specialization& specialization, int block_dim);

/// Loop fission at barriers: makes the function run a whole block. Uniform ops run once, and each segment of the other
/// ops between collective ops becomes a `ForAll` over the lanes. Values that are live across segments are spilled to
/// tiles.
Function split_at_barriers(const Function& fn, const Specialization& specialization, int block_dim);

/// Strip mining: vectorizes the last axis of each `ForAll`, and reduces across the vector with shuffles. A loop over
/// the lanes stays scalar if the target's cost model prefers that.
Function distribute_over_vector(const Function& fn, const Specialization& specialization, const BlockTarget& target);

/// Layout selection, after `distribute_over_vector`: stores a tile of a few rows by columns if its lanes mostly gather
/// whole columns, as in `t[0, i], t[1, i], t[2, i]`, so that `merge_gathers` applies.
Function transpose_gathered_tiles(const Function& fn);

/// Unrolls a short loop in which each lane reads along its own row, as in `total += a[lane, j] * x[j]`, by four, so
/// that `merge_gathers` applies.
Function unroll_row_gathers(const Function& fn);

/// Load coalescing, after `distribute_over_vector`: gathers of up to four consecutive words, as in `t[i], t[i + 1]`,
/// become one load for each lane. Their bounds checks move up to the first of them.
Function merge_gathers(const Function& fn);

/// Distributes each `ForAll` and `MatMul` over the threads by its layout, or else cyclically, and replaces the promoted
/// tiles with SSA values. The iterations of a chunk are unrolled and jammed, so that their accesses merge.
Function distribute_over_threads(const Function& fn, const Specialization& specialization, const BlockTarget& target,
                                 llvm::ArrayRef<ThreadLayout> layouts);

/// First-fit allocation by live range: assigns each `Tile` an offset in shared memory.
void allocate_shared_memory(Function& fn, const BlockTarget& target);

/// For deterministic mode on a GPU, after `lower_blocks` and `plan_atomics`: the lanes run each statement that has an
/// atomic whose order matters one after another. Throws `CompileError` if they could then wait for each other.
Function serialize_atomics(const Function& fn, int block_dim);

/// The shared memory that a block needs after `allocate_shared_memory`.
struct SharedMemoryUsage {
    explicit SharedMemoryUsage(const Function& entry);
    SharedMemoryUsage() = default;

    /// Throws `CompileError` if `bytes` exceeds `limit`.
    void require_at_most(int64_t limit, std::string_view device) const;

    int64_t bytes = 0;

private:
    Location kernel_;
    std::vector<Diagnostic> largest_;
};

}  // namespace weft::ir::tiles
