// Provides: number_block begin_block_turn end_block_turn
#pragma once

#include "faults.cuh"
#include "shared_memory.cuh"

// A ticket lock for blocks. `block_counters` holds the number of blocks that have started, and of the finished turns.
// Blocks are numbered as they start, so that none waits for one that is not resident yet.
__device__ __forceinline__ u32 number_block(u32* block_counters) {
    if (threadIdx.x == 0) *(u32*)hw_shared() = atomicAdd(block_counters, 1u);
    hw_barrier();
    const u32 block = *(u32*)hw_shared();
    hw_barrier();
    return block;
}
__device__ __forceinline__ void begin_block_turn(const LaunchRange& range, u32* block_counters, u32 thread) {
    if (threadIdx.x == 0) {
        while (hw_load_relaxed(block_counters + 1) != thread / block_dim) exit_after_fault(range);
        hw_fence();
    }
    hw_barrier();
}
__device__ __forceinline__ void end_block_turn(u32* block_counters) {
    hw_barrier();
    if (threadIdx.x == 0) {
        hw_fence();
        atomicAdd(block_counters + 1, 1u);
    }
}
