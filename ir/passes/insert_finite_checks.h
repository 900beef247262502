#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// Instrumentation for `verify_fp`: before each store or atomic update of memory that is not a local or a tile, checks
/// that the floats are finite. Accepts pre-SSA form, and instruments the functions that `fn` calls too.
FunctionRef insert_finite_checks(const FunctionRef& fn);

}  // namespace weft::ir
