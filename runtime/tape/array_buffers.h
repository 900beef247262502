#pragma once

#include "ir/autodiff/differentiate.h"
#include "runtime/array/array.h"

// Decomposes arrays of any kind, and the arguments of launches, into strided arrays.
namespace weft::runtime {

/// Appends the non-empty strided arrays that make up one buffer of `array`.
void collect_buffers(const Array& array, ir::autodiff::BufferKind kind, std::vector<Array>& found);
/// The strided arrays that hold the elements of `array`, and those inside its elements.
std::vector<Array> get_strided_arrays(const Array& array);
/// The arrays that select the elements of an indexed array.
std::vector<Array> get_index_arrays(const Array& array);

/// The strided arrays of each buffer of `launch`, indexed by `get_buffer_index`.
using LaunchBuffers = std::vector<std::vector<Array>>;
LaunchBuffers get_launch_buffers(const LaunchState& launch);
/// The strided arrays that `launch` may write.
std::vector<Array> get_written_arrays(const LaunchState& launch);
/// The request for a derivative of `launch` with respect to the arrays of `buffers` that satisfy `is_active`.
ir::autodiff::Request make_request(const LaunchState& launch, const LaunchBuffers& buffers,
                                   llvm::function_ref<bool(const Array&)> is_active);
int64_t count_threads(const LaunchState& launch);

/// Whether `array` has gradients, and floats for them to belong to.
bool is_differentiable(const Array& array);
/// The distance in bytes from the elements of a strided array to their gradients.
ptrdiff_t get_gradient_offset(const Array& array);
/// A strided array with the type, shape and strides of `model`, over `data`, which `memory` owns.
Array make_view_like(const Array& model, std::byte* data, std::shared_ptr<void> memory);
/// Applies `transform` to the strided arrays that hold the elements of `array`, and returns an array of the same kind.
Array transform_strided_arrays(const Array& array, llvm::function_ref<Array(const Array&)> transform);
/// The type and shape, for messages.
std::string describe_array(const Array& array);

}  // namespace weft::runtime
