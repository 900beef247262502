#pragma once

#include <array>
#include <span>

namespace weft::runtime {

/// Reorders `primitives`, which index the finite `centers`, for the tree of codegen/routines/device/tree.h. This is a
/// top-down k-d partition along the longest axis, in which each split falls on the boundary of a subtree.
/// `sorted_groups` is empty, or has the group of each primitive; primitives stay within their group's range.
void order_by_median_splits(std::span<int> primitives, std::span<const std::array<float, 3>> centers,
                            std::span<const int> sorted_groups);

}  // namespace weft::runtime
