#pragma once

#include "ir/core/function.h"

namespace weft::ir {

/// FMA contraction: fuses a float product with the one sum or difference that uses it.
/// Leaves the products as dead code.
Function fuse_multiply_add(const Function& fn);

}  // namespace weft::ir
