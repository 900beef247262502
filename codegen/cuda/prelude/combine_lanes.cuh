// Provides: combine_lanes
#pragma once

#include "types.cuh"

// Warp aggregation: reduces `values` over the active lanes whose `at` has the same low 32 bits. The lowest lane of
// each group receives the result and returns true.
template <class T, int N, T update(T, T)>
__device__ __forceinline__ bool combine_lanes(char* at, T (&values)[N]) {
    const u32 lanes = __activemask(), lane = threadIdx.x % 32, peers = __match_any_sync(lanes, u32(u64(at)));
    const u32 rank = __popc(peers & ((1u << lane) - 1));
    u32 above = peers & (~1u << lane);
#pragma unroll 1
    for (u32 round = 1; __any_sync(lanes, above); round *= 2) {
        for (T& value : values) {
            const T other = __shfl_sync(lanes, value, above ? __ffs(above) - 1 : lane);
            if (above) value = update(value, other);
        }
        above &= __ballot_sync(lanes, !(rank & round));
    }
    return rank == 0;
}
