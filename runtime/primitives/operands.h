#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include "weft/device.h"

// Validation and views of the arrays that the primitives accept. A `name` is the parameter's name in error messages.
namespace weft::runtime {

/// Throws unless `array` is on the device of `reference`.
void require_same_device(const Array& reference, const Array& array, std::string_view name);
void require_element_type(const Array& array, const Type& expected, std::string_view name);
/// Throws unless the elements of `array` are numbers, or vectors or matrices of numbers, other than bool.
void require_arithmetic(const Array& array, std::string_view name);
/// Returns `count`, which defaults to `limit`. Throws unless it is from 0 to `limit`, the size of `name`.
int64_t validate_count(std::optional<int64_t> count, int64_t limit, std::string_view name);

/// Returns the number of scalars in each element of a numeric array.
int get_component_count(const Array& array);
/// Returns whether a tape is recording and `array` has gradients, as the `Gradients` for arrays computed from it.
Gradients get_result_gradients(const Array& array);

/// Returns `array` if it is contiguous, and otherwise a copy.
Array make_contiguous(const Array& array);
/// Returns a view of the first `count` elements of the contiguous `array`, with one axis.
Array get_prefix(const Array& array, int64_t count);
/// Returns a view of the memory and gradients of the contiguous `array`, with another element type and shape.
Array reinterpret(const Array& array, const Type& element, const Shape& shape);
/// Returns whether two contiguous arrays share memory.
bool overlap(const Array& first, const Array& second);

/// Calls `write` with a contiguous array that has the contents of `output` and overlaps none of the contiguous
/// `inputs`. If that is not `output` itself, it is then copied to `output`.
void write_contiguous(const Array& output, llvm::ArrayRef<Array> inputs, llvm::function_ref<void(const Array&)> write);

}  // namespace weft::runtime
