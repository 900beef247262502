// The C++ names that the text of a `@wp.func_native` can use, on both devices. The types have the layouts of the
// kernel language. This file is embedded in generated source, and is not a header of the library.

#ifdef WEFT_CPU_SNIPPET
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CUDA_CALLABLE
#define WP_PRAGMA_UNROLL
// A kernel that reaches these runs with one lane per block.
#define WP_TILE_BLOCK_DIM 1
#define WP_TILE_THREAD_IDX 0
#define WP_TILE_SYNC() (void)0
struct float2 {
    float x, y;
};
struct float4 {
    float x, y, z, w;
};
inline float2 make_float2(float x, float y) { return {x, y}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
#else
#define CUDA_CALLABLE __device__
#define WP_PRAGMA_UNROLL _Pragma("unroll")
#define WP_TILE_BLOCK_DIM block_dim
#define WP_TILE_THREAD_IDX threadIdx.x
#define WP_TILE_SYNC __syncthreads
#ifndef INFINITY
#define INFINITY __builtin_bit_cast(float, 0x7f800000u)
#define NAN __builtin_bit_cast(float, 0x7fc00000u)
#endif
#endif

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using uintptr_t = unsigned long;

namespace wp {

using int8 = int8_t;
using int16 = int16_t;
using int32 = int32_t;
using int64 = long long;
using uint8 = uint8_t;
using uint16 = uint16_t;
using uint32 = uint32_t;
using uint64 = unsigned long long;
using float32 = float;
using float64 = double;

struct float16 {
    uint16 u;

    float16() = default;
    CUDA_CALLABLE float16(float x) {
        const uint32 bits = __builtin_bit_cast(uint32, x), magnitude = bits & 0x7fffffff;
        // Adding 0.5 rounds a subnormal result at the precision of a float16.
        const uint32 subnormal = __builtin_bit_cast(uint32, __builtin_bit_cast(float, magnitude) + 0.5f) - 0x3f000000;
        const uint32 normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
        const uint32 finite = magnitude < 0x38800000 ? subnormal : magnitude < 0x47800000 ? normal : 0x7c00;
        u = uint16((bits >> 16 & 0x8000) | (magnitude > 0x7f800000 ? 0x7e00 : finite));
    }
    CUDA_CALLABLE operator float() const {
        const uint32 shifted = uint32(u & 0x7fff) << 13;
        const float magnitude = (u & 0x7c00) == 0x7c00 ? __builtin_bit_cast(float, shifted | 0x7f800000)
                                                       : __builtin_bit_cast(float, shifted) * 0x1p112f;
        return u & 0x8000 ? -magnitude : magnitude;
    }
};
using half = float16;

struct bfloat16 {
    uint16 u;

    bfloat16() = default;
    CUDA_CALLABLE bfloat16(float x) {
        const uint32 bits = __builtin_bit_cast(uint32, x);
        u = uint16(x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
    CUDA_CALLABLE operator float() const { return __builtin_bit_cast(float, uint32(u) << 16); }
};

// clang-format off
template <class T> CUDA_CALLABLE T min(T a, T b) { return b < a || a != a ? b : a; }
template <class T> CUDA_CALLABLE T max(T a, T b) { return a < b || a != a ? b : a; }
template <class T> CUDA_CALLABLE T clamp(T x, T low, T high) { return wp::min(wp::max(low, x), high); }
template <class T> CUDA_CALLABLE T abs(T x) { return x < T(0) ? T(-x) : x; }
#define WEFT_MATH(name)                                         \
    inline CUDA_CALLABLE float name(float x) { return ::name##f(x); } \
    inline CUDA_CALLABLE double name(double x) { return ::name(x); }
WEFT_MATH(sqrt) WEFT_MATH(sin) WEFT_MATH(cos) WEFT_MATH(tan) WEFT_MATH(tanh) WEFT_MATH(exp) WEFT_MATH(log)
WEFT_MATH(floor) WEFT_MATH(ceil) WEFT_MATH(trunc) WEFT_MATH(atan)
WEFT_MATH(sinh) WEFT_MATH(cosh) WEFT_MATH(log2) WEFT_MATH(log10)
#undef WEFT_MATH
template <class T> CUDA_CALLABLE bool isnan(T x) { return x != x; }
template <class T> CUDA_CALLABLE bool isfinite(T x) { return x - x == x - x; }
template <class T> CUDA_CALLABLE bool isinf(T x) { return !wp::isnan(x) && !wp::isfinite(x); }
template <class T> CUDA_CALLABLE T add(const T& a, const T& b) { return a + b; }
template <class T> CUDA_CALLABLE T sub(const T& a, const T& b) { return a - b; }
template <class T> CUDA_CALLABLE T neg(const T& a) { return -a; }
template <class T, class U> CUDA_CALLABLE auto mul(const T& a, const U& b) { return a * b; }
template <class T, class U> CUDA_CALLABLE auto div(const T& a, const U& b) { return a / b; }
template <class T, class U> CUDA_CALLABLE T lerp(const T& a, const T& b, U t) { return a * (U(1) - t) + b * t; }

/// The component-wise operators of `V`, which consists of `N` components of type `T`. They are friends, so that they
/// convert a scalar operand.
template <class V, unsigned N, class T> struct componentwise_t {
    using Component = T;
    static constexpr unsigned component_count = N;

    static CUDA_CALLABLE T& at(const V& a, unsigned i) { return ((T*)&a)[i]; }
    friend CUDA_CALLABLE V& operator+=(V& a, const V& b) { for (unsigned i = 0; i < N; ++i) at(a, i) = at(a, i) + at(b, i); return a; }
    friend CUDA_CALLABLE V& operator-=(V& a, const V& b) { for (unsigned i = 0; i < N; ++i) at(a, i) = at(a, i) - at(b, i); return a; }
    friend CUDA_CALLABLE V& operator*=(V& a, T scale) { for (unsigned i = 0; i < N; ++i) at(a, i) = at(a, i) * scale; return a; }
    friend CUDA_CALLABLE V& operator/=(V& a, T divisor) { for (unsigned i = 0; i < N; ++i) at(a, i) = at(a, i) / divisor; return a; }
    friend CUDA_CALLABLE V operator+(V a, const V& b) { return a += b; }
    friend CUDA_CALLABLE V operator-(V a, const V& b) { return a -= b; }
    friend CUDA_CALLABLE V operator-(V a) { return a *= T(-1); }
    friend CUDA_CALLABLE V operator*(V a, T scale) { return a *= scale; }
    friend CUDA_CALLABLE V operator*(T scale, V a) { return a *= scale; }
    friend CUDA_CALLABLE V operator/(V a, T divisor) { return a /= divisor; }
    friend CUDA_CALLABLE bool operator!=(const V& a, const V& b) { return !(a == b); }
    friend CUDA_CALLABLE bool operator==(const V& a, const V& b) {
        for (unsigned i = 0; i < N; ++i) if (at(a, i) != at(b, i)) return false;
        return true;
    }
};

template <unsigned N, class T> struct vec_t : componentwise_t<vec_t<N, T>, N, T> {
    T c[N] = {};

    vec_t() = default;
    explicit CUDA_CALLABLE vec_t(T x) { for (T& component : c) component = x; }
    template <class... Rest> CUDA_CALLABLE vec_t(T x, T y, Rest... rest) : c{x, y, T(rest)...} {}
    CUDA_CALLABLE T& operator[](int i) { return c[i]; }
    CUDA_CALLABLE T operator[](int i) const { return c[i]; }
};
#define WEFT_EACH_COMPONENT(name, parameters, arguments) template <unsigned N, class T> \
    CUDA_CALLABLE vec_t<N, T> name parameters { for (unsigned i = 0; i < N; ++i) a[i] = wp::name arguments; return a; }
WEFT_EACH_COMPONENT(abs, (vec_t<N, T> a), (a[i]))
WEFT_EACH_COMPONENT(min, (vec_t<N, T> a, vec_t<N, T> b), (a[i], b[i]))
WEFT_EACH_COMPONENT(max, (vec_t<N, T> a, vec_t<N, T> b), (a[i], b[i]))
#undef WEFT_EACH_COMPONENT
template <class V> CUDA_CALLABLE typename V::Component dot(const V& a, const V& b) {
    typename V::Component sum(0);
    for (unsigned i = 0; i < V::component_count; ++i) sum = sum + V::at(a, i) * V::at(b, i);
    return sum;
}
template <class T> CUDA_CALLABLE vec_t<3, T> cross(const vec_t<3, T>& a, const vec_t<3, T>& b) {
    return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}
template <class V> CUDA_CALLABLE typename V::Component length_sq(const V& a) { return dot(a, a); }
template <class V> CUDA_CALLABLE typename V::Component length(const V& a) { return wp::sqrt(dot(a, a)); }
template <unsigned N, class T> CUDA_CALLABLE vec_t<N, T> normalize(const vec_t<N, T>& a) {
    return length(a) > T(0) ? a / length(a) : vec_t<N, T>();
}

template <unsigned Rows, unsigned Columns, class T> struct mat_t : componentwise_t<mat_t<Rows, Columns, T>, Rows * Columns, T> {
    T data[Rows][Columns] = {};

    mat_t() = default;
    explicit CUDA_CALLABLE mat_t(T x) { for (auto& row : data) for (T& component : row) component = x; }
    template <class... Rest> CUDA_CALLABLE mat_t(T x, T y, Rest... rest) : data{x, y, T(rest)...} {}
    CUDA_CALLABLE vec_t<Columns, T> get_row(int row) const {
        vec_t<Columns, T> result;
        for (unsigned column = 0; column < Columns; ++column) result[column] = data[row][column];
        return result;
    }
    CUDA_CALLABLE vec_t<Rows, T> get_col(int column) const { return transpose(*this).get_row(column); }
};
template <unsigned R, unsigned C, class T> CUDA_CALLABLE mat_t<C, R, T> transpose(const mat_t<R, C, T>& a) {
    mat_t<C, R, T> result;
    for (unsigned i = 0; i < R * C; ++i) result.data[i % C][i / C] = a.data[i / C][i % C];
    return result;
}
template <unsigned R, unsigned C, class T> CUDA_CALLABLE vec_t<R, T> operator*(const mat_t<R, C, T>& a, const vec_t<C, T>& b) {
    vec_t<R, T> result;
    for (unsigned i = 0; i < R; ++i) result[i] = dot(a.get_row(i), b);
    return result;
}
template <unsigned R, unsigned C, class T> CUDA_CALLABLE vec_t<C, T> operator*(const vec_t<R, T>& a, const mat_t<R, C, T>& b) {
    return transpose(b) * a;
}
template <unsigned R, unsigned K, unsigned C, class T>
CUDA_CALLABLE mat_t<R, C, T> operator*(const mat_t<R, K, T>& a, const mat_t<K, C, T>& b) {
    mat_t<R, C, T> result;
    for (unsigned i = 0; i < R * C; ++i) result.data[i / C][i % C] = dot(a.get_row(i / C), b.get_col(i % C));
    return result;
}

template <class T> struct quat_t : componentwise_t<quat_t<T>, 4, T> {
    T x, y, z, w;

    CUDA_CALLABLE quat_t(T x = T(0), T y = T(0), T z = T(0), T w = T(0)) : x(x), y(y), z(z), w(w) {}
    CUDA_CALLABLE quat_t(const vec_t<3, T>& v, T w) : quat_t(v[0], v[1], v[2], w) {}
    CUDA_CALLABLE T& operator[](int i) { return (&x)[i]; }
    CUDA_CALLABLE T operator[](int i) const { return (&x)[i]; }
};
template <class T> CUDA_CALLABLE quat_t<T> operator*(const quat_t<T>& a, const quat_t<T>& b) {
    const vec_t<3, T> u(a.x, a.y, a.z), v(b.x, b.y, b.z);
    return {a.w * v + b.w * u + cross(u, v), a.w * b.w - dot(u, v)};
}
template <class T> CUDA_CALLABLE quat_t<T> normalize(const quat_t<T>& a) {
    return length(a) > T(0) ? a / length(a) : quat_t<T>(T(0), T(0), T(0), T(1));
}
template <class T> struct transform_t {
    vec_t<3, T> p;
    quat_t<T> q;

    CUDA_CALLABLE transform_t(vec_t<3, T> p = {}, quat_t<T> q = {}) : p(p), q(q) {}
};
#define WEFT_VECTORS(suffix, T) \
    using vec2##suffix = vec_t<2, T>; using vec3##suffix = vec_t<3, T>; using vec4##suffix = vec_t<4, T>;
#define WEFT_FLOAT_TYPES(suffix, T) WEFT_VECTORS(suffix, T) \
    using mat22##suffix = mat_t<2, 2, T>; using mat33##suffix = mat_t<3, 3, T>; using mat44##suffix = mat_t<4, 4, T>; \
    using quat##suffix = quat_t<T>; using transform##suffix = transform_t<T>; using spatial_vector##suffix = vec_t<6, T>;
WEFT_FLOAT_TYPES(, float) WEFT_FLOAT_TYPES(f, float) WEFT_FLOAT_TYPES(d, double) WEFT_FLOAT_TYPES(h, float16)
WEFT_VECTORS(b, int8) WEFT_VECTORS(s, int16) WEFT_VECTORS(i, int32) WEFT_VECTORS(l, int64)
WEFT_VECTORS(ub, uint8) WEFT_VECTORS(us, uint16) WEFT_VECTORS(ui, uint32) WEFT_VECTORS(ul, uint64)
#undef WEFT_VECTORS
#undef WEFT_FLOAT_TYPES

struct shape_t {
    int dims[4];

    CUDA_CALLABLE int operator[](int axis) const { return dims[axis]; }
};
template <class T> struct array_t {
    T *data, *grad;
    shape_t shape;
    int strides[4];
    uint16 ndim, flags;

    CUDA_CALLABLE operator T*() const { return data; }
};
template <class T> CUDA_CALLABLE T* address(const array_t<T>& a, int i, int j = 0, int k = 0, int l = 0) {
    const int indices[] = {i, j, k, l};
    int64 offset = 0;
    for (int axis = 0; axis < 4; ++axis)
        offset += int64(indices[axis] < 0 ? indices[axis] + a.shape[axis] : indices[axis]) * a.strides[axis];
    return (T*)((char*)a.data + offset);
}
template <class T, class... Indices> CUDA_CALLABLE T& index(const array_t<T>& a, Indices... i) { return *address(a, i...); }

/// The gradient of an array in an adjoint snippet. If the array has none, it reads as zero and ignores writes.
template <class T> struct gradient_t : array_t<T> {
    T spare = {};

    CUDA_CALLABLE gradient_t(const array_t<T>& a) : array_t<T>(a) {
        if (a.data) return;
        this->data = &spare;
        for (int& stride : this->strides) stride = 0;
    }
    template <class Index> CUDA_CALLABLE T& operator[](Index i) { return this->data == &spare ? spare = T{} : this->data[i]; }
};

template <class T, class U> CUDA_CALLABLE T atomic_add(T* target, U value) {
#ifdef WEFT_CPU_SNIPPET
    T old = *target, sum;
    do sum = T(old + value);
    while (!__atomic_compare_exchange(target, &old, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
    return old;
#else
    if (!__isLocal(target)) return atomicAdd(target, T(value));
    const T old = *target;
    *target = T(old + value);
    return old;
#endif
}
template <class T, class U> CUDA_CALLABLE T atomic_add(const array_t<T>& a, int i, U value) { return atomic_add(address(a, i), value); }
template <class T, class U> CUDA_CALLABLE T atomic_add(const array_t<T>& a, int i, int j, U value) { return atomic_add(address(a, i, j), value); }

/// How a snippet calls the builtins that this file does not define. Each back end supplies `function`.
struct import_caller_t {
    void (*function)(void* context, unsigned thread, int import_index, void* frame);
    void* context;
    unsigned thread;
};

template <int Rank> struct tile_coord_t {
    int indices[Rank];

    CUDA_CALLABLE int operator[](int axis) const { return indices[axis]; }
};
template <class... Indices> CUDA_CALLABLE tile_coord_t<sizeof...(Indices)> tile_coord(Indices... i) { return {{int(i)...}}; }
template <int... Extents> struct tile_shape_t {
    static constexpr int N = sizeof...(Extents);

    static constexpr CUDA_CALLABLE int dim(int axis) { const int extents[] = {Extents...}; return extents[axis]; }
    static constexpr CUDA_CALLABLE int size() { return (Extents * ...); }
};
template <class Extents, class ByteStrides> struct tile_layout_t {
    using Shape = Extents;
    using Coord = tile_coord_t<Shape::N>;
    static constexpr int Size = Shape::size();

    static CUDA_CALLABLE Coord coord_from_linear(int linear) {
        Coord coord;
        for (int axis = Shape::N; axis-- > 0; linear /= Shape::dim(axis)) coord.indices[axis] = linear % Shape::dim(axis);
        return coord;
    }
    static CUDA_CALLABLE int byte_offset(Coord coord) {
        int offset = 0;
        for (int axis = 0; axis < Shape::N; ++axis) offset += coord[axis] * ByteStrides::dim(axis);
        return offset;
    }
};
/// Every tile is in the block's shared memory.
template <class T, class L> struct tile_shared_t {
    using Type = T;
    using Layout = L;

    struct {
        T* ptr;

        CUDA_CALLABLE T& operator()(typename L::Coord coord) const { return *(T*)((char*)ptr + L::byte_offset(coord)); }
        CUDA_CALLABLE T& operator()(int linear) const { return (*this)(L::coord_from_linear(linear)); }
    } data;
};
// clang-format on

}  // namespace wp
