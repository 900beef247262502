// Provides: hw_load_matrices hw_load_transposed_matrices multiply_f16 multiply_bf16
#pragma once

#include "types.cuh"

__device__ __forceinline__ void hw_load_matrices(u32* pairs, const char* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(u32(__cvta_generic_to_shared(row)))
                 : "memory");
}

__device__ __forceinline__ void hw_load_transposed_matrices(u32* pairs, const char* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(u32(__cvta_generic_to_shared(row)))
                 : "memory");
}

// `pairs` has the four registers of the left fragment, and then the two of the right one.
#if __CUDA_ARCH__ >= 800
__device__ __forceinline__ void hw_mma_f16(f32* sums, const u32* pairs) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]), "r"(pairs[4]), "r"(pairs[5]));
}

__device__ __forceinline__ void hw_mma_bf16(f32* sums, const u32* pairs) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]), "r"(pairs[4]), "r"(pairs[5]));
}

__device__ __forceinline__ void multiply_f16(f32* sums, const u32* pairs) { hw_mma_f16(sums, pairs); }
__device__ __forceinline__ void multiply_bf16(f32* sums, const u32* pairs) { hw_mma_bf16(sums, pairs); }
#else
__device__ __forceinline__ void hw_mma_f16_k8(f32* sums, u32 top, u32 bottom, u32 right) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(top), "r"(bottom), "r"(right));
}

__device__ __forceinline__ void multiply_f16(f32* sums, const u32* pairs) {
    hw_mma_f16_k8(sums, pairs[0], pairs[1], pairs[4]);
    hw_mma_f16_k8(sums, pairs[2], pairs[3], pairs[5]);
}

// These tensor cores lack bfloat16, so each lane fetches the pairs of its rows and columns.
__device__ __noinline__ f32 add_bf16_products(f32 sum, u32 left, u32 right, u32 column) {
    for (u32 pair = 0; pair < 4; ++pair) {
        const u32 a = __shfl_sync(~0u, left, (threadIdx.x & 28) + pair);
        const u32 b = __shfl_sync(~0u, right, (threadIdx.x % 4 * 2 + column) * 4 + pair);
        sum += __builtin_bit_cast(f32, a << 16) * __builtin_bit_cast(f32, b << 16);
        sum += __builtin_bit_cast(f32, a >> 16 << 16) * __builtin_bit_cast(f32, b >> 16 << 16);
    }
    return sum;
}

__device__ __forceinline__ void multiply_bf16(f32* sums, const u32* pairs) {
    for (u32 n = 0; n < 8; ++n) sums[n % 4] = add_bf16_products(sums[n % 4], pairs[n / 2], pairs[4 + n / 4], n % 2);
}
#endif
