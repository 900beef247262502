// Provides: hw_exit hw_fence hw_barrier hw_load_relaxed
#pragma once

#include "types.cuh"

__device__ __forceinline__ void hw_exit() {
    asm volatile("exit;");
    __builtin_unreachable();
}

__device__ __forceinline__ void hw_fence() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }

__device__ __forceinline__ void hw_barrier() { asm volatile("barrier.sync 0;" ::: "memory"); }

__device__ __forceinline__ u32 hw_load_relaxed(const u32* at) {
    u32 word;
    asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(word) : "l"(at) : "memory");
    return word;
}
