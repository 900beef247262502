#include "codegen/cuda/abi.h"

#include <bit>

namespace weft::cuda {

LaunchRange make_launch_range(std::span<const int32_t> grid, uint64_t first, uint32_t threads) {
    LaunchRange range{.threads = threads, .fault_context = {.first = first, .rank = static_cast<int32_t>(grid.size())}};
    for (size_t axis = grid.size(); axis-- > 0;) {
        const auto extent = static_cast<uint32_t>(grid[axis]);
        // Granlund and Montgomery's division by an invariant, with the multiplier's 33rd bit left implicit.
        const uint32_t shift = std::bit_width(extent - 1);
        const uint64_t magic = (((uint64_t{1} << shift) - extent) << 32) / extent + 1;
        range.axes[axis] = {static_cast<uint32_t>(first % extent), extent, static_cast<uint32_t>(magic), shift};
        range.fault_context.grid[axis] = grid[axis];
        first /= extent;
    }
    return range;
}

void get_coordinates(const FaultContext& context, uint32_t thread, std::span<int32_t> result) {
    uint64_t position = context.first + thread;
    for (int axis = context.rank; axis-- > 0; position /= context.grid[axis])
        result[axis] = static_cast<int32_t>(position % context.grid[axis]);
}

}  // namespace weft::cuda
