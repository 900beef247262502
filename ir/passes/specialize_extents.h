#pragma once

#include "ir/core/function.h"
#include "ir/launch/size_guard.h"

namespace weft::ir {

/// Specializes a kernel's entry on relations between the extents of its arguments, and appends the conditions that it
/// assumes to `guards`. Returns `entry` itself if there are none.
///
/// - An extent of 1 becomes a constant where it is a divisor. This folds the broadcast `a[i % a.shape[0]]`.
/// - An array that is `None` is known to be so in `if array:`, which removes the code for an optional argument.
/// - Equal extents become one value where one index is checked against each, so that the arrays share one check.
FunctionRef specialize_extents(const FunctionRef& entry, GuardPredicate is_satisfied, std::vector<SizeGuard>& guards);

}  // namespace weft::ir
