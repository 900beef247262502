// Provides: hw_shared
#pragma once

#include "types.cuh"

__device__ __forceinline__ char* hw_shared() {
    extern __shared__ __align__(16) char memory[];
    return memory;
}
