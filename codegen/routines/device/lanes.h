#pragma once

// The files of this directory are compiled by the host's compiler and, concatenated, by NVRTC. They use no library,
// and no generic lambda, which NVRTC rejects.
// The includer defines `WEFT_ROUTINE`, the specifiers of every function, and may define `WEFT_LANE_COUNT`.
// No multiply-add is contracted, so results are the same for every lane count.
namespace weft::routines {

// `Lanes` holds one float for each of `lane_count` children of a node: a SIMD register on the CPU, a scalar on a GPU.
#ifdef WEFT_LANE_COUNT
constexpr int lane_count = WEFT_LANE_COUNT;
using Lanes [[gnu::vector_size(4 * lane_count)]] = float;
using LaneMask [[gnu::vector_size(4 * lane_count)]] = int;

// `get_bits` returns one bit for each lane of the result of a comparison.
#if WEFT_LANE_COUNT == 8
WEFT_ROUTINE unsigned get_bits(LaneMask mask) { return _mm256_movemask_ps(Lanes(mask)); }
WEFT_ROUTINE Lanes compute_sqrt(Lanes x) { return _mm256_sqrt_ps(x); }
#else
WEFT_ROUTINE unsigned get_bits(LaneMask mask) { return _mm_movemask_ps(Lanes(mask)); }
WEFT_ROUTINE Lanes compute_sqrt(Lanes x) { return _mm_sqrt_ps(x); }
#endif
#else
constexpr int lane_count = 1;
using Lanes = float;

WEFT_ROUTINE unsigned get_bits(bool mask) { return mask; }
#endif

#ifdef __CUDACC__
WEFT_ROUTINE float compute_sqrt(float x) { return sqrtf(x); }
WEFT_ROUTINE int find_first_bit(unsigned long long bits) { return __ffsll(bits) - 1; }
#else
WEFT_ROUTINE float compute_sqrt(float x) { return __builtin_sqrtf(x); }
WEFT_ROUTINE int find_first_bit(unsigned long long bits) { return __builtin_ctzll(bits); }
#endif

/// Starts loading `object` into the CPU's cache. A GPU hides the latency with other threads.
template <class T>
WEFT_ROUTINE void prefetch([[maybe_unused]] const T& object) {
#ifdef WEFT_LANE_COUNT
#pragma GCC unroll 8
    for (unsigned offset = 0; offset < sizeof object; offset += 64) {
        __builtin_prefetch(reinterpret_cast<const char*>(&object) + offset);
    }
#endif
}

constexpr float max_float = 3.402823466e38F;
constexpr float pi = 3.14159265F;

// In the templates below, `F` is `Lanes` or `float`.

template <class F>
WEFT_ROUTINE F splat(float x) {
    return x - F{};
}

template <class F>
WEFT_ROUTINE F load(const float& first) {
    if constexpr (sizeof(F) == sizeof(float)) {
        return first;
    } else {
        return *reinterpret_cast<const Lanes*>(&first);
    }
}

WEFT_ROUTINE void store(float& first, Lanes value) { *reinterpret_cast<Lanes*>(&first) = value; }

/// `get_min` and `get_max` return `b` if either operand is NaN.
template <class F>
WEFT_ROUTINE F get_min(F a, F b) {
    return a < b ? a : b;
}

template <class F>
WEFT_ROUTINE F get_max(F a, F b) {
    return a > b ? a : b;
}

template <class F>
WEFT_ROUTINE F get_abs(F x) {
    return get_max(x, -x);
}

/// Has an absolute error below 2e-6, and returns 0 at the origin.
template <class F>
WEFT_ROUTINE F compute_atan2(F y, F x) {
    const F run = get_abs(x), rise = get_abs(y);
    const F r = get_min(run, rise) / get_max(get_max(run, rise), splat<F>(1e-37F)), s = r * r;
    F angle = (((((-0.0117212F * s + 0.05265332F) * s - 0.11643287F) * s + 0.19354346F) * s - 0.33262347F) * s +
               0.99997726F) *
              r;
    angle = rise > run ? pi / 2 - angle : angle;
    angle = x < 0.0F ? pi - angle : angle;
    return y < 0.0F ? -angle : angle;
}

template <class F>
struct Vector {
    F x, y, z;
};
using Point = Vector<float>;

template <class F, class G>
WEFT_ROUTINE Vector<F> operator+(const Vector<F>& a, const Vector<G>& b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}

template <class F, class G>
WEFT_ROUTINE Vector<F> operator-(const Vector<F>& a, const Vector<G>& b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
}

template <class F>
WEFT_ROUTINE Vector<F> operator*(const Vector<F>& a, F scale) {
    return {a.x * scale, a.y * scale, a.z * scale};
}

template <class F>
WEFT_ROUTINE F dot(const Vector<F>& a, const Vector<F>& b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <class F>
WEFT_ROUTINE Vector<F> cross(const Vector<F>& a, const Vector<F>& b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <class F>
WEFT_ROUTINE F get_length(const Vector<F>& a) {
    return compute_sqrt(dot(a, a));
}

template <class F>
WEFT_ROUTINE Vector<F> get_min(const Vector<F>& a, const Vector<F>& b) {
    return {get_min(a.x, b.x), get_min(a.y, b.y), get_min(a.z, b.z)};
}

template <class F>
WEFT_ROUTINE Vector<F> get_max(const Vector<F>& a, const Vector<F>& b) {
    return {get_max(a.x, b.x), get_max(a.y, b.y), get_max(a.z, b.z)};
}

template <class F>
WEFT_ROUTINE Vector<F> splat(const Point& p) {
    return {splat<F>(p.x), splat<F>(p.y), splat<F>(p.z)};
}

WEFT_ROUTINE bool is_finite(const Point& p) { return (p.x - p.x) + (p.y - p.y) + (p.z - p.z) == 0; }  // NOLINT

}  // namespace weft::routines
