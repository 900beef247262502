#pragma once

#include "ir/analysis/grid_bounds.h"

namespace weft::ir {

/// Value range propagation. Removes the bounds checks and negative-index wrapping that ranges prove redundant, and
/// folds the comparisons, minima and signed divisions that ranges decide. An index that cannot wrap keeps adjacent
/// threads at adjacent addresses. Needs SSA form.
Function simplify_with_ranges(const Function& fn);

/// Removes the bounds checks and wrapping that `bounds`, an analysis of `entry`, proves redundant.
Function eliminate_guarded_checks(const Function& entry, const GridBoundsAnalysis& bounds);

}  // namespace weft::ir
