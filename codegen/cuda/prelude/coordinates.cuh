// Provides: split_position
#pragma once

#include "abi.cuh"

// Returns the coordinate on `axis`, and reduces `position` to the row-major position on the preceding axes.
__device__ __forceinline__ i32 split_position(u32& position, const Axis& axis) {
    const u32 sum = position + axis.start;
    position = u32((u64(__umulhi(sum, axis.magic)) + sum) >> axis.shift);
    return i32(sum - position * axis.extent);
}
