#pragma once

#include "ir/autodiff/differentiate.h"

// Forward-mode automatic differentiation. The results are ordinary kernels and functions, which reverse mode can
// differentiate again.
namespace weft::ir::autodiff {

struct TangentKernel {
    /// Computes what the original kernel computes, and its tangents. After the original's parameters come:
    /// - for each of `tangents`, a strided array for each direction, with the strides of the original array;
    /// - for each of `final_values`, a strided array that holds the original array's contents after the launch;
    /// - if `has_tables`, an `array[uint64]` with zero and then the ascending addresses of the arrays inside arrays
    ///   that have tangents, and for each direction an `array[array[float32]]` with the tangents of each.
    Kernel kernel;
    /// The array arguments whose elements have tangents.
    std::vector<size_t> tangents;
    /// The array arguments that threads compete to update with `atomic_min` or `atomic_max`.
    std::vector<size_t> final_values;
    bool has_tables = false;
};

/// Differentiates `kernel`, which is in SSA form, in `direction_count` directions at once. `has_gradient` in `request`
/// marks the buffers that have tangents. Throws `CompileError` if no tangent would be correct.
TangentKernel differentiate_forward(const Kernel& kernel, const Request& request, int direction_count);

/// `wp.grad`: returns a function with the parameters of `fn` and a result for each of them, which is the derivative of
/// the sum of the results of `fn`, or zero if the parameter is not a float. `fn` need not be in SSA form. If
/// `is_constant`, the results are constants to any further differentiation.
FunctionRef build_gradient_function(const FunctionRef& fn, bool is_constant);

}  // namespace weft::ir::autodiff
