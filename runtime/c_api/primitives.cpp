#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

namespace {

template <class T>
std::optional<T> to_optional(T number) {
    return number == -1 ? std::nullopt : std::optional(number);
}

ReductionOptions to_options(int64_t count, const int* axis) { return {to_optional(count), dereference_optional(axis)}; }

}  // namespace

weft_status weft_sort_pairs(const weft_array* keys, const weft_array* values, int64_t count, int begin_bit,
                            int end_bit) {
    return catch_errors([&] {
        sort_pairs(unwrap(keys), unwrap(values), to_optional(count).value_or(unwrap(keys).size()),
                   {begin_bit, to_optional(end_bit)});
    });
}

weft_status weft_segmented_sort_pairs(const weft_array* keys, const weft_array* values, int64_t count,
                                      const weft_array* starts, const weft_array* ends) {
    return catch_errors([&] {
        segmented_sort_pairs(unwrap(keys), unwrap(values), to_optional(count).value_or(unwrap(keys).size()),
                             unwrap(starts), unwrap_optional(ends));
    });
}

weft_status weft_scan(const weft_array* input, const weft_array* output, bool inclusive) {
    return catch_errors([&] { scan(unwrap(input), unwrap(output), ScanKind{inclusive}); });
}

weft_status weft_sum(const weft_array* input, const weft_array* output, int64_t count, const int* axis) {
    return catch_errors([&] { sum(unwrap(input), unwrap(output), to_options(count, axis)); });
}

weft_status weft_inner_product(const weft_array* left, const weft_array* right, const weft_array* output, int64_t count,
                               const int* axis) {
    return catch_errors([&] { inner_product(unwrap(left), unwrap(right), unwrap(output), to_options(count, axis)); });
}

weft_status weft_cast(const weft_array* input, const weft_array* output, int64_t count) {
    return catch_errors([&] { cast(unwrap(input), unwrap(output), to_optional(count)); });
}

weft_status weft_run_length_encode(const weft_array* input, const weft_array* run_values, const weft_array* run_lengths,
                                   const weft_array* run_count, int64_t count) {
    return catch_errors([&] {
        run_length_encode(unwrap(input), unwrap(run_values), unwrap(run_lengths), unwrap(run_count),
                          to_optional(count));
    });
}

weft_status weft_color_graph(const weft_array* edges, const weft_array* colors, bool by_degree, int* color_count) {
    return catch_errors([&] {
        int& result = *require_non_null(color_count);
        result = color_graph(
            unwrap(edges), unwrap(colors),
            by_degree ? ColoringAlgorithm::LargestDegreeFirst : ColoringAlgorithm::MaximumCardinalitySearch);
    });
}

weft_status weft_balance_colors(const weft_array* edges, const weft_array* colors, int color_count, float target_ratio,
                                float* ratio) {
    bool has_reached_move_limit = false;
    return weft_balance_colors_with_limit(edges, colors, color_count, target_ratio, -1, ratio, &has_reached_move_limit);
}

weft_status weft_balance_colors_with_limit(const weft_array* edges, const weft_array* colors, int color_count,
                                           float target_ratio, int64_t max_moves, float* ratio,
                                           bool* has_reached_move_limit) {
    return store_result(ratio, [&] {
        bool& has_reached = *require_non_null(has_reached_move_limit);
        const ColorBalance balance =
            balance_colors(unwrap(edges), unwrap(colors), color_count, target_ratio, to_optional(max_moves));
        has_reached = balance.has_reached_move_limit;
        return balance.ratio;
    });
}

weft_status weft_get_reduction_shape(const weft_array* input, const int* axis, weft_shape* shape) {
    return store_result(shape,
                        [&] { return to_c_shape(get_reduction_shape(unwrap(input), dereference_optional(axis))); });
}
