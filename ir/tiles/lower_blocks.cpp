#include "ir/core/rewriter.h"
#include "ir/core/tile_ops.h"
#include "ir/passes/eliminate_redundant_loads.h"
#include "ir/passes/hoist_invariants.h"
#include "ir/passes/remove_dead_code.h"
#include "ir/passes/simplify.h"
#include "ir/passes/simplify_with_ranges.h"
#include "ir/tiles/passes.h"
#include "ir/tiles/split_composite_tiles.h"
#include "ir/tiles/version_interior_loops.h"

namespace weft::ir::tiles {
namespace {

/// In a tiled launch every block is full, and the last coordinate is the lane.
class TiledLaunch : public Rewriter {
public:
    TiledLaunch(const Function& from, Builder& into, int grid_rank, int block_dim)
        : Rewriter(from, into), grid_rank_(grid_rank), block_dim_(block_dim) {}

private:
    void rewrite(const Op& op) override {
        if (op.code == Opcode::ActiveLaneCount) return bind(op.result(), b.i32(block_dim_));
        const bool is_lane = op.code == Opcode::Tid && std::cmp_equal(op.immediate + 1, grid_rank_);
        is_lane ? bind(op.result(), emit_lane_id(b, block_dim_)) : copy(op);
    }

    int grid_rank_, block_dim_;
};

using PassCallback = Function (*)(const char*, Function);

Function without_dead_code(Function fn) {
    remove_dead_code(fn);
    return fn;
}

/// No dead code is removed between `insert_uniformity_checks` and the last use of the uniformity analysis, since that
/// could make a value less uniform.
class BlockLowering {
public:
    BlockLowering(const Specialization& specialization, const BlockTarget& target, const KernelOptions& options,
                  PassCallback after)
        : specialization_(specialization), target_(target), options_(options), after_(after) {}

    Function lower_to_loops(Function fn) const {
        check_tile_uses(fn);
        if (specialization_.blocks == BlockLayout::Tiled) {
            fn = finish("tiled_launch", simplify_with_ranges(rewrite_with<TiledLaunch>(fn, specialization_.grid_rank,
                                                                                       target_.block_dim)));
        }
        fn = finish("bufferize_loop_carried_tiles", bufferize_loop_carried_tiles(fn));
        fn = finish("lower_matmul", lower_matmul(fn, specialization_, target_));
        fn = finish("fuse_loops", eliminate_redundant_loads(fuse_loops(fn, specialization_), specialization_));
        return after_("run_in_first_lane", run_in_first_lane(fn, specialization_, target_.block_dim));
    }

    Function lower_to_vector(Function fn) const {
        fn = finish("split_composite_tiles", split_composite_tiles(fn));
        fn = after_("insert_uniformity_checks", insert_uniformity_checks(fn, specialization_, target_.block_dim));
        fn = after_("insert_barriers", insert_barriers(fn, specialization_));
        if (can_collapse_lane_loops(fn))
            fn = after_("collapse_lane_loops", collapse_lane_loops(fn, specialization_, target_.block_dim));
        fn = finish("split_at_barriers", split_at_barriers(fn, specialization_, target_.block_dim));
        fn = after_("version_interior_loops", version_interior_loops(fn));
        fn = after_("hoist_invariants", hoist_invariants(fn, specialization_));
        fn = after_("distribute_over_vector", distribute_over_vector(fn, specialization_, target_));
        fn = after_("transpose_gathered_tiles", transpose_gathered_tiles(fn));
        fn = after_("unroll_row_gathers", unroll_row_gathers(fn));
        return allocate("merge_gathers", merge_gathers(fn));
    }

    /// Padding and pipelining take more shared memory, but never so much that the kernel would run on fewer GPUs.
    Function lower_to_threads(const Function& fn) const {
        constexpr std::array<int64_t, 4> gpu_limits{64 << 10, 99 << 10, 163 << 10, 227 << 10};
        constexpr int max_stage_count = 3;
        const Function padded = after_("pad_rows", pad_rows(fn));
        Function fastest = lower_with_stages(padded, max_stage_count);
        if (SharedMemoryUsage(fastest).bytes <= gpu_limits[0]) return fastest;
        Function smallest = lower_with_stages(fn, 1);
        const auto* limit = std::ranges::lower_bound(gpu_limits, SharedMemoryUsage(smallest).bytes);
        for (int stage_count = max_stage_count; limit != gpu_limits.end() && stage_count > 0; --stage_count) {
            if (stage_count < max_stage_count) fastest = lower_with_stages(padded, stage_count);
            if (SharedMemoryUsage(fastest).bytes <= *limit) return fastest;
        }
        return smallest;
    }

private:
    Function finish(const char* pass, Function fn) const { return after_(pass, without_dead_code(std::move(fn))); }

    /// A kernel with a spin loop has a width of 1. Deterministic mode fixes the order of the lanes' atomics.
    bool can_collapse_lane_loops(const Function& fn) const {
        const int width = target_.vector_width;
        return target_.layout == BlockLayout::Tiled && width > 1 && target_.block_dim % width == 0 &&
               !(options_.deterministic && any_op(fn.body, [](const Op& op) { return op.code == Atomic; }));
    }

    Function lower_with_stages(const Function& loops, int stage_count) const {
        Function fn =
            after_("insert_uniformity_checks", insert_uniformity_checks(loops, specialization_, target_.block_dim));
        if (stage_count > 1) fn = after_("pipeline_loads", pipeline_loads(fn, specialization_, stage_count));
        const std::vector<ThreadLayout> layouts = assign_layouts(fn, specialization_, target_);
        fn = after_("insert_barriers", insert_barriers(fn, specialization_));
        return allocate("distribute_over_threads", distribute_over_threads(fn, specialization_, target_, layouts));
    }

    Function allocate(const char* pass, const Function& distributed) const {
        Function fn = finish(pass, simplify(simplify_with_ranges(distributed), options_.checked));
        allocate_shared_memory(fn, target_);
        return after_("allocate_shared_memory", std::move(fn));
    }

    const Specialization& specialization_;
    BlockTarget target_;
    const KernelOptions& options_;
    PassCallback after_;
};

}  // namespace

Function lower_blocks(Function entry, const Specialization& specialization, const KernelOptions& options,
                      const TargetInfo& device, PassCallback after) {
    const BlockTarget target{options.block_dim, device.vector_width, specialization.blocks, device.prefers_scalar_loop};
    const BlockLowering lowering(specialization, target, options, after);
    Function loops = lowering.lower_to_loops(std::move(entry));
    return target.has_threads() ? lowering.lower_to_threads(loops) : lowering.lower_to_vector(std::move(loops));
}

}  // namespace weft::ir::tiles
