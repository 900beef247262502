#pragma once

#include "runtime/array/array.h"

// Element-wise kernels that a tape runs for itself. No tape or graph observes them.
namespace weft::runtime {

/// Adds the floats of the strided array `amounts` to those of `sums`, an array of any kind with the same shape.
void accumulate_floats(const Array& sums, const Array& amounts);

/// A hash of the elements of a strided array. On a GPU it waits for the current stream.
uint64_t compute_checksum(const Array& array);

}  // namespace weft::runtime
