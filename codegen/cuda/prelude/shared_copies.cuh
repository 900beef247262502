// Provides: init_shared_copy merge_shared_copy
#pragma once

#include "abi.cuh"
#include "shared_memory.cuh"

// Fills the block's private copy of a small array with `identity`.
template <class Bits>
__device__ __forceinline__ void init_shared_copy(const ReductionTarget target, Bits identity) {
#pragma unroll 1
    for (u32 at = threadIdx.x * sizeof(Bits); at < u32(target.bytes); at += block_dim * sizeof(Bits))
        *(Bits*)(hw_shared() + target.shared + at) = identity;
}

// Applies each cell of the copy that differs from `identity` to the array.
template <class T, T apply(char*, T), class Bits>
__device__ __forceinline__ void merge_shared_copy(const ReductionTarget target, Bits identity) {
#pragma unroll 1
    for (u32 at = threadIdx.x * sizeof(Bits); at < u32(target.bytes); at += block_dim * sizeof(Bits)) {
        const Bits bits = *(Bits*)(hw_shared() + target.shared + at);
        if (bits != identity) apply(target.cells + at, __builtin_bit_cast(T, bits));
    }
}
