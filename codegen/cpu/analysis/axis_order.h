#pragma once

#include "ir/launch/specialization.h"

namespace weft::cpu {

/// Loop interchange: finds the axis of the grid to vectorize. It is not the last if the kernel accesses `image[y, x]`
/// after `x, y = wp.tid()`, or if its arrays are transposed.
class AxisOrder {
public:
    explicit AxisOrder(const ir::Kernel& prepared);

    /// The last axis, unless no access of this launch is contiguous along it. Then the one along which most are.
    int best_axis(const std::byte* arguments, std::span<const int32_t> grid) const;

private:
    /// An access that moves by one of the arguments' strides when a coordinate of the thread grows by one.
    struct Step {
        uint32_t axis;
        uint32_t stride_offset;  ///< In the argument block.
        uint32_t element_size;
    };

    /// Empty if the order of the threads matters.
    std::vector<Step> steps_;
};

}  // namespace weft::cpu
