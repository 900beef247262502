// Provides: copy_async commit_copies wait_for_copies
#pragma once

#include "pack.cuh"
#include "types.cuh"

#if __CUDA_ARCH__ >= 800
// Only copies of 16 bytes can bypass the L1 cache.
template <int size>
__device__ __forceinline__ void hw_copy_async(char* destination, const char* source, u32 source_size) {
    const u32 address = u32(__cvta_generic_to_shared(destination));
    if (size == 16) {
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(source), "r"(source_size)
                     : "memory");
    } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(source), "n"(size),
                     "r"(source_size)
                     : "memory");
    }
}

__device__ __forceinline__ void hw_commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int pending_count>
__device__ __forceinline__ void hw_wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(pending_count) : "memory");
}
#endif

// Before sm_80 the copies are synchronous.
template <int size>
__device__ __forceinline__ void copy_async(char* destination, const char* source, bool is_enabled) {
#if __CUDA_ARCH__ >= 800
    hw_copy_async<size>(destination, source, is_enabled ? size : 0);
#else
    typedef Pack<u32, size / 4> Words;
    *(Words*)destination = is_enabled ? *(const Words*)source : Words{};
#endif
}

__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
    hw_commit_copies();
#endif
}

template <int pending_count>
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
    hw_wait_for_copies<pending_count>();
#endif
}
