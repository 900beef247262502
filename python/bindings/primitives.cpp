// The parallel primitives and graph coloring.
#include "weft/primitives.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "core.h"

namespace weft::python {

void bind_primitives(nb::module_& module) {
    using Count = std::optional<int64_t>;
    using Axis = std::optional<int>;
    module.def(
        "sort_pairs",
        [](const Array& keys, const Array& values, int64_t count, int begin_bit, std::optional<int> end_bit) {
            sort_pairs(keys, values, count, {begin_bit, end_bit});
        },
        WithoutGil());
    module.def("segmented_sort_pairs", segmented_sort_pairs, WithoutGil());
    module.def(
        "scan",
        [](const Array& input, const Array& output, bool inclusive) { scan(input, output, ScanKind{inclusive}); },
        WithoutGil());
    module.def("get_reduction_shape", [](const Array& input, Axis axis) {
        const Shape shape = get_reduction_shape(input, axis);
        return std::vector(shape.begin(), shape.end());
    });
    module.def(
        "sum",
        [](const Array& input, const Array& output, Count count, Axis axis) { sum(input, output, {count, axis}); },
        WithoutGil());
    module.def(
        "inner_product",
        [](const Array& left, const Array& right, const Array& output, Count count, Axis axis) {
            inner_product(left, right, output, {count, axis});
        },
        WithoutGil());
    module.def("cast", weft::cast, WithoutGil());
    module.def("run_length_encode", run_length_encode, WithoutGil());
    module.def(
        "color_graph",
        [](const Array& edges, const Array& colors, uint8_t algorithm) {
            return color_graph(edges, colors, ColoringAlgorithm{algorithm});
        },
        WithoutGil());
    module.def(
        "balance_colors",
        [](const Array& edges, const Array& colors, int color_count, float target_ratio, Count max_moves) {
            const ColorBalance balance = balance_colors(edges, colors, color_count, target_ratio, max_moves);
            return std::pair(balance.ratio, balance.has_reached_move_limit);
        },
        WithoutGil());
}

}  // namespace weft::python
