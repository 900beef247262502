#pragma once

#include "builtins/core/call.h"

namespace weft::builtins {

/// The first index in [begin, end) of the sorted array at `parameter` whose element is not below `value`, or else the
/// last index. An empty range gives `begin`. Throws `ir::CompileError` unless the array has one axis.
ScalarExpr lower_bound(const Call& c, size_t parameter, ScalarExpr begin, ScalarExpr end, ScalarExpr value);
/// Searches the whole array at `parameter`.
ScalarExpr lower_bound(const Call& c, size_t parameter, ScalarExpr value);

}  // namespace weft::builtins
