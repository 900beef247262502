#pragma once

#include "codegen/routines/device/overlaps.h"
#include "codegen/routines/device/refit.h"

/// Applies the macro `X` to the name of each function that a `Routine` op can call.
// clang-format off
#define WEFT_FOR_EACH_ROUTINE(X) \
    X(find_closest_hit) \
    X(find_any_hit) \
    X(count_hits) \
    X(find_closest_point) \
    X(find_closest_point_with_sign) \
    X(find_furthest_point) \
    X(compute_winding_number) \
    X(find_next_in_box) \
    X(find_next_in_sphere) \
    X(find_next_triangle_in_sphere) \
    X(find_next_on_ray) \
    X(refit_node) \
    X(refit_box_leaf) \
    X(refit_triangle_leaf)
// clang-format on

namespace weft::routines {

template <class Output, class Input>
WEFT_ROUTINE Input get_input_type(Output (*)(const Input&));

/// Calls `routine` with the operands as its input struct, and unpacks its result. Words are `stride` apart.
template <auto routine>
WEFT_ROUTINE void call_with_words(const unsigned* operands, unsigned* results, int stride) {
    using Input = decltype(get_input_type(routine));
    Input input;
    unsigned input_words[sizeof input / 4];
#pragma GCC unroll 16
    for (unsigned n = 0; n < sizeof input / 4; ++n, operands += stride) input_words[n] = *operands;
    memcpy(&input, input_words, sizeof input);
    const auto output = routine(input);
    unsigned output_words[sizeof output / 4];
    memcpy(output_words, &output, sizeof output);
#pragma GCC unroll 16
    for (unsigned n = 0; n < sizeof output / 4; ++n, results += stride) *results = output_words[n];
}

}  // namespace weft::routines

#ifndef WEFT_LANE_COUNT
// The functions that CUDA kernels call. Inlining a search at each call would multiply the time to compile a kernel.
namespace weft_routines {
#define WEFT_DEFINE_ENTRY_POINT(name)                                                       \
    static __device__ __noinline__ void name(const unsigned* operands, unsigned* results) { \
        weft::routines::call_with_words<weft::routines::name>(operands, results, 1);        \
    }
WEFT_FOR_EACH_ROUTINE(WEFT_DEFINE_ENTRY_POINT)
}  // namespace weft_routines
#endif
