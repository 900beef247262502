#pragma once

#include <string>
#include <vector>

#include "ir/core/type.h"

namespace weft::runtime {

/// As `np.set_printoptions` has them.
struct PrintOptions {
    int precision = 8;
    /// Whether small numbers are rounded rather than shown in scientific notation.
    bool suppresses_small = false;
    /// An array with more numbers than this is shown without its middle.
    int64_t threshold = 1000;
    size_t line_width = 75;
    /// `array(` for the style of `repr`, and empty for that of `str`.
    std::string_view prefix;
};

/// Formats the row-major elements at `data` as NumPy does. No extent of `shape` may be zero.
std::string format_elements(const ir::Type& element, std::vector<int64_t> shape, const std::byte* data,
                            const PrintOptions& options);

/// The magnitude from which NumPy shows floats of `type` in scientific notation.
double get_positional_limit(ir::Scalar type, double for_float64);

}  // namespace weft::runtime
