// Provides: add_to_bin add_to_bins finalize_bins
#pragma once

#include "abi.cuh"
#include "integer_math.cuh"

// Sums that do not depend on the order of their terms. A term is cut into 24-bit digits at fixed exponents, which
// integers add exactly. A bin holds the sum for one exponent, offset by `bin_zero`, under that exponent's tag.
// A number has a ring of a few bins, each of which ends with the highest exponent that was offered to it.
constexpr u64 bin_zero = 1ull << 56;
__device__ __noinline__ u64 add_to_bin(char* at, u64 part) {
    u64* const bin = (u64*)at;
    const u64 tag = part >> 57, amount = part - (tag << 57) - bin_zero;
    u64 seen = *(volatile u64*)bin;
    while (seen >> 57 < tag) {
        const u64 found = atomicCAS(bin, seen, part);
        if (found == seen) return 0;
        seen = found;
    }
    if (seen >> 57 > tag) return 0;
    seen = atomicAdd(bin, amount) + amount;
    // A higher exponent may have taken the bin meanwhile. The amount then comes off again, unless yet another has.
    for (const u64 newer = seen >> 57; newer != tag && seen >> 57 == newer;) {
        const u64 found = atomicCAS(bin, seen, seen - amount);
        if (found == seen) break;
        seen = found;
    }
    return 0;
}
template <class T>
struct Binned;
template <>
struct Binned<f32> {
    typedef u32 Bits;
    static constexpr int fraction = 23, lowest = -149, bins = 3;
};
template <>
struct Binned<f64> {
    typedef u64 Bits;
    static constexpr int fraction = 52, lowest = -1074, bins = 4;
};

template <class T>
__device__ __forceinline__ void add_to_bins(char* cells, char* lowest, char* at, T term) {
    typedef Binned<T> B;
    // Infinities and NaN give the same in any order.
    if (term - term != 0) return (void)atomicAdd((T*)at, term);
    const u64 bits = __builtin_bit_cast(typename B::Bits, term < 0 ? -term : term + 0);
    const u32 exponent = u32(bits >> B::fraction), position = exponent ? exponent - 1 : 0;
    u64 rest = bits - (u64(position) << B::fraction);
    char* const ring = cells + (at - lowest) / sizeof(T) * B::bins * 8;
    for (u32 tag = position / 24 + 1, shift = position % 24; rest; rest >>= 24 - shift, shift = 0, ++tag) {
        const u64 digit = rest << shift & 0xffffff;
        if (digit) add_to_bin(ring + tag % B::bins * 8, (u64(tag) << 57) + bin_zero + (term < 0 ? 0 - digit : digit));
    }
}
template <class T>
__device__ __forceinline__ void finalize_sum(const ReductionTarget target, u32 number) {
    typedef Binned<T> B;
    const u64* const ring = (const u64*)target.cells + u64(number) * B::bins;
    u32 top = 0;
    for (int n = 0; n < B::bins; ++n) top = greatest(top, u32(ring[n] >> 57));
    if (top == 0) return;
    f64 sum = 0;
    for (int n = 0; n < B::bins; ++n) {
        const u64 bin = ring[(top + B::bins - n) % B::bins], tag = bin >> 57;
        if (tag) sum += ldexp(f64(i64(bin - (tag << 57) - bin_zero)), 24 * (i32(tag) - i32(top)));
    }
    T& element = ((T*)target.lowest)[number];
    element = T(element + ldexp(sum, 24 * (i32(top) - 1) + B::lowest));
}
template <class T>
__device__ __forceinline__ void finalize_bins(const ReductionTarget target) {
    for (u32 n = blockIdx.x * blockDim.x + threadIdx.x; n < target.bytes / (Binned<T>::bins * 8);
         n += gridDim.x * blockDim.x)
        finalize_sum<T>(target, n);
}
