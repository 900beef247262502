// Provides: Pack
#pragma once

#include "types.cuh"

template <class T, int N>
struct alignas(N * sizeof(T)) Pack {
    T part[N];
};
