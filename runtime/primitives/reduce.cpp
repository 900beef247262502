// Sums and inner products, as tree reductions whose shape depends only on the size of the input.
#include <llvm/Support/MathExtras.h>

#include <numeric>

#include "runtime/core/errors.h"
#include "runtime/primitives/library_kernel.h"
#include "runtime/primitives/operands.h"
#include "weft/primitives.h"

namespace weft {

using runtime::get_component_count;
using runtime::get_library_kernel;
using runtime::get_result_gradients;
using runtime::make_contiguous;
using runtime::reinterpret;
using runtime::require_arithmetic;
using runtime::require_element_type;
using runtime::require_same_device;
using runtime::throw_argument_error;
using runtime::validate_count;
using runtime::write_contiguous;

namespace {

constexpr std::string_view reduce_library = "reduce";

constexpr int64_t min_lane_count = 32;
constexpr int64_t max_step_count = 64;

Scalar get_accumulator_type(Scalar scalar) {
    return scalar == Scalar::Float16 || scalar == Scalar::BFloat16 ? Scalar::Float32 : scalar;
}

/// Matrices of scalars whose elementwise product is reduced: one for a sum, and two for an inner product.
using Factors = llvm::SmallVector<Array, 2>;

Gradients get_gradients(const Factors& factors) {
    return std::max(get_result_gradients(factors.front()), get_result_gradients(factors.back()));
}

/// Adds `term_count` consecutive groups of columns in each row of `factors`. `sums` has the shape of one such group.
void reduce_rows(const Factors& factors, int64_t term_count, const Array& sums) {
    const weft::Device device = sums.device();
    const int64_t row_count = sums.shape()[0], width = sums.shape()[1], column_count = term_count * width;
    const Type accumulator = get_accumulator_type(sums.element().scalar());
    // Lanes read consecutive columns. Their count is a multiple of `width`, so each lane stays in one column of a
    // group.
    const bool is_root = term_count <= max_step_count;
    const int64_t lane_count = is_root ? width : llvm::alignTo(min_lane_count, width);
    const int64_t step_count = std::min<int64_t>(max_step_count, llvm::divideCeil(column_count, lane_count));
    const int64_t chunk_count = llvm::divideCeil(column_count, lane_count * step_count);
    const Array partial_sums =
        is_root ? sums : device.zeros(accumulator, {row_count, chunk_count * lane_count}, get_gradients(factors));

    const Value zero(accumulator);
    llvm::SmallVector<Argument> arguments(factors.begin(), factors.end());
    arguments.append({zero, column_count, lane_count, step_count, partial_sums});
    get_library_kernel(device, reduce_library, factors.size() == 1 ? "add_terms" : "add_products", {.unchecked = true})
        .bind_all({row_count, chunk_count, lane_count}, {arguments.data(), arguments.size()})
        .run();
    if (!is_root) reduce_rows({partial_sums}, chunk_count * lane_count / width, sums);
}

int normalize_axis(int axis, int rank) {
    if (axis < -rank || axis >= rank) throw_argument_error("invalid axis {}; expected {} to {}", axis, -rank, rank - 1);
    return axis < 0 ? axis + rank : axis;
}

/// Reduces `inputs` into `output`. If `output` has fewer components, the components are summed as well.
void reduce(Factors inputs, const Array& output, const ReductionOptions& options) {
    const Shape shape = inputs[0].shape(), result_shape = get_reduction_shape(inputs[0], options.axis);
    require_same_device(inputs[0], output, "output");
    if (output.size() != result_shape.size())
        throw_argument_error("invalid shape {} of 'output'; expected {}", to_string(output.shape()),
                             to_string(result_shape));
    const int axis = normalize_axis(options.axis.value_or(0), shape.rank());
    const int64_t extent = options.axis ? shape[axis] : shape.size();
    const int64_t count = validate_count(options.count, extent, "input");
    if (count == 0 || output.size() == 0) return output.zero();

    const Scalar scalar = output.element().scalar();
    const int64_t row_count = std::accumulate(shape.begin(), shape.begin() + axis, int64_t{1}, std::multiplies());
    const int64_t inner_count = output.size() / row_count, component_count = get_component_count(inputs[0]);
    const int64_t width = inner_count * component_count;
    for (Array& input : inputs) input = reinterpret(make_contiguous(input), scalar, {row_count, extent * width});
    write_contiguous(output, inputs, [&](const Array& target) {
        if (get_component_count(output) == component_count)
            return reduce_rows(inputs, count, reinterpret(target, scalar, {row_count, width}));
        const Array results = reinterpret(target, scalar, {output.size(), 1});
        if (inner_count == 1) return reduce_rows(inputs, count * component_count, results);
        const Array components =
            output.device().zeros(get_accumulator_type(scalar), {row_count, width}, get_gradients(inputs));
        reduce_rows(inputs, count, components);
        reduce_rows({components.reshaped({output.size(), component_count})}, component_count, results);
    });
}

}  // namespace

Shape get_reduction_shape(const Array& input, std::optional<int> axis) {
    if (!axis) return 1;
    const Shape shape = input.shape();
    std::vector<int64_t> extents(shape.begin(), shape.end());
    extents[normalize_axis(*axis, shape.rank())] = 1;
    return extents;
}

void sum(const Array& input, const Array& output, const ReductionOptions& options) {
    require_arithmetic(input, "input");
    require_element_type(output, input.element(), "output");
    reduce({input}, output, options);
}

void inner_product(const Array& left, const Array& right, const Array& output, const ReductionOptions& options) {
    require_arithmetic(left, "left");
    require_same_device(left, right, "right");
    require_element_type(right, left.element(), "right");
    require_element_type(output, left.element().scalar(), "output");
    if (left.shape() != right.shape())
        throw_argument_error("invalid shape {} of 'right'; expected {}", to_string(right.shape()),
                             to_string(left.shape()));
    reduce({left, right}, output, options);
}

}  // namespace weft
