#pragma once

// Instantiates the routines for the CPU. The includer defines `WEFT_LANE_COUNT`: 4 for SSE2, or 8 for AVX2. Every
// function has internal linkage, so that the linker cannot substitute a copy for another instruction set.

#include <immintrin.h>

#include <cstring>

#include "codegen/routines/routines.h"

#if WEFT_LANE_COUNT == 8 && defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,bmi,bmi2"))), apply_to = function)
#elif WEFT_LANE_COUNT == 8
#pragma GCC target("avx2,bmi,bmi2")
#endif

#define WEFT_ROUTINE static inline
#include "codegen/routines/device/entry_points.h"

namespace weft::routines {

template <auto routine>
[[gnu::flatten]] static void call_for_each_lane(const uint32_t* operands, uint32_t* results, int width, uint64_t mask) {
    for (; mask != 0; mask &= mask - 1) {
        const int lane = find_first_bit(mask);
        call_with_words<routine>(operands + lane, results + lane, width);
    }
}

static HostRoutine find_routine(const char* name) {
#define WEFT_MATCH_ROUTINE(routine) \
    if (std::strcmp(name, #routine) == 0) return call_for_each_lane<routine>;
    WEFT_FOR_EACH_ROUTINE(WEFT_MATCH_ROUTINE)
    return nullptr;
}

}  // namespace weft::routines

#if WEFT_LANE_COUNT == 8 && defined(__clang__)
#pragma clang attribute pop
#endif
