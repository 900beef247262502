#pragma once

#include "ir/launch/specialization.h"

// A vec4 need only be aligned as a float is, yet a GPU loads it in one instruction if it is aligned as a whole.
namespace weft::cuda {

/// The maximum bytes that one instruction loads or stores.
constexpr uint32_t max_access_bytes = 16;

/// The alignment that lets an array's elements move in the fewest instructions.
uint32_t wide_alignment(const ir::Type& array);

/// Turns a launch's facts into those that CUDA code depends on, by dropping the shape of the grid's rows and adding
/// which arrays are `aligned` or have `aligned_rows`. Without `arguments`, all that could be are.
void adapt_to_cuda(ir::Specialization& specialization, std::span<const ir::ArrayArgument> arrays,
                   const std::byte* arguments);

}  // namespace weft::cuda
