#pragma once

// CUDA C++'s keywords and built-in functions, and the `hw_` functions of Weft's prelude, for the host's compiler.
// Threads are fibers on one core, so an atomic is a plain update after a chance for others to get in first.

#include "machine.h"

#define EMULATOR_EXPORT extern "C" __attribute__((visibility("default")))
EMULATOR_EXPORT emulator::Machine* emulator_machine;
emulator::Machine* emulator_machine = nullptr;

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(threads)
#define __grid_constant__
#define __shared__ static
#define threadIdx (emulator_machine->thread)
#define blockIdx (emulator_machine->block)
#define blockDim (emulator_machine->block_dim)
#define gridDim (emulator_machine->grid_dim)
#define memset __builtin_memset
#define memcpy __builtin_memcpy

#define EMULATOR_MATH(name, ...)                 \
    extern "C" double name(__VA_ARGS__(double)); \
    extern "C" float name##f(__VA_ARGS__(float));
#define ONE(T) T
#define TWO(T) T, T
#define THREE(T) T, T, T
// clang-format off
EMULATOR_MATH(fabs, ONE) EMULATOR_MATH(sqrt, ONE) EMULATOR_MATH(floor, ONE) EMULATOR_MATH(ceil, ONE)
EMULATOR_MATH(trunc, ONE) EMULATOR_MATH(rint, ONE) EMULATOR_MATH(sin, ONE) EMULATOR_MATH(cos, ONE)
EMULATOR_MATH(tan, ONE) EMULATOR_MATH(asin, ONE) EMULATOR_MATH(acos, ONE) EMULATOR_MATH(atan, ONE)
EMULATOR_MATH(sinh, ONE) EMULATOR_MATH(cosh, ONE) EMULATOR_MATH(tanh, ONE) EMULATOR_MATH(exp, ONE)
EMULATOR_MATH(log, ONE) EMULATOR_MATH(log2, ONE) EMULATOR_MATH(log10, ONE) EMULATOR_MATH(cbrt, ONE)
EMULATOR_MATH(erf, ONE) EMULATOR_MATH(erfc, ONE) EMULATOR_MATH(atan2, TWO) EMULATOR_MATH(pow, TWO)
EMULATOR_MATH(fmod, TWO) EMULATOR_MATH(copysign, TWO) EMULATOR_MATH(fma, THREE)
extern "C" double ldexp(double, int);

// A GPU orders -0 below +0.
template <class T> T fmin(T a, T b) { return b != b || a < b || (a == b && __builtin_signbit(a)) ? a : b; }
template <class T> T fmax(T a, T b) { return b != b || a > b || (a == b && __builtin_signbit(b)) ? a : b; }
#define fminf fmin<float>
#define fmaxf fmax<float>

