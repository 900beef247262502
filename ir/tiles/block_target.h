#pragma once

#include <algorithm>

#include "ir/launch/specialization.h"
#include "ir/launch/target_info.h"

namespace weft::ir::tiles {

/// The execution model that blocks are lowered for.
struct BlockTarget {
    int block_dim;
    /// The width of the SIMD vector that runs a whole block, or zero if each lane of the block is a GPU thread.
    int vector_width;
    BlockLayout layout;
    decltype(TargetInfo::prefers_scalar_loop) prefers_scalar_loop;

    static constexpr int warp_size = 32;

    /// Whether every warp has all its threads.
    bool has_full_warps() const { return has_threads() && layout == BlockLayout::Tiled && block_dim % warp_size == 0; }
    bool has_threads() const { return vector_width == 0; }
    /// Returns how much of one tile a GPU thread may hold: half of its 256 registers, or of its share of the block's
    /// 65,536.
    int get_max_register_bytes() const { return std::min(256, 65536 / block_dim) / 2 * 4; }
};

}  // namespace weft::ir::tiles
