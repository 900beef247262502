#pragma once

#include <cstdint>
#include <span>

#include "ir/core/descriptor.h"

// The host's side of the kernel ABI.
namespace weft::cuda {

using i32 = int32_t;
using u32 = uint32_t;
using u64 = uint64_t;

#include "codegen/cuda/prelude/abi.cuh"

static_assert(sizeof(LaunchRange::axes) == ir::max_rank * sizeof(Axis));

constexpr uint64_t max_range_threads = uint64_t{1} << 31;
constexpr uint32_t max_parameter_bytes = 32764;
constexpr uint64_t print_header_words = 2;

/// The `threads` threads from `first` on, of a `grid` with no empty axis.
LaunchRange make_launch_range(std::span<const int32_t> grid, uint64_t first, uint32_t threads);

/// Writes the grid coordinates of a range's `thread` to `result`.
void get_coordinates(const FaultContext& context, uint32_t thread, std::span<int32_t> result);

/// The words of bins for each number that is summed reproducibly.
constexpr int bins_for(int float_bytes) { return float_bytes == 4 ? 3 : 4; }

}  // namespace weft::cuda
