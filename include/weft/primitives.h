#pragma once

#include "weft/array.h"

// Parallel primitives. Each runs on the device of its arrays, in the order of the current stream, and can be captured
// in a graph. Arrays may be of any kind and may overlap; their elements count in row-major order.
namespace weft {

/// The bits of a key that a sort compares, from `begin` up to `end`, which defaults to the width of the key.
struct BitRange {
    int begin = 0;
    std::optional<int> end;
};

/// Sorts the first `count` scalars of `keys` in ascending order, and permutes `values` likewise. The sort is stable.
/// Floats follow IEEE 754's total order. While a tape is recording, neither array may have gradients.
WEFT_API void sort_pairs(const Array& keys, const Array& values, int64_t count, const BitRange& bits = {});

/// Sorts each range `starts[i]` to `ends[i]` of the first `count` pairs as `sort_pairs` does. Without `ends`, each
/// segment ends where the next starts. Segments that overlap or exceed `count` are an error: a `KernelFault` on a GPU.
WEFT_API void segmented_sort_pairs(const Array& keys, const Array& values, int64_t count, const Array& starts,
                                   const std::optional<Array>& ends = {});

enum class ScanKind : bool { Exclusive, Inclusive };

/// Writes the prefix sums of `input`, component by component, to `output`, which has the same size and element type.
WEFT_API void scan(const Array& input, const Array& output, ScanKind kind = ScanKind::Inclusive);

struct ReductionOptions {
    /// Reduces only this many leading elements, of the axis if there is one.
    std::optional<int64_t> count;
    /// The axis to reduce; a negative one counts from the end. By default, all elements are reduced to one.
    std::optional<int> axis;
};

/// Returns the shape of the result of a reduction: that of `input` with an extent of 1 on `axis`, or else `(1,)`.
WEFT_API Shape get_reduction_shape(const Array& input, std::optional<int> axis);

/// Writes the sum of `input` to `output`, which has the same element type. The result is deterministic.
WEFT_API void sum(const Array& input, const Array& output, const ReductionOptions& options = {});

/// Writes the sum of the products of the components of `left` and `right` to `output`, an array of their scalar type.
WEFT_API void inner_product(const Array& left, const Array& right, const Array& output,
                            const ReductionOptions& options = {});

/// Converts the components of the first `count` elements of `input`, or of all, to the scalar type of `output`, as a
/// cast in a kernel does.
WEFT_API void cast(const Array& input, const Array& output, std::optional<int64_t> count = {});

/// Finds the runs of equal scalars among the first `count` of `input`, or among all. Writes the value and the int32
/// length of each run, and the number of runs to the first element of `run_count`.
WEFT_API void run_length_encode(const Array& input, const Array& run_values, const Array& run_lengths,
                                const Array& run_count, std::optional<int64_t> count = {});

// Graph coloring is sequential and runs on the host. `edges` is an int32 array of shape (edge count, 2), and `colors`
// has an int32 for each node.

enum class ColoringAlgorithm : uint8_t { MaximumCardinalitySearch, LargestDegreeFirst };

/// Writes `colors` so that no edge joins two nodes of one color, and returns the number of colors.
WEFT_API int color_graph(const Array& edges, const Array& colors, ColoringAlgorithm algorithm = {});

struct ColorBalance {
    float ratio;  ///< The size of the largest color group over that of the smallest.
    bool has_reached_move_limit = false;
};

/// Moves nodes to the smallest color group until the ratio is at most `target_ratio` or cannot improve. `max_moves`
/// defaults to the number of nodes.
WEFT_API ColorBalance balance_colors(const Array& edges, const Array& colors, int color_count, float target_ratio,
                                     std::optional<int64_t> max_moves = {});

}  // namespace weft
