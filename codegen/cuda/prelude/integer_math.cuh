// Provides: least greatest magnitude
#pragma once

#include "types.cuh"

template <class T>
__device__ __forceinline__ T least(T a, T b) {
    return a < b ? a : b;
}

template <class T>
__device__ __forceinline__ T greatest(T a, T b) {
    return a < b ? b : a;
}

template <class T>
__device__ __forceinline__ T magnitude(T a) {
    return a < 0 ? T(0 - u64(a)) : a;
}
