// Provides: hw_from_half hw_to_half
#pragma once

#include "types.cuh"

__device__ __forceinline__ f32 hw_from_half(f16 x) {
    f32 y;
    asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
    return y;
}

__device__ __forceinline__ f16 hw_to_half(f32 x) {
    f16 y;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
    return y;
}