inline int __popc(unsigned x) { int count = 0; for (; x; x &= x - 1) ++count; return count; }
inline int __ffs(unsigned x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline float __fdiv_rn(float a, float b) { return a / b; }
struct alignas(16) float4 { float x, y, z, w; };
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline bool __isLocal(const void* at) { return emulator_machine->is_local(at); }

template <class T> T& emulator_element(T* at) {
    if (__isLocal(at)) __builtin_trap();
    emulator_machine->interleave();
    return *at;
}
#define EMULATOR_ATOMIC(name, next) \
    template <class T> T name(T* at, T x) { T& element = emulator_element(at); const T old = element; element = next; return old; }
EMULATOR_ATOMIC(atomicAdd, old + x) EMULATOR_ATOMIC(atomicExch, x) EMULATOR_ATOMIC(atomicAnd, old & x)
EMULATOR_ATOMIC(atomicOr, old | x) EMULATOR_ATOMIC(atomicXor, old ^ x)
EMULATOR_ATOMIC(atomicMin, x < old ? x : old) EMULATOR_ATOMIC(atomicMax, x > old ? x : old)
template <class T> T atomicCAS(T* at, T expected, T x) { const T old = emulator_element(at); if (old == expected) *at = x; return old; }

inline void __syncthreads() { emulator_machine->barrier(); }
inline void __syncwarp(unsigned mask = ~0u) { emulator_machine->meet(mask, 0); }
inline unsigned __activemask() { return emulator_machine->active_lanes(__builtin_return_address(0)); }
inline unsigned __ballot_sync(unsigned mask, bool x) { return emulator_machine->meet(mask, x)->nonzero & mask; }
inline bool __any_sync(unsigned mask, bool x) { return __ballot_sync(mask, x); }
inline bool __all_sync(unsigned mask, bool x) { return !__ballot_sync(mask, !x); }
inline unsigned __match_any_sync(unsigned mask, unsigned long long x) { return emulator_machine->match(mask, x); }
template <class T> T __shfl_sync(unsigned mask, T x, unsigned lane) {
    unsigned long long bits = 0;
    memcpy(&bits, &x, sizeof x);
    const emulator::Meeting* meeting = emulator_machine->meet(mask, bits);
    // What an absent lane gives is undefined.
    bits = (meeting->present & mask) >> lane % 32 & 1 ? meeting->values[lane % 32] : 0x7eadbeef7eadbeef;
    memcpy(&x, &bits, sizeof x);
    return x;
}
template <class T> T __shfl_xor_sync(unsigned mask, T x, unsigned flip) { return __shfl_sync(mask, x, threadIdx.x ^ flip); }
template <class T> T __shfl_down_sync(unsigned mask, T x, unsigned n) { return __shfl_sync(mask, x, threadIdx.x + (threadIdx.x % 32 + n < 32 ? n : 0)); }
template <class T> T __shfl_up_sync(unsigned mask, T x, unsigned n) { return __shfl_sync(mask, x, threadIdx.x - (threadIdx.x % 32 >= n ? n : 0)); }

extern "C" inline void cudaGraphSetConditional(unsigned long long handle, unsigned value) { *(unsigned*)handle = value; }

inline void emulator_complete_copies(int min_age);
[[noreturn]] inline void hw_exit() { emulator_complete_copies(0); emulator_machine->exit(); __builtin_trap(); }
inline void hw_fence() {}
inline void hw_barrier() { emulator_machine->barrier(); }
inline unsigned hw_load_relaxed(const unsigned* at) { emulator_machine->pause(); return *at; }
inline char* hw_shared() { return emulator_machine->shared; }
inline float hw_from_half(unsigned short x) { return emulator_machine->from_half(x); }
inline unsigned short hw_to_half(float x) { return emulator_machine->to_half(x); }

inline unsigned short hw_add_f16(char* at, unsigned short x) {
    const unsigned short old = emulator_element((unsigned short*)at);
    *(unsigned short*)at = hw_to_half(hw_from_half(old) + hw_from_half(x));
    return old;
}
inline unsigned short hw_add_bf16(char* at, unsigned short x) {
    const unsigned old = emulator_element((unsigned short*)at);
    const float sum = __builtin_bit_cast(float, old << 16) + __builtin_bit_cast(float, unsigned(x) << 16);
    const unsigned bits = __builtin_bit_cast(unsigned, sum);
    *(unsigned short*)at = sum != sum ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return old;
}
// clang-format on

#include "tile_instructions.h"

template <auto kernel>
struct EmulatedEntry;

template <class... Parameters, void (*kernel)(Parameters...)>
struct EmulatedEntry<kernel> {
    // Only in braces are arguments evaluated in order.
    EmulatedEntry(Parameters... parameters) { kernel(parameters...); }
    static void run(void** parameters) { EmulatedEntry{*static_cast<Parameters*>(*parameters++)...}; }

    static constexpr unsigned sizes[] = {sizeof(Parameters)..., 0}, alignments[] = {alignof(Parameters)..., 0};
    static constexpr emulator::Entry entry{run, sizeof...(Parameters), sizes, alignments};
};

#define EMULATOR_ENTRY(name) EMULATOR_EXPORT const emulator::Entry emulator_##name = EmulatedEntry<name>::entry;
