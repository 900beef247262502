// Provides: hw_add_f16 hw_add_bf16
#pragma once

#include "types.cuh"

__device__ __forceinline__ f16 hw_add_f16(char* at, f16 x) {
    f16 old;
    asm volatile("atom.add.noftz.f16 %0, [%1], %2;" : "=h"(old) : "l"(at), "h"(x) : "memory");
    return old;
}

__device__ __forceinline__ bf16 hw_add_bf16(char* at, bf16 x) {
    bf16 old;
    asm volatile("atom.add.noftz.bf16 %0, [%1], %2;" : "=h"(old) : "l"(at), "h"(x) : "memory");
    return old;
}
